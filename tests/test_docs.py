"""Run the ```sql blocks of each page in one psql session, and compare the ```text blocks that follow them.

A block may fail only where its ```text block shows the ERROR. `make docs` rewrites the ```text blocks.
"""

import re
from importlib.resources import files

import pytest

from tests.support import ROOT, psql

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*.md"))]
LINES = r"(?:(?!```).*\n)*"
BLOCK = re.compile(rf"^```sql\n(?P<sql>{LINES})```\n(?:\n*```text\n(?P<output>{LINES})```$)?", re.MULTILINE)
END_OF_BLOCK = "~~~ end of block ~~~"


def name(page):
    return str(page.relative_to(ROOT))


def tidy(output):
    return "".join(f"{line.rstrip()}\n" for line in output.strip("\n").splitlines())


def outputs_of(blocks, server, db, folder):
    script = "".join(f"{block['sql']}\\echo {END_OF_BLOCK}\n" for block in blocks)
    (folder / "examples").symlink_to(ROOT / "examples")
    printed = psql(server, db, "--set=SHOW_CONTEXT=never", "--set=ON_ERROR_STOP=0", input=script, cwd=folder)
    *outputs, rest = printed.split(f"{END_OF_BLOCK}\n")
    assert (len(outputs), rest) == (len(blocks), ""), "a block lacks its closing quote or semicolon"
    return [tidy(output) for output in outputs]


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name)
def test_sql_blocks_print_what_the_page_shows(page, server, db, tmp_path, rewrite_docs):
    text = page.read_text("utf-8")
    if page.parent.name != "examples":
        db.execute((files("pgpref.client") / "example.sql").read_text("utf-8"))
    blocks = list(BLOCK.finditer(text))
    results = list(zip(blocks, outputs_of(blocks, server, db, tmp_path), strict=True))
    for block, output in results:
        place = f"{name(page)}:{len(text[: block.start()].splitlines()) + 1}"
        if re.search(r"^(ERROR:|FATAL:|invalid command|\\copy:|pgpref: )", output, re.MULTILINE):
            assert "ERROR" in (block["output"] or ""), f"{place} failed:\n{output}"
        if block["output"] is not None and not rewrite_docs:
            assert output == tidy(block["output"]), f"{place} prints:\n{output}"
    if rewrite_docs:
        for block, output in reversed(results):
            if block["output"] is not None:
                text = text[: block.start("output")] + output + text[block.end("output") :]
        page.write_text(text, "utf-8")


def test_the_demo_runs_the_queries_of_the_readme():
    demo = (files("pgpref.client") / "demo.sql").read_text("utf-8")
    blocks = [block["sql"] for block in BLOCK.finditer(PAGES[0].read_text("utf-8"))]
    assert [sql in demo for sql in blocks] == [True] * 3


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], (
                path
            )
