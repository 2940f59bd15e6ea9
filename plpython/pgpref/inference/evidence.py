"""What a model can be given: a ballot or an event. Either may be the other in disguise."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from pgpref.errors import BadValue
from pgpref.events.binding import Condition, Labels
from pgpref.events.labels import checked_labels, members_of
from pgpref.events.language import (
    Event,
    Junction,
    Label,
    Not,
    Operand,
    Pattern,
    RankComparison,
    labels_of,
    parse_event,
)
from pgpref.models import ballots
from pgpref.models.ballots import Ballot
from pgpref.models.checks import nearest_hint
from pgpref.models.protocol import Items

Evidence = Ballot | Condition


def read_evidence(data: Any, items: Items) -> Evidence:
    """One entry of a conditioned model's stored evidence."""
    match data:
        case {"ballot": ballot}:
            return checked_ballot(ballots.from_json(ballot), items)
        case {"event": str(event), "labels": labels}:
            parsed, members = parse_event(event), checked_labels(labels)
            return ballot_of(parsed, members, items) or Condition([(parsed, members)])
    raise BadValue("malformed evidence in a model")


def checked_ballot(ballot: Ballot, items: Items) -> Ballot:
    if strangers := set(ballot.ranked()).difference(items):
        raise BadValue(
            f'the ballot ranks "{min(strangers)}", which is not an item of the model',
            hint=nearest_hint(min(strangers), items),
        )
    return ballot


def ballot_of(event: Event, labels: Labels, items: Collection[str] | None = None) -> Ballot | None:
    """The same evidence, if the event only orders particular items or says which of them lead.

    Without a model's `items`, it is the same for every model that ranks the items of the ballot.
    """
    ranked, item_of = frozenset(items or ()), {}
    for label in dict.fromkeys(labels_of(event)):
        members = (label.name,) if label.is_item else members_of(labels, label.name)
        own = ranked if members is None else {item for item in members if items is None or item in ranked}
        if len(own) != 1:
            return None
        (item_of[label],) = own
    pairs: list[tuple[Label, Label]] = []
    leader_at: dict[int, Label] = {}
    for part, holds in _conjuncts(event, True):
        match part:
            case Pattern(edges) if holds:
                pairs += edges
            case Pattern([(worse, better)]):
                pairs.append((better, worse))
            case RankComparison(
                Operand("first" | "last", Label() as leader, 0), "<=" | "=", Operand("zero", None, rank)
            ) if holds and rank not in leader_at:
                leader_at[rank] = leader
            case _:
                return None
    try:
        if pairs and not leader_at:
            return ballots.from_pairs([item_of[a] for a, _ in pairs], [item_of[b] for _, b in pairs])
        if leader_at and not pairs and sorted(leader_at) == [*range(1, len(leader_at) + 1)]:
            return ballots.from_ranking([item_of[leader_at[rank]] for rank in sorted(leader_at)], "last")
    except BadValue:
        pass  # no ballot has a cycle, or an item twice
    return None


def _conjuncts(event: Event, holds: bool) -> Iterator[tuple[Event, bool]]:
    """Parts that must all hold, or fail, as they say."""
    if isinstance(event, Not):
        yield from _conjuncts(event.part, not holds)
    elif isinstance(event, Junction) and (event.operator == "and") == holds:
        for part in event.parts:
            yield from _conjuncts(part, holds)
    else:
        yield event, holds


def as_condition(evidence: Evidence, items: Items) -> Condition:
    if not isinstance(evidence, Ballot):
        return evidence
    if evidence.pairs:
        return _order_of_items(evidence.pairs)
    ranked = set(evidence.ranked())
    unranked = [item for item in items if item not in ranked and evidence.unranked == "last"]
    return order_of_tiers([*evidence.tiers, *filter(None, [unranked])])


def _order_of_items(pairs: Sequence[tuple[str, str]]) -> Condition:
    # Numbered labels make ballots that differ only in their items share their formula.
    names = dict.fromkeys([item for pair in pairs for item in pair])
    label = {item: Label(str(number)) for number, item in enumerate(names)}
    pattern = Pattern(tuple([(label[better], label[worse]) for better, worse in pairs]))
    return Condition([(pattern, {label[item].name: [item] for item in names})])


def order_of_tiers(tiers: Sequence[Sequence[str]]) -> Condition:
    labels: Mapping[str, Sequence[str]] = {str(number): tier for number, tier in enumerate(tiers)}
    overtakings: list[Event] = [
        Pattern(((Label(worse), Label(better)),)) for better, worse in pairwise(labels)
    ]
    return Condition([(Junction("and", tuple(map(Not, overtakings))), labels)])
