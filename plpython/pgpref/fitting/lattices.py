"""Turn partial ballots into the lattices over which their exact likelihood is summed."""

from array import array

from pgpref.fitting._extensions import Lattices
from pgpref.inference.engines.orders._downsets import MAX_NAMED, Downsets

MAX_EDGES_EACH = 500_000
MAX_EDGES = 10_000_000


class LatticeSet:
    def __init__(self) -> None:
        self._downsets = Downsets()
        # A single pair always has room, so that any ballot can be split into pairs.
        self._shapes: dict[tuple[int, ...], tuple[int, int]] = {(0, 1): self._downsets.add((0, 1), 2)}
        self.starts, self.members = array("q", [0]), array("i")
        self._first_nodes, self._node_counts = array("i"), array("i")

    def add(self, members: list[int], below: list[int], is_pairwise: bool) -> bool:
        """Add a ballot, laid out as in `BallotRows`, unless its lattice is too large."""
        named = list(dict.fromkeys(members))
        if len(named) > MAX_NAMED:
            return False
        shape = _betters_in_pairs(named, members) if is_pairwise else _betters_in_tiers(below)
        if shape not in self._shapes:
            room = min(MAX_EDGES_EACH, MAX_EDGES - self._downsets.edges_tried)
            self._shapes[shape] = self._downsets.add(shape, room)
        first_node, node_count = self._shapes[shape]
        if node_count:
            self.members.extend(named)
            self.starts.append(len(self.members))
            self._first_nodes.append(first_node)
            self._node_counts.append(node_count)
        return node_count > 0

    def lattices(self, apart: bool = False) -> Lattices:
        """With `apart`, each entry of `members` counts as an item of its own."""
        members = array("i", range(len(self.members))) if apart else self.members
        return Lattices(self._downsets, self.starts, members, self._first_nodes, self._node_counts)


def _betters_in_pairs(named: list[int], members: list[int]) -> tuple[int, ...]:
    bits = {item: 1 << place for place, item in enumerate(named)}
    betters = dict.fromkeys(named, 0)
    for better, worse in zip(members[::2], members[1::2], strict=True):
        betters[worse] |= bits[better]
    return tuple(betters.values())


def _betters_in_tiers(below: list[int]) -> tuple[int, ...]:
    betters: list[int] = []
    while len(betters) < len(below):
        betters += [(1 << len(betters)) - 1] * below[len(betters)]
    return tuple(betters)
