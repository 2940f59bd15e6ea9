"""A query as it was written. Positions are offsets into its text, and take no part in equality."""

from dataclasses import dataclass, field

from pgpref.events.language import Event, Label


@dataclass(frozen=True)
class Variable:
    name: str
    position: int = field(default=0, compare=False)

    @property
    def is_blank(self) -> bool:
        return self.name == "_"


@dataclass(frozen=True)
class Constant:
    kind: str  # "string", "number", "boolean", "null" or "parameter"
    text: str
    cast: str | None = None
    position: int = field(default=0, compare=False)


AtomTerm = Variable | Constant


@dataclass(frozen=True)
class Argument:
    term: AtomTerm
    column: str | None
    position: int


@dataclass(frozen=True)
class Atom:
    table: tuple[str, ...]
    arguments: tuple[Argument, ...]
    items: tuple[AtomTerm, AtomTerm] | None
    position: int
    omits_session: bool = False  # p(a; b), which is for tables without session columns


@dataclass(frozen=True)
class Comparison:
    left: AtomTerm
    operator: str
    right: AtomTerm

    @property
    def variables(self) -> list[str]:
        return [term.name for term in (self.left, self.right) if isinstance(term, Variable)]


@dataclass
class Body:
    atoms: list[Atom] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)


@dataclass
class ItemSet:
    """`x: body`, as the argument of first or last."""

    variable: Variable
    body: Body


@dataclass
class Rule:
    name: str
    head: list[Variable]
    position: int
    body: Body = field(default_factory=Body)
    conditions: list[tuple[Event, int]] = field(default_factory=list)  # each with its position
    rank_arguments: dict[Label, AtomTerm | ItemSet] = field(
        default_factory=dict
    )  # what their labels stand for


@dataclass
class Query:
    source: str
    rules: list[Rule]
    tables: dict[tuple[str, ...], int]  # each name, and where it is first used
    parameters: dict[int, int]  # likewise for each $n
    has_inlined_parameters: bool  # the tree holds the values of those that stand for ranks
    maybe_unquoted: list[Variable] = field(default_factory=list)  # capitalised, and used once in their rule
