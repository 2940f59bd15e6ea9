"""Say how a query is classified, why, and how it would be answered."""

from collections.abc import Iterator, Sequence

from pgpref.models import stored
from pgpref.query.conditions import conditions_of
from pgpref.query.plan import Block, RulePlan, unique
from pgpref.query.questionnaire import Questionnaire
from pgpref.query.questions import SessionQuestion
from pgpref.query.render.shards import obstacle
from pgpref.query.resolve import Session

ACROSS_SESSIONS = "method: sampling of whole possible worlds, which needs a tolerance"
NEEDS_PARAMETERS = "method: chosen for each session; pass params to see the estimates"
_SHOWN_SESSIONS = 3


def describe_rules(plans: Sequence[RulePlan]) -> Iterator[str]:
    if len(plans) == 1:
        yield from _describe(plans[0])
        return
    classes = unique(map(_class, plans))
    yield f"class: union of {len(plans)} rules ({'; '.join(classes)})"
    yield "why: rules that read the same session are one event"
    for number, plan in enumerate(plans, 1):
        yield f"rule {number}:"
        yield from (f"  {line}" for line in _describe(plan))


def why_not_sessionwise(sessions: Sequence[Session]) -> str:
    first, second = sessions[:2]
    atoms = f"The atoms at characters {first.position + 1} and {second.position + 1}"
    if first.table.oid != second.table.oid:
        return f"{atoms} read different preference tables."
    agreed = {column for column, term in first.terms if (column, term) in second.terms}
    differing = ", ".join(column.name for column in first.table.columns if column not in agreed)
    return f"{atoms} may read different rows, because they need not agree on {differing}."


def describe_methods(question: str, sessions: Sequence[tuple[str, str]]) -> Iterator[str]:
    """`sessions` holds the model and binding of the first that the query reads. The largest are shown."""
    questions = Questionnaire(question)
    largest = sorted(sessions, key=lambda session: -len(session[0]))[:_SHOWN_SESSIONS]
    methods = []
    for model, binding in largest:
        asked = SessionQuestion(questions, binding)
        own = asked.for_any_items or asked.for_items(frozenset(stored.load(model).items))[0]
        methods += own.explain(model)
    for method in unique(methods) or ["none is needed, because no session has potential matches"]:
        yield f"method: {method}"


def _class(plan: RulePlan) -> str:
    if len(plan.rule.sessions) != 1:
        return "not sessionwise" if plan.rule.sessions else "certain"
    return "sessionwise, not itemwise" if conditions_of(plan).hard else "itemwise"


def _describe(plan: RulePlan) -> Iterator[str]:
    sessions, conditions = plan.rule.sessions, conditions_of(plan)
    yield f"class: {_class(plan)}"
    if len(sessions) > 1:
        reason = why_not_sessionwise(sessions)
        yield f"why: {reason[0].lower()}{reason[1:-1]}"
    elif not sessions:
        yield "why: it reads no preference table"
    elif conditions.each:
        yield f"why: no one choice of {' or '.join(conditions.each)} suits all that is asked of its rank"
    elif not plan.links:
        yield "why: it reads one session at a time, and no join links two item variables"
    for link in plan.links:
        yield f"why: the path {' - '.join(link)} links two item variables"
    for event in conditions.events:
        yield f"pattern: {event or 'any ranking'}"
    for block in plan.blocks:
        if block.labels:
            keys = f", for each {' and '.join(block.source.keys)}" if block.source.keys else ""
            tables = ", ".join(unique(_tables(block))) or "the models"
            yield f"label {', '.join(block.labels)}: from {tables}{keys}"
    grounded = [name for block in plan.blocks for name in block.source.grounded] + conditions.each
    if grounded:
        yield f"grounding: one alternative for each value of {', '.join(unique(grounded))}"
    for first, second in conditions.distinct:
        yield f"grounding: {first} and {second} are kept apart, by their order or item by item"
    for left, symbol, right in plan.compared:
        yield f"grounding: {left.variable} {symbol} {right.variable} is tested on the ranked items"
    if len(sessions) == 1 and (shards := sessions[0].table.shards):
        hindrance = obstacle(plan)
        place = f"this server, because {hindrance}" if hindrance else f"each of {len(shards)} shards"
        yield f"shards: exact inference can run on {place}"


def _tables(block: Block) -> Iterator[str]:
    yield from (atom.table.name.name for atom in block.atoms)
    for inner in block.inner:
        yield from _tables(inner)
