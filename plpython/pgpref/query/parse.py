"""The parser of the query language."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from pgpref import limits
from pgpref.errors import BadSyntax, BadValue, PastLimit
from pgpref.events.language import (
    OPERATORS,
    Event,
    Junction,
    Label,
    Not,
    RankComparison,
    at_rank_function,
    junction_of,
    read_comparison,
)
from pgpref.query.tree import (
    Argument,
    Atom,
    AtomTerm,
    Body,
    Comparison,
    Constant,
    ItemSet,
    Query,
    Rule,
    Variable,
)
from pgpref.syntax import Token, Tokens

MAX_RULES = 100
MAX_ATOMS = 100
MAX_HEAD = 50
MAX_TERMS = 2000
MAX_NAME_BYTES = 63

_NAMES = ("name", "quoted_name")
_TYPE_NAME = re.compile(r"[a-z_][a-z0-9_]*")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|--.*""")
_SQL_WORD = re.compile(
    r"^\W*(?:with|table|values)\b|\b(?:select|in|i?like|between)\b(?!\s*[:,;)])"
    r"|\b(?!(?:first|last|not|and|or)\b)\w+\([^();]*\)\s*[<>=!]",
    re.IGNORECASE,
)
_PLAIN_SQL_HINT = (
    "This is the rule language, which has no SELECT, IN, LIKE or functions. "
    "For all of SQL, ask with events: "
    "SELECT pref.prob(model, (SELECT pref.any_of(pref.above(a.item, b.item)) FROM ...)) FROM sessions."
)
_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


def parse_query(source: str, values: Sequence[object] | None = None) -> Query:
    """`values` are read only for parameters that stand for ranks, as in `first('a') <= $1`."""
    try:
        return _Parser(source, values).query()
    except BadSyntax as error:
        if _SQL_WORD.search(_QUOTED.sub("''", source)):
            error.hint = _PLAIN_SQL_HINT
        raise


class _Parser(Tokens):
    def __init__(self, source: str, values: Sequence[object] | None) -> None:
        super().__init__(source)
        self._values = values
        self._query = Query(source, [], {}, {}, has_inlined_parameters=False)
        self._reading_ranks = False
        self._size_is_variable = False
        self._atom_count = self._term_count = 0
        self._variables: list[Variable] = []

    def peek(self, ahead: int = 0) -> Token:
        token = super().peek(ahead)
        if token.kind != "parameter" or not self._reading_ranks or ahead:
            return token
        number = self._parameter_number(token)
        value = self._values[number - 1] if self._values and number <= len(self._values) else None
        if type(value) is not int or value < 0:
            raise self.error(f"{token.text} is a rank, so it needs a whole number", token, kind=BadValue)
        self._query.has_inlined_parameters = True
        return Token("number", str(value), token.position)

    def query(self) -> Query:
        rules = self._query.rules
        while not rules or self.peek().kind != "end":
            start = self.peek()
            rules.append(self._rule())
            limits.require_at_most(len(rules), MAX_RULES, "rules")
            if (rules[-1].name, len(rules[-1].head)) != (rules[0].name, len(rules[0].head)):
                raise self.error("the rules of a union need the same name and number of variables", start)
        return self._query

    def _rule(self) -> Rule:
        if self.peek().kind != "name" or not self.at("(", ahead=1):
            raise self.expected("the head of a rule", "A query looks like Q(v) :- polls(v, _; 'a'; 'b').")
        start = self.take()
        self._variables = []
        rule = Rule(start.text.lower(), self._head(), start.position)
        self.expect(":-")
        self._atom_count = self._term_count = 0
        self._size_is_variable = self._binds_size()
        while not self._atom_count or self.accept(","):
            self._count_atom()
            if self._at_condition():
                position = self.peek().position
                rule.conditions.append((self._condition(rule), position))
            else:
                self._atom_or_comparison(rule.body)
        if self.peek().kind != "end" and not self.accept("."):
            raise self._expected_separator('"," or "."')
        self._query.maybe_unquoted += [
            variable
            for variable, uses in Counter(self._variables).items()
            if uses == 1 and variable.name[0].isupper()
        ]
        return rule

    def _expected_separator(self, what: str) -> Exception:
        hint = 'Commas join atoms. For "or", write one rule for each case and end each with a period.'
        return self.expected(what, hint if self.at("and", "or", ";") else None)

    def _count_atom(self) -> None:
        limits.checkpoint()
        self._atom_count += 1
        if self._atom_count > MAX_ATOMS:
            raise self.error(f"a rule exceeds the limit of {MAX_ATOMS} atoms", kind=PastLimit)

    def _head(self) -> list[Variable]:
        self.expect("(")
        head: list[Variable] = []
        while not self.at(")") and (not head or self.accept(",")):
            token, term = self.peek(), self._term()
            if not isinstance(term, Variable) or term.is_blank:
                raise self.error("the head holds only named variables", token)
            if term in head:
                raise self.error(f'variable "{term.name}" is in the head twice', token)
            head.append(term)
            limits.require_at_most(len(head), MAX_HEAD, "head variables")
        self.expect(")")
        return head

    def _binds_size(self) -> bool:
        """Whether the rest of this rule has `size` as a term of an atom, which hides the keyword."""
        ahead = 1
        while self.peek(ahead).kind != "end" and not self.at(":-", ahead=ahead):
            limits.checkpoint()
            if (
                self.at("size", ahead=ahead)
                and self.at("(", ",", ";", ":", ahead=ahead - 1)
                and self.at(")", ",", ";", ahead=ahead + 1)
            ):
                return True
            ahead += 1
        return False

    def _at_condition(self) -> bool:
        if self.at("not", "("):
            return True
        ahead = 0
        while self.peek(ahead).kind in ("number", "parameter") or self.at("+", "-", *OPERATORS, ahead=ahead):
            ahead += 1
        if self.at("(", ahead=ahead + 1):
            return self.at("first", "last", ahead=ahead)
        return self.at("size", ahead=ahead) and not self._size_is_variable and not self.at(".", ahead=1)

    def _condition(self, rule: Rule) -> Event:
        return self._junction("or", lambda: self._junction("and", lambda: self._negation(rule)))

    def _junction(self, word: str, read: Callable[[], Event]) -> Event:
        parts = [read()]
        while self.accept(word):
            parts.append(read())
        return junction_of("or" if word == "or" else "and", parts)

    def _negation(self, rule: Rule) -> Event:
        self.descend()
        event: Event
        if self.accept("not"):
            event = Not(self._negation(rule))
        elif self.accept("("):
            event = self._junction("or", lambda: self._junction("and", lambda: self._listed(rule)))
            self.expect(")")
        elif self.peek().kind in _NAMES and not (at_rank_function(self) or self.at("size")):
            hint = "not, and, or apply to comparisons of ranks, such as first('a') < first('b')."
            raise self.expected("first(...), last(...), size or an integer", hint)
        else:
            self._reading_ranks = True
            start = self.peek()
            event = read_comparison(self, lambda _: self._rank_argument(rule))
            for link in event.parts if isinstance(event, Junction) else [event]:
                if isinstance(link, RankComparison) and link.left.base == link.right.base == "zero":
                    raise self._two_constants(start)
            self._reading_ranks = False
        self.ascend()
        return event

    def _listed(self, rule: Rule) -> Event:
        """Within parentheses, commas bind tighter than not, as they do in events."""
        if not self.accept("not"):
            return self._junction(",", lambda: self._negation(rule))
        self.descend()
        event = Not(self._listed(rule))
        self.ascend()
        return event

    def _rank_argument(self, rule: Rule) -> Label:
        self._reading_ranks = False
        self._count_atom()
        token, term = self.peek(), self._term()
        label = Label(f"the argument at {token.position}")
        if isinstance(term, Variable) and self.accept(":"):
            body = Body()
            self._atom_or_comparison(body)
            while self.accept(","):
                self._count_atom()
                self._atom_or_comparison(body)
            rule.rank_arguments[label] = ItemSet(term, body)
        elif self.at("("):
            hint = f"Say which column holds the items, as in first(x: {token.text}(x, ...))."
            raise self.error("expected an item, a variable or a set of items", token, hint=hint)
        else:
            rule.rank_arguments[label] = term
        self._reading_ranks = True
        return label

    def _atom_or_comparison(self, body: Body) -> None:
        if self.peek().kind in _NAMES and self.at("(", ".", ahead=1):
            body.atoms.append(self._atom())
            return
        if self.peek().kind == "end" or (self.peek().kind == "symbol" and not self.at("-", "+")):
            raise self.expected("an atom or a comparison")
        start, left = self.peek(), self._compared_term()
        if not self.at(*OPERATORS):
            raise self.expected('"(" or a comparison operator')
        while self.at(*OPERATORS):
            self._count_atom()
            operator = self.take().text.replace("!=", "<>")
            right = self._compared_term()
            if isinstance(left, Constant) and isinstance(right, Constant):
                raise self._two_constants(start)
            body.comparisons.append(Comparison(left, operator, right))
            left = right

    def _two_constants(self, token: Token) -> Exception:
        hint = "For a above b, write table(session; 'a'; 'b'), or first('a') < first('b')."
        return self.error("both sides of this comparison are constants", token, hint=hint)

    def _compared_term(self) -> AtomTerm:
        token, term = self.peek(), self._term()
        if isinstance(term, Variable) and term.is_blank:
            raise self.error("_ cannot be compared", token, hint="Give the variable a name.")
        if self.at("(") and token.text.lower() in ("first", "last"):
            raise self.error("a rank is compared with other ranks, size and integers", token)
        return term

    def _atom(self) -> Atom:
        position = self.peek().position
        table = [self._name()]
        if self.accept("."):
            table.append(self._name())
        self._query.tables.setdefault(tuple(table), position)
        self.expect("(")
        arguments: list[Argument] = []
        if not self.at(")", ";"):
            arguments.append(self._argument())
            while self.accept(","):
                arguments.append(self._argument())
        items: list[AtomTerm] = []
        while len(items) < 2 and self.accept(";"):
            items.append(self._term())
        if omits_session := len(items) == 1:
            if len(arguments) != 1 or arguments[0].column:
                raise self.expected('";"', "A preference atom is table(session; better; worse).")
            items.insert(0, arguments.pop().term)
        if not self.accept(")"):
            raise self.expected('")"' if items else '",", ";" or ")"')
        pair = (items[0], items[1]) if items else None
        return Atom(tuple(table), tuple(arguments), pair, position, omits_session)

    def _argument(self) -> Argument:
        position, column = self.peek().position, None
        if self.peek().kind in _NAMES and self.at(":", ":-", ahead=1):
            column = self._name()
            if self.take().text == ":-":  # age:-1
                return Argument(self._number("-", position), column, position)
        return Argument(self._term(), column, position)

    def _name(self) -> str:
        """An identifier, folded and truncated as SQL does it."""
        if self.peek().kind not in _NAMES:
            raise self.expected("a name")
        token = self.take()
        name = token.text.translate(_ASCII_LOWER) if token.kind == "name" else token.text
        return name.encode()[:MAX_NAME_BYTES].decode(errors="ignore")

    def _term(self) -> AtomTerm:
        token = self.peek()
        self._term_count += token.text != "_"
        limits.require_at_most(self._term_count, MAX_TERMS, "terms in one rule")
        if token.kind == "name" and self.peek(1).kind == "string":  # date '2016-10-05'
            cast = self._type_name()
            return Constant("string", self.take().text, cast, token.position)
        if token.kind == "name" and not self.at("true", "false", "null"):
            if len(token.text.encode()) > MAX_NAME_BYTES:
                raise self.error(f"a variable's name exceeds {MAX_NAME_BYTES} bytes", kind=PastLimit)
            self._variables.append(Variable(self.take().text, token.position))
            return self._variables[-1]
        constant = self._constant()
        return replace(constant, cast=self._type_name()) if self.accept("::") else constant

    def _constant(self) -> Constant:
        token = self.peek()
        if token.kind == "number" or self.at("-", "+"):
            return self._number("" if token.kind == "number" else self.take().text, token.position)
        if token.kind == "parameter":
            number = self._parameter_number(self.take())
            self._query.parameters.setdefault(number, token.position)
            return Constant("parameter", str(number), position=token.position)
        if token.kind == "string":
            return Constant("string", self.take().text, position=token.position)
        if token.kind == "name":
            word = self.take().text.lower()
            return Constant("null" if word == "null" else "boolean", word, position=token.position)
        hint = "Text goes in single quotes." if token.kind == "quoted_name" else None
        raise self.expected("a variable or a constant", hint)

    def _number(self, sign: str, position: int) -> Constant:
        if self.peek().kind != "number":
            raise self.expected("a number")
        return Constant("number", sign.strip("+") + self.take().text, position=position)

    def _parameter_number(self, token: Token) -> int:
        if len(token.text) > 6 or not int(token.text[1:]):
            raise self.error(f"there is no parameter {token.text}", token)
        return int(token.text[1:])

    def _type_name(self) -> str:
        name = self.peek().text.translate(_ASCII_LOWER)
        if self.peek().kind != "name" or not _TYPE_NAME.fullmatch(name) or name in ("e", "like", "ilike"):
            raise self.expected("the name of a type")
        self.take()
        return name
