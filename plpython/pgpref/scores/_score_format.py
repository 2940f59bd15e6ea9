# mypy: allow-untyped-decorators, no-warn-return-any
"""Read and check stored scores.

A stored value is a sequence of big-endian float8: a kind, its parameters and, for the kinds that
wrap other scores, those scores. docs/scores.md lists the layouts. They must never change.
"""

import cython
from cython.cimports.cpython.bytes import PyBytes_AsStringAndSize
from cython.cimports.libc.math import INFINITY, exp, fabs, isnan, log
from cython.cimports.pgpref._numbers import from_big_endian
from cython.cimports.pgpref.scores._families import dips_below_zero
from cython.cimports.pgpref.scores._pieces import restrict_to, set_family, set_interval
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import MAX_COEFFICIENTS, Family, Kind, PieceRef

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.scores._score_table import in_row

MAX_PIECES = cython.declare(cython.int, 100_000)
MAX_NESTING = cython.declare(cython.int, 32)
MAX_MAGNITUDE = cython.declare(cython.double, 1e300)

# For each kind: its number, the names of the numbers that follow it, and those of its lists and scores.
KINDS: dict[str, tuple[int, str, str]] = {
    "certain": (Kind.KIND_CERTAIN, "x", ""),
    "uniform": (Kind.KIND_UNIFORM, "low high", ""),
    "normal": (Kind.KIND_NORMAL, "mean sd", ""),
    "triangular": (Kind.KIND_TRIANGULAR, "low mode high", ""),
    "exponential": (Kind.KIND_EXPONENTIAL, "rate", ""),
    "lognormal": (Kind.KIND_LOGNORMAL, "mu sigma", ""),
    "gamma": (Kind.KIND_GAMMA, "shape scale", ""),
    "beta": (Kind.KIND_BETA, "a b", ""),
    "student_t": (Kind.KIND_STUDENT_T, "df location scale", ""),
    "discrete": (Kind.KIND_DISCRETE, "", "points probabilities"),
    "histogram": (Kind.KIND_HISTOGRAM, "", "edges weights"),
    "piecewise": (Kind.KIND_PIECEWISE, "", "breaks coefficients"),
    "two_piece_normal": (Kind.KIND_TWO_PIECE_NORMAL, "median sd_below sd_above", ""),
    "truncated": (Kind.KIND_TRUNCATED, "low high", "score"),
    "mixture": (Kind.KIND_MIXTURE, "", "scores weights"),
    "maybe": (Kind.KIND_MAYBE, "p", "score"),
    "point": (Kind.KIND_POINT, "", "coordinates"),
    "box": (Kind.KIND_BOX, "x_low x_high y_low y_high", ""),
    "disc": (Kind.KIND_DISC, "x y radius", ""),
    "round_gaussian": (Kind.KIND_ROUND_GAUSSIAN, "x y sd", ""),
}

_RISING = cython.declare(cython.double[2], [0, 2])


def read_scores(scores: list[bytes], reverse: cython.bint, negligible: float) -> ScoreTable:
    """With `reverse`, high scores come first. Tails of mass `negligible` are cut, unless that is 0."""
    reader = ScoreReader(scores)
    reader.read(scores)
    if negligible > 0:
        reader.table.arrange(reverse, negligible)
    return reader.table


def read_worths(log_worths: list[float], negligible: float) -> ScoreTable:
    """Scores that order the rows as Plackett-Luce does: the logs of exponential times, least first."""
    table = ScoreTable(len(log_worths), 0)
    for log_worth in log_worths:
        if not fabs(log_worth) <= MAX_MAGNITUDE:
            raise BadValue(f"a log worth must be finite, not {log_worth}")
        set_family(table.add_piece(), Family.GUMBEL, -log_worth, 1, 0, 0)
        table.end_row(1)
    table.arrange(False, negligible)
    return table


def _log_excess(mu: float, median: float) -> float:
    """mu - log(median): what rounding took from exp(mu), which a narrow lognormal would notice."""
    from decimal import Context, Decimal

    return float(Decimal(mu) - Decimal(median).ln(Context(prec=50)))


@cython.cclass
class ScoreReader:
    def __init__(self, values: list[bytes], shapes_per_row: cython.int = 0) -> None:
        size: cython.Py_ssize_t = 0
        for data in values:
            size += len(data)
        # No score needs more shape parameters than it has words.
        self.table = ScoreTable(len(values), size // 8 + shapes_per_row * len(values))
        self.table.held += size
        self.remaining = 0

    def read(self, values: list[bytes]) -> cython.void:
        text: cython.p_char = cython.NULL
        try:
            for data in values:
                PyBytes_AsStringAndSize(data, cython.address(text), cython.address(self.remaining))
                self.cursor = cython.cast(cython.p_uchar, text)
                self.finish(self.value())
        except BadValue as error:
            raise in_row(error, self.table.rows) from None

    def value(self) -> float:
        return self.score(0)

    def finish(self, presence: float) -> cython.void:
        if self.remaining:
            raise BadValue("malformed score: there are bytes past its end")
        pieces = self.table.count - self.table.starts[self.table.rows]
        if pieces > MAX_PIECES:
            limits.require_at_most(pieces, MAX_PIECES, "pieces in one score")
        self.table.end_row(presence)

    def word(self) -> float:
        if self.remaining < 8:
            raise BadValue("malformed score: it ends too early")
        self.cursor += 8
        self.remaining -= 8
        return from_big_endian(self.cursor - 8)

    def kind(self) -> cython.int:
        value = self.word()
        return cython.cast(cython.int, value) if 0 < value < 100 and value % 1 == 0 else 0

    def within(self, name: str, low: float, high: float) -> float:
        value = self.word()
        if not low <= value <= high:
            raise BadValue(f"{name} must be between {low:g} and {high:g}, not {value}")
        return value

    def number(self, name: str) -> float:
        value = self.word()
        if not fabs(value) <= MAX_MAGNITUDE:
            raise BadValue(f"{name} must be finite and within 1e300 of 0, not {value}")
        return value

    def amount(self, name: str) -> float:
        value = self.number(name)
        if value < 0:
            raise BadValue(f"{name} must not be negative, and is {value}")
        return value

    def onward(self, name: str, least_name: str, least: float) -> float:
        value = self.number(name)
        if value < least:
            raise BadValue(f"{name} ({value}) must not be below {least_name} ({least})")
        return value

    def length(self, name: str, limit: cython.int) -> cython.int:
        value = self.word()
        if not (1 <= value < 1e9 and value == cython.cast(cython.int, value)):
            raise BadValue(f"a score needs one or more {name}")
        if value > limit:
            limits.require_at_most(int(value), limit, f"{name} in one score")
        return cython.cast(cython.int, value)

    def weigh(self, first: cython.int, name: str) -> float:
        total = self.table.normalise(first)
        if self.table.count == first:
            raise BadValue(f"{name} must not all be 0")
        return total

    def score(self, depth: cython.int) -> float:
        """Add the pieces of a score, with weights that sum to 1, and return the chance that it exists."""
        if depth > MAX_NESTING:
            limits.require_at_most(depth, MAX_NESTING, "levels of nesting in a score")
        return self.score_of(self.kind(), depth)

    def score_of(self, kind: cython.int, depth: cython.int) -> float:
        if kind == Kind.KIND_MAYBE:
            presence = self.within("p", 0, 1)
            return presence * self.score(depth + 1)
        if kind == Kind.KIND_TRUNCATED:
            return self.truncated(depth)
        if kind == Kind.KIND_MIXTURE:
            return self.mixture(depth)
        if kind == Kind.KIND_TRIANGULAR:
            self.triangular()
        elif kind == Kind.KIND_TWO_PIECE_NORMAL:
            self.two_piece_normal()
        elif kind == Kind.KIND_DISCRETE:
            self.discrete()
        elif kind == Kind.KIND_HISTOGRAM:
            self.histogram()
        elif kind == Kind.KIND_PIECEWISE:
            self.piecewise()
        else:
            self.single(kind, self.table.add_piece())
        return 1

    def single(self, kind: cython.int, piece: PieceRef) -> cython.void:
        if kind == Kind.KIND_NORMAL:
            mean = self.number("mean")
            set_family(piece, Family.NORMAL, mean, self.amount("sd"), 0, 0)
        elif kind == Kind.KIND_CERTAIN:
            set_family(piece, Family.ATOM, self.number("x"), 0, 0, 0)
        elif kind == Kind.KIND_UNIFORM:
            low = self.number("low")
            set_interval(piece, Family.FLAT, low, self.onward("high", "low", low))
        elif kind == Kind.KIND_EXPONENTIAL:
            set_family(piece, Family.GAMMA, 0, 1 / self.within("rate", 1e-300, 1e300), 1, 0)
        elif kind == Kind.KIND_LOGNORMAL:
            mu, sigma = self.within("mu", -690, 690), self.within("sigma", 0, 25)
            median, excess = exp(mu), 0.0
            if 0 < sigma < 1e-6:
                excess = _log_excess(mu, median)
                self.table.spend(50_000)
            set_family(piece, Family.LOGNORMAL, 0 if sigma else median, median if sigma else 0, sigma, excess)
        elif kind == Kind.KIND_GAMMA:
            shape = self.within("shape", 1e-6, 1e10)
            set_family(piece, Family.GAMMA, 0, self.within("scale", 0, 1e290), shape, 0)
        elif kind == Kind.KIND_BETA:
            a = self.within("a", 1e-6, 1e10)
            set_family(piece, Family.BETA, 0, 1, a, self.within("b", 1e-6, 1e10))
        elif kind == Kind.KIND_STUDENT_T:
            df, location = self.within("df", 1e-6, 1e10), self.number("location")
            set_family(piece, Family.STUDENT, location, self.amount("scale"), df, 0)
        elif kind >= Kind.KIND_POINT and kind <= Kind.KIND_ROUND_GAUSSIAN:
            raise BadValue("a location is not a score", hint="Rank locations with pref.knn.")
        else:
            raise BadValue("malformed score: its kind is unknown")

    def ramp(self, foot: float, top: float, weight: float) -> cython.void:
        piece = self.table.add_piece()
        set_interval(piece, Family.POLYNOMIAL, foot, top)
        piece.a, piece.shape, piece.weight = 2, _RISING, weight

    def triangular(self) -> cython.void:
        first, low = self.table.count, self.number("low")
        mode = self.onward("mode", "low", low)
        high = self.onward("high", "mode", mode)
        self.ramp(low, mode, mode - low if high > low else 1)
        self.ramp(high, mode, high - mode)
        self.table.normalise(first)

    def two_piece_normal(self) -> cython.void:
        median = self.number("estimate")
        for upper in range(2):
            piece = self.table.add_piece()
            set_family(piece, Family.NORMAL, median, self.amount("sd"), 0, 0)
            restrict_to(piece, median if upper else -INFINITY, INFINITY if upper else median)
            piece.weight = 0.5

    def discrete(self) -> cython.void:
        first = self.table.count
        for _ in range(self.length("points", MAX_PIECES)):
            piece = self.table.add_piece()
            set_family(piece, Family.ATOM, self.number("a point"), 0, 0, 0)
            piece.weight = self.amount("a probability")
        total = self.weigh(first, "probabilities")
        if fabs(total - 1) > 1e-6:
            raise BadValue(
                f"probabilities must sum to 1, not {total:.9g}",
                hint="For a row that may not exist, use pref.maybe.",
            )

    def histogram(self) -> cython.void:
        first, bins = self.table.count, self.length("bins", MAX_PIECES)
        end = self.number("an edge")
        for _ in range(bins):
            start, piece = end, self.table.add_piece()
            weight = self.amount("a weight")
            end = self.onward("an edge", "the one before it", start)
            set_interval(piece, Family.FLAT, start, end)
            piece.weight = weight
        self.weigh(first, "weights")

    def piecewise(self) -> cython.void:
        first, count = self.table.count, self.length("pieces", MAX_PIECES)
        terms, end = self.length("coefficients per piece", MAX_COEFFICIENTS), self.number("a break")
        coefficients = cython.declare(cython.double[MAX_COEFFICIENTS])
        for index in range(count):
            for k in range(terms):
                coefficients[k] = self.number("a coefficient")
            start, end = end, self.onward("a break", "the one before it", end)
            shape, mass, used = self.table.add_shape(terms), 0.0, 1
            for k in range(terms):
                shape[k] = coefficients[k]
                for _ in range(k + 1):
                    shape[k] *= end - start
                mass += shape[k] / (k + 1)
                used = k + 1 if shape[k] else used
            if not fabs(mass) <= MAX_MAGNITUDE:
                raise BadValue(f"the density overflows on piece {index + 1}")
            if dips_below_zero(shape, used):
                raise BadValue(f"the density is negative on piece {index + 1}, between {start} and {end}")
            if mass > 0:
                for k in range(used):
                    shape[k] /= mass
                piece = self.table.add_piece()
                set_interval(piece, Family.POLYNOMIAL if used > 1 else Family.FLAT, start, end)
                piece.a, piece.shape, piece.weight = used, shape, mass
            self.table.spend(1000)
        self.weigh(first, "the pieces of a density")

    def truncated(self, depth: cython.int) -> float:
        first, low, high = self.table.count, self.word(), self.word()
        if not low <= high:
            raise BadValue(f"high ({high}) must not be below low ({low})")
        presence = self.score(depth + 1)
        pieces, largest = self.table.pieces, -INFINITY
        touches: cython.bint = False
        for i in range(first, self.table.count):
            touches = touches or pieces[i].low <= low == high <= pieces[i].high
            # In logarithms until the largest is known: a far tail may hold less than 1e-308.
            kept = restrict_to(pieces + i, low, high)
            pieces[i].weight = -INFINITY if isnan(kept) else log(pieces[i].weight) + kept
            largest = max(largest, pieces[i].weight)
            self.table.spend(5000)
        if touches and fabs(low) <= MAX_MAGNITUDE:
            self.table.count = first + 1
            set_family(pieces + first, Family.ATOM, low, 0, 0, 0)
            return presence
        if not -1e6 < largest < INFINITY:
            raise BadValue(f"the score has no probability to speak of between {low} and {high}")
        for i in range(first, self.table.count):
            pieces[i].weight = exp(pieces[i].weight - largest)
        self.table.normalise(first)
        return presence

    def mixture(self, depth: cython.int) -> float:
        first, total, present = self.table.count, 0.0, 0.0
        for _ in range(self.length("components", MAX_PIECES)):
            start, weight = self.table.count, self.amount("a weight")
            presence = self.score(depth + 1)
            total += weight
            present += weight * presence
            # The floor leaves a mixture of rows that never exist with a distribution.
            for i in range(start, self.table.count):
                self.table.pieces[i].weight *= weight * max(presence, 1e-100)
        self.weigh(first, "weights")
        return present / total
