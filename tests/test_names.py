"""One word has one meaning."""

import ast
from collections import defaultdict
from pathlib import Path

import pgpref


def test_no_class_name_is_defined_twice():
    package, homes = Path(pgpref.__file__).parent, defaultdict(list)
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(str(path.relative_to(package)))
    assert homes["PrefError"] == ["errors.py"]
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
