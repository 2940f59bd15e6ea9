"""SQL functions that ask a model about an event that is written in the event language."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pgpref.caches import Shelf
from pgpref.errors import UndefinedLabel
from pgpref.events.binding import UnrankedItem, require_ranked
from pgpref.events.labels import read_labels
from pgpref.events.language import Event, Operand, is_stored_value, labels_of, parse_event, parse_operand
from pgpref.inference.questions.probability import Question
from pgpref.models import stored
from pgpref.syntax import Tokens

_questions: Shelf[tuple[str, str, bool], Question] = Shelf()


def read_event(text: str, items: Sequence[str]) -> Event:
    """An event that a user has typed about a model of these items."""
    event = parse_event(text, is_strict=True)
    require_ranked(labels_of(event), items)
    return event


def read_term(text: str, items: Sequence[str]) -> Operand:
    term = parse_operand(text, is_strict=True)
    require_ranked(filter(None, [term.label]), items)
    return term


@contextmanager
def pointing_into(*texts: str) -> Iterator[None]:
    """Give an undefined label its place, which the parsed events no longer know."""
    try:
        yield
    except UndefinedLabel as error:
        for text in texts:
            tokens = Tokens(text)
            while (token := tokens.take()).kind != "end":
                if token.text == error.label and token.kind != "string" and not tokens.at("("):
                    error.source, error.position = text, token.position
                    raise
        raise


def prob(model: str, event: str, labels: str, tolerance: float, seed: int) -> str | None:
    if not (question := _questions.get((event, labels, True))):
        if is_stored_value(event):
            from pgpref.server.functions import plain_values

            return plain_values.prob(model, event, labels, tolerance, seed)
        question = _question(event, labels, True)
    return answer(question, model, tolerance, seed)


def answer(question: Question, model: str, tolerance: float, seed: int) -> str:
    """Hexadecimal is faster to write and read than decimal."""
    try:
        return (question.within(model, tolerance, seed) if tolerance else question.probability(model)).hex()
    except UnrankedItem as error:
        raise UnrankedItem(error.item, stored.load(model).items) from None


def lenient_prob(model: str, event: str, labels: str) -> float:
    """Stored views, indexes and generated columns must give their rows the values that they had."""
    return (_questions.get((event, labels, False)) or _question(event, labels, False)).probability(model)


def _question(event: str, labels: str, is_strict: bool) -> Question:
    try:
        question = Question([(parse_event(event, is_strict), read_labels(labels))])
    except UndefinedLabel:
        # Entering a context costs as much as parsing a short event.
        with pointing_into(event):
            raise
    return _questions.keep((event, labels, is_strict), question, 5000 + 50 * len(event) + 20 * len(labels))
