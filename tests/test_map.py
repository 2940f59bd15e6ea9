"""The map in docs/internals.md matches the tree, and its order is that of the imports."""

import re
import tomllib

from tests.support import ROOT

PACKAGE = ROOT / "plpython/pgpref"


def rows_of_the_map():
    section = (ROOT / "docs/internals.md").read_text("utf-8").split("| `plpython/pgpref/` |")[1]
    rows = section.split("\n\n")[0].splitlines()[2:]
    return [re.findall("`(.+?)`", row.split("|")[1]) for row in rows]


def test_it_names_every_folder_and_each_module_that_has_a_layer_of_its_own():
    folders = {f"{path.parent.relative_to(PACKAGE)}/" for path in PACKAGE.glob("*/**/__init__.py")}
    modules = {
        str(path.relative_to(PACKAGE)) for own in ("", "inference") for path in (PACKAGE / own).glob("*.py")
    }
    named = {name for row in rows_of_the_map() for name in row if not name.endswith(".pxd")}
    holders = {"inference/", "inference/engines/", "server/"}
    assert named == (folders | modules) - holders - {"__init__.py", "inference/__init__.py"}


def test_imports_point_up_it():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"][
        "contracts"
    ]
    paths = [[re.split(r"/|\.", f"pgpref/{name}") for name in row] for row in rows_of_the_map()]
    for contract in filter(lambda contract: contract["type"] == "layers", contracts):
        container = contract["containers"][0].split(".")
        height = {name: n for n, layer in enumerate(contract["layers"][::-1]) for name in layer.split(" | ")}
        inside = [
            [path[len(container)] for path in row if path[: len(container)] == container] for row in paths
        ]
        heights = [n for row in inside for n in sorted(height[name] for name in row if name in height)]
        assert heights == sorted(heights), contract["name"]
