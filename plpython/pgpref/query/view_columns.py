"""Trace the columns of a view to those of the relations that it reads.

The view comes as the text of its parse tree, from pg_rewrite. Only fields that PostgreSQL 14 to 18 share are
read, and any node that is not known here is taken to compute its value from all that is inside it.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from pgpref import limits

ParseNode = dict[str, Any]
Scopes = tuple[ParseNode, ...]  # the queries around an expression, innermost last

_TOKEN = re.compile(r"[(){}]|(?:\\.|[^ \n\t(){}\\])+", re.DOTALL)
_RELATION, _SUBQUERY, _JOIN, _FUNCTION, _WITH = "0", "1", "2", "3", "6"  # RTEKind
_FIRST_USER_OID = 16384
_CASTS = ("1", "2")  # CoercionForm
_WRAPPERS = ("RELABELTYPE", "COERCETODOMAIN", "COERCEVIAIO")


class Change(IntEnum):
    """What happens to a value on its way to the view's column."""

    NONE = 0
    CAST = 1
    COMPUTED = 2
    AGGREGATED = 3


class ColumnOrigin(NamedTuple):
    scan: int  # tells two readings of one relation apart, as in a self-join
    relation: int  # 0 for the rows of a function that may read anything
    column: int  # 0 for the whole row
    with_children: bool
    change: Change = Change.NONE
    type: int = 0  # of the value that such a function gives

    @property
    def is_copy(self) -> bool:
        return self.change <= Change.CAST


Origins = frozenset[ColumnOrigin]


class ViewColumns:
    """`row_type_of` gives the relation whose rows have a type, or 0."""

    def __init__(self, definition: str, row_type_of: Callable[[int], int]) -> None:
        [self._query] = _parse(definition)
        self._row_type_of = row_type_of
        self._known: dict[tuple[int, int], Origins] = {}

    def origins(self, column: int) -> Origins:
        return self._of_output((self._query,), column)

    def _of_output(self, scopes: Scopes, column: int) -> Origins:
        query = scopes[-1]
        if (key := (id(query), column)) not in self._known:
            limits.checkpoint()
            self._known[key] = frozenset()  # a recursive WITH adds nothing by reading itself
            if operation := query["setOperations"]:
                branches = (self._of_range(scopes, number, column) for number in _branches(operation))
                parts = [_changed(branch, Change.CAST) for branch in branches]  # to their common type
            else:
                targets = [each for each in query["targetList"] or () if each["resjunk"] == "false"]
                parts = [self._of(scopes, each["expr"]) for each in _pick(targets, column)]
            self._known[key] = frozenset().union(*parts)
        return self._known[key]

    def _of_range(self, scopes: Scopes, number: int, column: int) -> Origins:
        entry = scopes[-1]["rtable"][number - 1]
        kind = entry["rtekind"]
        if kind == _RELATION:
            return frozenset([ColumnOrigin(id(entry), int(entry["relid"]), column, entry["inh"] == "true")])
        if kind == _SUBQUERY:
            return self._of_output((*scopes, entry["subquery"]), column)
        if kind == _WITH:
            outer = scopes[: len(scopes) - int(entry["ctelevelsup"])]
            [query] = [
                each["ctequery"] for each in outer[-1]["cteList"] if each["ctename"] == entry["ctename"]
            ]
            found = self._of_output((*outer, query), column)
            return frozenset(origin._replace(scan=hash((id(entry), origin.scan))) for origin in found)
        if kind == _JOIN or entry.get("groupexprs"):
            expressions = _pick(entry.get("joinaliasvars") or entry["groupexprs"], column)
            return frozenset().union(*(self._of(scopes, each) for each in expressions))
        if kind == _FUNCTION:
            calls = [each["funcexpr"] for each in entry["functions"]]
            arguments = self._of(scopes, [call.get("args") if _may_read(call) else call for call in calls])
            if not any(map(_may_read, calls)):
                return arguments
            relation = self._row_type_of(int(calls[0]["funcresulttype"])) if len(calls) == 1 else 0
            return arguments | {ColumnOrigin(id(entry), relation, column, True)}
        return self._of(scopes, entry)

    def _of(self, scopes: Scopes, node: Any) -> Origins:
        match node:
            case {"kind": "VAR"}:
                outer = scopes[: len(scopes) - int(node["varlevelsup"])]
                found = self._of_range(outer, int(node["varno"]), int(node["varattno"]))
                return _typed(found, node["vartype"])
            case {"kind": "QUERY"}:
                return self._of_output((*scopes, node), 0)
            case {"kind": kind, "arg": argument} if kind in _WRAPPERS:
                return _changed(self._of(scopes, argument), Change.CAST)
            case {"kind": "FUNCEXPR", "funcformat": form, "args": [argument, *_]} if form in _CASTS:
                return _changed(self._of(scopes, argument), Change.CAST)
            case {"kind": "FUNCEXPR"} if _may_read(node):
                rows = ColumnOrigin(id(node), 0, 0, True, type=int(node["funcresulttype"]))
                return self._of(scopes, node["args"]) | {rows}
            case {"kind": "FIELDSELECT"}:
                return _changed(_typed(self._of(scopes, node["arg"]), node["resulttype"]), Change.COMPUTED)
            case {"kind": "AGGREF" | "WINDOWFUNC"}:
                return _changed(self._of(scopes, node["args"]), Change.AGGREGATED)
            case dict() | list():
                parts = node.values() if isinstance(node, dict) else node
                return _changed((each for part in parts for each in self._of(scopes, part)), Change.COMPUTED)
        return frozenset()


def _may_read(call: ParseNode) -> bool:
    return call.get("funcretset") == "true" and int(call["funcid"]) >= _FIRST_USER_OID


def _changed(origins: Iterable[ColumnOrigin], change: Change) -> Origins:
    return frozenset(each._replace(change=max(change, each.change)) for each in origins)


def _typed(origins: Origins, type_oid: str) -> Origins:
    return frozenset(
        each if each.relation or each.change else each._replace(type=int(type_oid)) for each in origins
    )


def _pick(values: list[Any], column: int) -> list[Any]:
    return values[column - 1 : column] if column else values


def _branches(operation: ParseNode) -> Iterator[int]:
    pending = [operation]
    while pending:
        node = pending.pop()
        if "rtindex" in node:
            yield int(node["rtindex"])
        else:
            # The rows of INTERSECT and EXCEPT are those of their left side.
            pending += [node["larg"], node["rarg"]] if node["op"] == "1" else [node["larg"]]


def _parse(text: str) -> Any:
    """A node is `{KIND :field value ...}`, a list is in parentheses, and `<>` is nothing."""
    stack: list[list[Any]] = [[]]
    for token in _TOKEN.findall(text):
        if token in ("(", "{"):
            stack.append([])
        elif token in (")", "}"):
            items = stack.pop()
            stack[-1].append(_node(items) if token == "}" else items)
        else:
            stack[-1].append(None if token == "<>" else token)
    return stack[0][0]


def _node(items: list[Any]) -> ParseNode:
    node, field = {}, None
    for item in items[1:]:
        # A field has at least one value, which may itself start with a colon.
        if field:
            node[field], field = item, None
        elif isinstance(item, str) and item.startswith(":"):
            field = item[1:]
    return node | {"kind": items[0]}
