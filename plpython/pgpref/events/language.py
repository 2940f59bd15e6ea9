"""Events on one ranking: their tree, their parser and their text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, pairwise
from typing import NamedTuple, TypeVar

from pgpref.errors import BadSyntax, BadValue
from pgpref.syntax import Tokens

OPERATORS = ("<", "<=", "=", "<>", "!=", ">=", ">")

_KEYWORDS = ("and", "or", "not")
_PLAIN_LABEL = r"(?i)(?!(?:and|or|not|size)$)[^\W\d]\w*"

T = TypeVar("T")


class Label(NamedTuple):
    """A named set of items or, with `is_item`, the one item of that name, which may have to be ranked."""

    name: str
    is_item: bool = False
    must_be_ranked: bool = False


class Pattern(NamedTuple):
    """One item can be chosen per label so that in each edge the first is ranked above the second."""

    edges: tuple[tuple[Label, Label], ...]


class Operand(NamedTuple):
    """`base + offset`, where base is "first" or "last" of the label, "size" or "zero"."""

    base: str
    label: Label | None = None
    offset: int = 0


class RankComparison(NamedTuple):
    left: Operand
    operator: str
    right: Operand


class Not(NamedTuple):
    part: Event


class Junction(NamedTuple):
    """ "and" or "or" over the parts. An "and" of nothing always holds."""

    operator: str
    parts: tuple[Event, ...]


Event = Pattern | RankComparison | Not | Junction
LabelReader = Callable[[Tokens], Label]


def labels_of(event: Event) -> Iterator[Label]:
    if isinstance(event, Pattern):
        return chain.from_iterable(event.edges)
    if isinstance(event, RankComparison):
        return filter(None, (event.left.label, event.right.label))
    return (
        labels_of(event.part) if isinstance(event, Not) else chain.from_iterable(map(labels_of, event.parts))
    )


def parts_of(event: Event) -> int:
    """How many edges and comparisons it has."""
    if isinstance(event, Pattern):
        return len(event.edges)
    if isinstance(event, Junction):
        return sum(map(parts_of, event.parts))
    return parts_of(event.part) if isinstance(event, Not) else 1


def relabelled(event: Event, new: Mapping[Label, Label]) -> Event:
    match event:
        case Pattern(edges):
            return Pattern(tuple([(new.get(a, a), new.get(b, b)) for a, b in edges]))
        case RankComparison(left, operator, right):
            left, right = (o._replace(label=o.label and new.get(o.label, o.label)) for o in (left, right))
            return RankComparison(left, operator, right)
        case Not(part):
            return Not(relabelled(part, new))
    return Junction(event.operator, tuple([relabelled(part, new) for part in event.parts]))


def text_of(event: Event, in_chains: bool = True) -> str:
    """A text that parses to the same event. Without `in_chains`, "a > b > c" is "a > b, b > c"."""
    match event:
        case Pattern(edges):
            text, previous = "", None
            for better, worse in edges:
                text += "" if in_chains and better == previous else f", {_label_text(better)}"
                text, previous = f"{text} > {_label_text(worse)}", worse
            return text[2:]
        case RankComparison(left, operator, right):
            return f"{_operand_text(left)} {operator} {_operand_text(right)}"
        case Not(part):
            text = _part_text(part, in_chains)
            return f"not ({text})" if isinstance(part, Pattern) else f"not {text}"
    if not event.parts:
        return "size > 0" if event.operator == "and" else "size < 0"
    return f" {event.operator} ".join([_part_text(part, in_chains) for part in event.parts])


def _part_text(part: Event, in_chains: bool) -> str:
    return f"({text_of(part, in_chains)})" if isinstance(part, Junction) else text_of(part, in_chains)


def quoted_item(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"


def _label_text(label: Label) -> str:
    if label.is_item:
        return quoted_item(label.name)
    return label.name if re.fullmatch(_PLAIN_LABEL, label.name) else '"' + label.name.replace('"', '""') + '"'


def _operand_text(operand: Operand) -> str:
    base, label, offset = operand
    if base == "zero":
        return str(offset)
    text = f"{base}({_label_text(label)})" if label else base
    return f"{text} {'-' if offset < 0 else '+'} {abs(offset)}" if offset else text


def parse_event(text: str, is_strict: bool = False) -> Event:
    """`is_strict` is for what a user has just typed: it refuses slips that would give 0% or 100%.

    The events that queries write and that models store are taken as they are.
    """
    if is_stored_value(text):
        raise BadSyntax(
            "this text is a pref.event, but was passed as text in the event language",
            hint="Cast it, as in pref.prob(model, $1::pref.event).",
        )
    return _parse_whole(text, _junction, is_strict)


def is_stored_value(text: str) -> bool:
    """Whether this is the JSON of a pref.event, which no event of the language resembles."""
    text = text.strip()
    return text.startswith("{") or text in ("true", "false")


def parse_operand(text: str, is_strict: bool = False) -> Operand:
    return _parse_whole(text, _operand, is_strict)


def read_label(tokens: Tokens) -> Label:
    kind, text, _ = tokens.peek()
    if kind not in ("name", "quoted_name", "string") or (kind == "name" and text.lower() in _KEYWORDS):
        raise tokens.expected("a label or a 'quoted' item")
    tokens.take()
    return Label(text, kind == "string")


def _read_strict_label(tokens: Tokens) -> Label:
    label = read_label(tokens)
    if not label.is_item:
        return label
    if not label.name:
        raise tokens.error("an item's name must not be empty", tokens.peek(-1), kind=BadValue)
    return Label(label.name, True, True)


def at_rank_function(tokens: Tokens) -> bool:
    return tokens.at("first", "last") and tokens.at("(", ahead=1)


def read_comparison(tokens: Tokens, label_reader: LabelReader = read_label) -> Event:
    """Read `a < b` or a run such as `a < b <= c`. `label_reader` reads the argument of first and last."""
    left = _operand(tokens, label_reader)
    if not tokens.at(*OPERATORS):
        raise tokens.expected("a comparison operator")
    links: list[Event] = []
    while tokens.at(*OPERATORS):
        operator = tokens.take()
        right = _operand(tokens, label_reader)
        if label_reader is _read_strict_label and left.base == right.base == "zero":
            hint = "Items need their quotes, as in '1' > '2'. A rank is first(...) or last(...)."
            raise tokens.error("both sides of this comparison are constants", operator, hint=hint)
        links.append(RankComparison(left, operator.text.replace("!=", "<>"), right))
        left = right
    return junction_of("and", links)


def _parse_whole(text: str, read: Callable[[Tokens, LabelReader], T], is_strict: bool) -> T:
    tokens = Tokens(text)
    result = read(tokens, _read_strict_label if is_strict else read_label)
    if tokens.peek().kind != "end":
        raise tokens.expected("the end")
    return result


def junction_of(operator: str, parts: list[Event]) -> Event:
    return parts[0] if len(parts) == 1 else Junction(operator, tuple(parts))


def _junction(tokens: Tokens, label_reader: LabelReader, operator: str = "or") -> Event:
    parts: list[Event] = []
    while not parts or tokens.accept(operator):
        parts.append(
            _junction(tokens, label_reader, "and") if operator == "or" else _negation(tokens, label_reader)
        )
    return junction_of(operator, parts)


def _negation(tokens: Tokens, label_reader: LabelReader) -> Event:
    tokens.descend()
    event = (
        Not(_negation(tokens, label_reader)) if tokens.accept("not") else _comma_list(tokens, label_reader)
    )
    tokens.ascend()
    return event


def _comma_list(tokens: Tokens, label_reader: LabelReader) -> Event:
    """All the chains of one list form one pattern; its other members are conditions beside it."""
    edges: list[tuple[Label, Label]] = []
    parts: list[Event] = []
    while not (edges or parts) or tokens.accept(","):
        if tokens.accept("("):
            parts.append(_junction(tokens, label_reader))
            tokens.expect(")")
        elif at_rank_function(tokens) or tokens.at("size", "-", "+") or tokens.peek().kind == "number":
            parts.append(read_comparison(tokens, label_reader))
        else:
            edges += _chain(tokens, label_reader)
    return junction_of("and", [Pattern(tuple(edges)), *parts] if edges else parts)


def _chain(tokens: Tokens, label_reader: LabelReader) -> Iterator[tuple[Label, Label]]:
    labels = [label_reader(tokens)]
    while tokens.accept(">"):
        labels.append(label_reader(tokens))
    if len(labels) == 1:
        raise tokens.expected('">"', "Write a > b for a above b, or compare ranks as in first(a) <= 3.")
    return pairwise(labels)


def _operand(tokens: Tokens, label_reader: LabelReader) -> Operand:
    base, label, offset = "zero", None, 0
    while True:
        negative = tokens.accept("-")
        if not negative:
            tokens.accept("+")
        token = tokens.peek()
        if token.kind == "number" and token.text.isdigit() and len(token.text) < 19:
            offset += int(tokens.take().text) * (-1 if negative else 1)
        elif negative or base != "zero":
            raise tokens.expected("an integer")
        elif tokens.accept("size"):
            base = "size"
        elif at_rank_function(tokens):
            base = tokens.take().text.lower()
            tokens.expect("(")
            label = label_reader(tokens)
            tokens.expect(")")
        else:
            raise tokens.expected("first(...), last(...), size or an integer")
        if not tokens.at("+", "-"):
            return Operand(base, label, offset)
