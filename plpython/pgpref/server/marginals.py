"""SQL functions that give a distribution over ranks, pairs or matchings."""

from collections.abc import Iterator
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.events.language import parse_event, parse_operand
from pgpref.inference import marginals
from pgpref.models import stored
from pgpref.server.events import pointing_into, read_labels

MAX_TERMS = 20


def table(text: str, want_pairs: bool) -> list[tuple[str, list[float]]]:
    """An array per item: SQL unnests those several times faster than it takes rows from Python."""
    model = stored.load(text)
    rows = marginals.pairwise(model) if want_pairs else marginals.positions(model)
    return list(zip(model.items, rows, strict=True))


def top_matchings(model: str, pattern: str, labels: str) -> list[tuple[str, float]]:
    with pointing_into(pattern):
        matchings = marginals.top_matchings(stored.load(model), parse_event(pattern), read_labels(labels))
        return [(stored.encode(items), p) for items, p in sorted(matchings, key=lambda row: -row[1])]


def joint_positions(
    model: str | None, terms: list[Any] | None, labels: str | None, event: str | None
) -> Iterator[tuple[list[int | None], float]]:
    if model is None or terms is None or labels is None:
        return
    limits.require_at_most(len(terms), MAX_TERMS, "terms")
    if not terms or not all(isinstance(term, str) for term in terms):
        raise BadValue("terms must be a one-dimensional array of at least one term, without NULL")
    operands = [parse_operand(term) for term in terms]
    if any(abs(operand.offset) > 10**9 for operand in operands):
        raise BadValue("a term's offset is too large for an integer rank")
    condition = None if event is None else parse_event(event)
    with pointing_into(*terms, event or ""):
        joint = marginals.joint_positions(stored.load(model), operands, condition, read_labels(labels))
    for ranks, probability in joint.items():
        yield list(ranks), probability
