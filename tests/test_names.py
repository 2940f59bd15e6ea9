"""One word has one meaning."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pgpref

PACKAGE = Path(pgpref.__file__).parent


def types_in_source(path):
    """Each class and alias, with what tells it apart. An alias may be repeated as it is."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    yield from [
        (node.name, f"{path}:{node.lineno}") for node in ast.walk(tree) if isinstance(node, ast.ClassDef)
    ]
    for node in filter(lambda node: isinstance(node, ast.Assign), tree.body):
        name, meaning = ast.unparse(node.targets[0]), ast.unparse(node.value)
        if re.fullmatch(r"_?[A-Z][a-z]\w*", name) and not meaning.startswith("TypeVar"):
            yield name, meaning


def types_in_declarations(path):
    for match in re.finditer(
        r"^c\w+ (?:struct|enum) (\w+):|^ctypedef .* (\w+)$", path.read_text(), re.MULTILINE
    ):
        yield match[1] or match[2], str(path)


def test_no_name_stands_for_two_types():
    meanings = defaultdict(set)
    for pattern, types_in in ("*.py", types_in_source), ("*.pxd", types_in_declarations):
        for path in PACKAGE.rglob(pattern):
            for name, meaning in types_in(path):
                meanings[name.lstrip("_")].add(meaning)
    assert {"PrefError", "Items", "Vertex"} <= meanings.keys()
    assert {name: own for name, own in meanings.items() if len(own) > 1} == {}


def test_each_sql_file_calls_the_module_of_its_name():
    called = {
        (path.stem.partition("_")[2], module)
        for path in (PACKAGE / "client/sql").glob("*.sql")
        for module in re.findall(r"\$python\$ (\w+)\.", path.read_text(encoding="utf-8"))
    }
    modules = {path.stem for path in (PACKAGE / "server/functions").glob("[a-z]*.py")}
    assert called == {(module, module) for module in modules}
