"""SQL functions that ask about events on one model."""

from pgpref import limits
from pgpref.caches import SizedCache
from pgpref.inference.events import parse_event
from pgpref.inference.evidence import checked_labels
from pgpref.inference.question import Question
from pgpref.models import stored

_questions: SizedCache[tuple[str, str], Question] = SizedCache(32 << 20)


def read_labels(text: str) -> dict[str, list[str]]:
    labels = stored.decode(text, "labels", parse_int=str, parse_float=str)
    limits.checkpoint()
    return checked_labels(labels)


def prob(model: str, event: str, labels: str) -> float:
    question = _questions.get((event, labels))
    if question is None:
        question = Question([(parse_event(event), read_labels(labels))])
        _questions.keep((event, labels), question, 5000 + 50 * len(event) + 20 * len(labels))
    return question.probability(model)
