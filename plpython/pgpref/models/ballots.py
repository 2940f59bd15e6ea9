"""What one voter said about a ranking, the constructors that validate it, and its stored form."""

import json
from collections.abc import Iterable, Sequence, Set
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from json.encoder import encode_basestring as quoted
from typing import Any, Literal, NamedTuple

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models import stored
from pgpref.models.checks import checked_items
from pgpref.models.protocol import Items

MAX_PAIRS = 100_000

Unranked = Literal["last", "unknown"]


class Ballot(NamedTuple):
    """Evidence about one ranking: `tiers` (best first) or `pairs` (better, worse), never both.

    A tier of several items is a tie, whose order is unknown. `omitted` names items that were offered and
    left blank: they are unranked like any other, but a fit learns from it that they exist.
    """

    tiers: tuple[Items, ...]
    unranked: Unranked
    pairs: tuple[tuple[str, str], ...] = ()
    omitted: Items = ()

    def ranked(self) -> Items:
        """The items that the tiers or pairs name, each once, in order of appearance."""
        return tuple(dict.fromkeys(chain(*self.pairs)) if self.pairs else chain(*self.tiers))


def checked_unranked(unranked: Any) -> Unranked:
    if unranked == "last":
        return "last"
    if unranked == "unknown":
        return "unknown"
    raise BadValue(
        f"unranked must be 'last' or 'unknown', not {'NULL' if unranked is None else repr(unranked)}",
        hint="Use 'last' if items left out are worse than all ranked ones, 'unknown' if they were not seen.",
    )


def from_ranking(ranking: Sequence[Any], unranked: Any) -> Ballot:
    """A ballot without ties. It may be empty, and then says nothing."""
    return Ballot(tuple(zip(checked_items(ranking))) if ranking else (), checked_unranked(unranked))


def from_tiers(tiers: Sequence[Sequence[Any]], unranked: Any, omitted: Sequence[Any] = ()) -> Ballot:
    if not all(isinstance(tier, list | tuple) and tier for tier in tiers):
        raise BadValue("each rank of a ballot must hold at least one item")
    if named := [*chain(*tiers), *omitted]:
        checked_items(named, "ballot")
    ordered = tuple([tuple(sorted(tier)) for tier in tiers])
    return Ballot(ordered, checked_unranked(unranked), (), tuple(sorted(omitted)))


def from_pairs(better: Sequence[Any], worse: Sequence[Any]) -> Ballot:
    """A repeated pair counts once: it is the same fact about the same ranking."""
    if len(better) != len(worse):
        raise BadValue(f"better and worse must have the same length, not {len(better)} and {len(worse)}")
    limits.require_at_most(len(better), MAX_PAIRS, "pairs")
    if not set(map(type, chain(better, worse))) <= {str}:
        raise BadValue("better and worse must be one-dimensional arrays of text, without NULL")
    limits.require_at_most(len({*better, *worse}), limits.MAX_ITEMS, "items")
    pairs = tuple(sorted(set(zip(better, worse, strict=True))))
    limits.checkpoint()
    if not set(better).isdisjoint(worse):
        _refuse_cycle(pairs)
    return Ballot((), "unknown", pairs)


def _refuse_cycle(pairs: Sequence[tuple[str, str]]) -> None:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for better, worse in pairs:
        sorter.add(worse, better)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " > ".join(f'"{item}"' for item in error.args[1])
        raise BadValue(
            f"the pairs form a cycle: {cycle}",
            hint="No ranking agrees with them all. To fit a model to such choices, make each pair a ballot.",
        ) from None


def can_all_hold(ballots: Iterable[Ballot], items: Items) -> bool:
    """Whether some ranking of the items agrees with them all."""
    sorter: TopologicalSorter[object] = TopologicalSorter()
    for ballot in ballots:
        limits.checkpoint()
        for better, worse in ballot.pairs:
            sorter.add(worse, better)
        rest = set(items).difference(*ballot.tiers) if ballot.unranked == "last" else ()
        for above, below in pairwise([*ballot.tiers, rest]):
            sorter.add(border := object(), *above)
            for worse in below:
                sorter.add(worse, border)
    try:
        sorter.prepare()
    except CycleError:
        return False
    return True


def among(ballot: Ballot, wanted: Set[str]) -> Ballot:
    """What it says of some items alone."""
    if ballot.pairs:
        return _pairs_among(ballot.pairs, wanted)
    *tiers, omitted = [tuple(filter(wanted.__contains__, own)) for own in (*ballot.tiers, ballot.omitted)]
    return Ballot(tuple(filter(None, tiers)), ballot.unranked, (), omitted)


def _pairs_among(pairs: Sequence[tuple[str, str]], wanted: Set[str]) -> Ballot:
    """An item that is left out hands on the order between those above it and those below."""
    beaten: dict[str, list[str]] = {}
    for better, worse in pairs:
        beaten.setdefault(better, []).append(worse)
    next_below: dict[str, set[str]] = {}
    size = 0
    for item in TopologicalSorter(beaten).static_order():
        limits.checkpoint()
        reached = [{worse} if worse in wanted else next_below[worse] for worse in beaten.get(item, ())]
        next_below[item] = set().union(*reached)
        size += len(next_below[item])
        limits.require_at_most(size, 10 * MAX_PAIRS, "pairs that follow from a ballot")
    kept = [(better, worse) for better in wanted & next_below.keys() for worse in next_below[better]]
    return from_pairs([pair[0] for pair in kept], [pair[1] for pair in kept])


def to_json(ballot: Ballot) -> dict[str, Any]:
    return json.loads(dump(ballot))  # type: ignore[no-any-return]


def from_json(data: Any) -> Ballot:
    if type(data) is dict:
        ranking, omitted, pairs = data.get("ranking"), data.get("omitted", []), data.get("pairs")
        if type(ranking) is list and type(omitted) is list and len(data) == 2 + ("omitted" in data):
            if not omitted and list not in map(type, ranking):
                return from_ranking(ranking, data.get("unranked"))
            tiers = [tier if type(tier) is list else [tier] for tier in ranking]
            return from_tiers(tiers, data.get("unranked"), omitted)
        if type(pairs) is list and len(data) == 1 and all(type(p) is list and len(p) == 2 for p in pairs):
            return from_pairs([pair[0] for pair in pairs], [pair[1] for pair in pairs])
    raise BadValue("malformed ballot", hint="Build ballots with pref.ballot, pref.ballot_agg or pref.pairs.")


def dump(ballot: Ballot) -> str:
    if ballot.pairs:
        return f'{{"pairs":[{",".join(map(_array, ballot.pairs))}]}}'
    ranking = ",".join([_array(tier) if len(tier) > 1 else quoted(tier[0]) for tier in ballot.tiers])
    omitted = f',"omitted":{_array(ballot.omitted)}' if ballot.omitted else ""
    return f'{{"ranking":[{ranking}],"unranked":"{ballot.unranked}"{omitted}}}'


def _array(items: Iterable[str]) -> str:
    return f"[{','.join(map(quoted, items))}]"


def load(text: str) -> Ballot:
    return from_json(stored.decode(text, "ballot"))
