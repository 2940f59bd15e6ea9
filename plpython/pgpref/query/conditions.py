"""What a rule asks of each session's ranking, written in the event language."""

from collections.abc import Iterator
from typing import NamedTuple

from pgpref.events.language import (
    Event,
    Junction,
    Label,
    Not,
    Operand,
    Pattern,
    RankComparison,
    junction_of,
    labels_of,
    text_of,
)
from pgpref.query.plan import RulePlan, unique
from pgpref.query.questionnaire import is_ranked
from pgpref.query.resolve import ResolvedSet, Session
from pgpref.query.tree import AtomTerm, Constant, Variable

_ENDS = ("first", "last")
_EXTREMES = (Operand("zero", offset=1), Operand("size"))


class RuleEvents(NamedTuple):
    events: list[str]  # one for each session; empty where the session only has to exist
    each: list[str]  # item variables that must be tried one item at a time
    distinct: list[tuple[str, str]]
    unjoined: bool
    compared: list[tuple[str, str, str]]  # comparisons of places
    supplied: dict[str, AtomTerm]  # labels that hold one item, which SQL supplies
    hard: bool  # not itemwise


def conditions_of(plan: RulePlan) -> RuleEvents:
    rule = plan.rule
    ends = _best_ends(plan)
    events = []
    for session in rule.sessions:
        parts = [_relabelled(condition, plan, ends) for condition in session.conditions]
        nodes = {term for edge in session.edges for term in edge}
        parts += [
            is_ranked(Label(name))
            for name in items_of(plan, session)
            if ends.get(name) and Variable(name) not in nodes
        ]
        if session.edges:
            parts.insert(0, Pattern(tuple((_label(a), _label(b)) for a, b in session.edges)))
        events.append(text_of(junction_of("and", parts), in_chains=False) if parts else "")
    terms = [term for term in rule.item_terms if not _label(term).is_item]
    terms += [term for pair in plan.distinct for term in pair]
    supplied = {written(term): term for term in terms if written(term) not in plan.free_items}
    each = [name for name, end in ends.items() if end is None]
    distinct = [(written(a), written(b)) for a, b in plan.distinct]
    compared = [(left.name, symbol, right.name) for left, symbol, right in plan.compared]
    return RuleEvents(events, each, distinct, plan.unjoined, compared, supplied, bool(plan.links or each))


def _best_ends(plan: RulePlan) -> dict[str, str | None]:
    """For each free item variable in a condition or in several sessions, the choice that suits every use.

    That is the "first" of its potential matches if it only ever needs to be high enough, the "last" if
    low enough, and otherwise None: each must be tried.
    """
    rule = plan.rule
    wanted: list[tuple[AtomTerm | ResolvedSet, str | None]] = []
    for session in rule.sessions:
        for condition in session.conditions:
            wanted += [(rule.rank_arguments[label], end) for label, end in _ends(condition, True)]
    uses = [name for session in rule.sessions for name in items_of(plan, session)]
    wanted += [(Variable(name), None) for name in uses if uses.count(name) > 1]
    names = [name for name in plan.free_items if any(term == Variable(name) for term, _ in wanted)]
    wanted += [(term, None) for pair in plan.distinct for term in pair]
    wanted += [
        pair for each in rule.sessions for edge in each.edges for pair in zip(edge, _ENDS, strict=True)
    ]
    ends = {name: {end for term, end in wanted if term == Variable(name)} for name in names}
    return {name: options.pop() if len(options) == 1 else None for name, options in ends.items()}


def _ends(event: Event, positive: bool) -> Iterator[tuple[Label, str | None]]:
    match event:
        case Not(part):
            yield from _ends(part, not positive)
        case Junction(_, parts):
            for part in parts:
                yield from _ends(part, positive)
        case RankComparison(left, symbol, right):
            for operand, other, smaller in ((left, right, ("<", "<=")), (right, left, (">", ">="))):
                if operand.label and symbol not in ("=", "<>"):
                    yield operand.label, _ENDS[(symbol in smaller) != positive]
                elif operand.label and not operand.offset and other in _EXTREMES:
                    yield operand.label, _ENDS[_EXTREMES.index(other) ^ ((symbol == "=") != positive)]
                elif operand.label:
                    yield operand.label, None


def items_of(plan: RulePlan, session: Session) -> list[str]:
    """The variables that stand for items of this session."""
    ranked = [plan.rule.rank_arguments[label] for event in session.conditions for label in labels_of(event)]
    terms = [*(term for edge in session.edges for term in edge), *ranked]
    return unique(term.name for term in terms if isinstance(term, Variable))


def written(term: AtomTerm) -> str:
    if isinstance(term, Variable):
        return term.name
    written = {"parameter": f"${term.text}", "string": f"'{term.text}'"}.get(term.kind, term.text)
    return f"{written}::{term.cast}" if term.cast else written


def _label(term: AtomTerm | ResolvedSet) -> Label:
    if isinstance(term, ResolvedSet):
        return Label(term.item)
    if isinstance(term, Constant) and term.kind == "string" and not term.cast:
        return Label(term.text, is_item=True)
    return Label(written(term))


def _relabelled(event: Event, plan: RulePlan, ends: dict[str, str | None]) -> Event:
    def relabel(operand: Operand) -> Operand:
        if operand.label is None:
            return operand
        term = plan.rule.rank_arguments[operand.label]
        end = ends.get(term.name) if isinstance(term, Variable) else None
        return Operand(end or operand.base, _label(term), operand.offset)

    match event:
        case Not(part):
            return Not(_relabelled(part, plan, ends))
        case Junction(word, parts):
            return Junction(word, tuple(_relabelled(part, plan, ends) for part in parts))
        case RankComparison(left, symbol, right):
            return RankComparison(relabel(left), symbol, relabel(right))
    return event
