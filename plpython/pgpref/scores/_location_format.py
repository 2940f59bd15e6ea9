# mypy: allow-untyped-decorators, no-warn-return-any
"""Read and check stored locations, and turn each into the score of its distance from a point."""

import cython
from cython.cimports.libc.math import INFINITY, exp, hypot, sqrt
from cython.cimports.pgpref.scores._pieces import mirror, restrict_to, set_family, translate
from cython.cimports.pgpref.scores._score_format import ScoreReader
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import Doubles, Family, Kind, PieceRef

from pgpref.errors import BadValue

MAX_DIMENSIONS = cython.declare(cython.int, 16_000)


def read_distances(
    locations: list[bytes], point: list[float] | None, negligible: float, farthest_first: bool = False
) -> ScoreTable:
    """Without a point, only check the locations."""
    reader = _LocationReader(locations, 16)
    reader.point = point
    reader.read(locations)
    if point is not None:
        reader.table.arrange(farthest_first, negligible)
    return reader.table


@cython.cclass
class _LocationReader(ScoreReader):  # type: ignore[misc]
    point: list[float] | None

    @cython.cfunc
    def coordinate(self, axis: cython.int, dimensions: cython.int) -> float:
        if self.point is None:
            return 0
        if len(self.point) != dimensions:
            raise BadValue(f"the point has {len(self.point)} coordinates, but a location has {dimensions}")
        return self.point[axis]

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def value(self) -> float:
        first, kind, presence = self.table.count, self.kind(), 1.0
        if kind == Kind.KIND_POINT:
            distance, dimensions = 0.0, self.length("coordinates", MAX_DIMENSIONS)
            for axis in range(dimensions):
                gap = self.within("a coordinate", -1e150, 1e150) - self.coordinate(axis, dimensions)
                distance += gap * gap
            set_family(self.table.add_piece(), Family.ATOM, sqrt(distance), 0, 0, 0)
        elif kind == Kind.KIND_BOX:
            self.box()
        elif kind == Kind.KIND_DISC or kind == Kind.KIND_ROUND_GAUSSIAN:
            x = self.within("a coordinate", -1e150, 1e150) - self.coordinate(0, 2)
            y = self.within("a coordinate", -1e150, 1e150) - self.coordinate(1, 2)
            if kind == Kind.KIND_DISC:
                self.disc(sqrt(x * x + y * y), self.within("radius", 0, 1e150))
            else:
                self.radial(Family.TO_GAUSSIAN, sqrt(x * x + y * y), self.within("sd", 0, 1e150))
        else:
            presence = self.score_of(kind, 0)
            self.fold(first, self.coordinate(0, 1))
        self.table.normalise(first)
        return presence

    @cython.cfunc
    def fold(self, first: cython.int, point: float) -> cython.void:
        """Turn the pieces of X into those of |X - point|."""
        for i in range(first, self.table.count):
            if self.table.pieces[i].low < point < self.table.pieces[i].high:
                twin = self.table.add_piece()
                twin[0] = self.table.pieces[i]
                _keep(twin, point, INFINITY)
                _keep(self.table.pieces + i, -INFINITY, point)
        for i in range(first, self.table.count):
            translate(self.table.pieces + i, -point)
            if self.table.pieces[i].low < 0:
                mirror(self.table.pieces + i)

    @cython.cfunc
    def radial(self, family: Family, apart: float, size: float) -> PieceRef:
        piece = self.table.add_piece()
        set_family(piece, family, apart, size if apart + size > apart else 0, apart / size, 0)
        if piece.family != Family.ATOM:
            piece.pivot = piece.low = 0
        return piece

    @cython.cfunc
    def disc(self, apart: float, radius: float) -> cython.void:
        piece = self.radial(Family.TO_DISC, apart, radius)
        if piece.family == Family.ATOM:
            return
        piece.low, piece.high = max(apart - radius, 0.0), apart + radius
        if apart < radius:
            # Circles about the point lie wholly in the disc until they reach its rim.
            inner = radius - apart
            _keep(piece, inner, INFINITY)
            self.ramp(0, inner, (inner / radius) * (inner / radius))

    @cython.cfunc
    def box(self) -> cython.void:
        # Per axis and side of the point: the distance to the box, and the box's length there.
        starts = cython.declare(cython.double[2][2])
        lengths = cython.declare(cython.double[2][2])
        shares = cython.declare(cython.double[2][2])
        for axis in range(2):
            low = self.within("low", -1e150, 1e150)
            high = self.onward("high", "low", low)
            if high > 1e150:
                raise BadValue(f"high must be between -1e+150 and 1e+150, not {high}")
            point = self.coordinate(axis, 2)
            starts[axis][0], lengths[axis][0] = max(point - high, 0.0), max(min(high, point) - low, 0.0)
            starts[axis][1], lengths[axis][1] = max(low - point, 0.0), max(high - max(low, point), 0.0)
            for side in range(2):
                shares[axis][side] = (
                    lengths[axis][side] / (high - low) if high > low else side == (low > point)
                )
        for i in range(2):
            for j in range(2):
                x, y, width, height = starts[0][i], starts[1][j], lengths[0][i], lengths[1][j]
                if width < height:
                    x, y, width, height = y, x, height, width
                if shares[0][i] * shares[1][j] > 0:
                    self.quadrant(x, y, width, height, shares[0][i] * shares[1][j])

    @cython.cfunc
    def quadrant(self, x: float, y: float, width: float, height: float, weight: float) -> cython.void:
        """The part of a box in one quadrant, in pieces between the distances of its corners."""
        near, far = sqrt(x * x + y * y), hypot(x + width, y + height)
        piece = self.table.add_piece()
        set_family(piece, Family.TO_BOX, near, width if far > near else 0, 0, 0)
        piece.weight = weight
        if piece.family == Family.ATOM:
            return
        shape: Doubles = self.table.add_shape(4)
        shape[0], shape[1], shape[2] = x / width, y / width, 1
        shape[3] = height / width if height > 1e-9 * width else 0
        piece.shape, piece.centre = shape, (near + far) / 2
        restrict_to(piece, near, far)
        one, other = hypot(x + width, y), hypot(x, y + height)
        for step in range(2 if shape[3] else 0):
            corner = max(one, other) if step else min(one, other)
            if piece.low < corner < far:
                piece = self.table.add_piece()
                piece[0] = (piece - 1)[0]
                _keep(piece - 1, -INFINITY, corner)
                _keep(piece, corner, INFINITY)


@cython.cfunc
def _keep(piece: PieceRef, low: float, high: float) -> cython.void:
    kept = exp(restrict_to(piece, low, high))
    piece.weight *= kept if kept > 0 else 0
