"""Rules that every object of the extension must keep, and the reference page made from their comments."""

from tests.support import ROOT

MEMBERS = """
    SELECT classid, objid FROM pg_depend
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pgpref')"""
PUBLIC = "left(obj_description(oid), 9) <> 'Internal:'"

INTRODUCTION = """\
# Reference

Everything is in schema `pref`. This page is made from the comments in the catalog, which `\\df+ pref.*` and
`\\dT+ pref.*` show too. Names that start with an underscore are internal: do not call them. Those that pgpref
writes into views and upgraded objects are kept in later releases.
"""


def names(db, query):
    return [name for (name,) in db.execute(query)]


def functions_where(db, condition):
    return names(
        db,
        f"SELECT proname FROM pg_proc WHERE pronamespace = 'pref'::regnamespace AND {condition}",
    )


def test_every_object_has_a_comment(db):
    # Array types and the row types of tables come unasked.
    query = f"""
        SELECT pg_describe_object(classid, objid, 0) FROM ({MEMBERS}) AS members
        WHERE obj_description(objid, classid::regclass::name) IS NULL
          AND objid NOT IN (SELECT typarray FROM pg_type)
          AND objid NOT IN (SELECT reltype FROM pg_class WHERE relkind <> 'c')"""
    assert names(db, query) == []


def test_private_names_are_marked_internal(db):
    assert functions_where(db, f"starts_with(proname, '_') AND {PUBLIC}") == []


def test_immutable_functions_can_run_in_parallel(db):
    assert functions_where(db, "provolatile = 'i' AND proparallel <> 's'") == []


def test_a_definer_function_fixes_its_search_path(db):
    fixed = "'search_path=pg_catalog, pg_temp' = ANY (coalesce(proconfig, '{}'))"
    assert functions_where(db, f"prosecdef AND NOT {fixed}") == []


def test_the_extension_leaves_nothing_when_dropped(db):
    db.execute("DROP EXTENSION pgpref")
    assert names(db, "SELECT nspname FROM pg_namespace WHERE nspname = 'pref'") == []
    db.execute("CREATE EXTENSION pgpref")


def table(title, heads, rows):
    lines = [heads, ["---"] * len(heads), *([cell.replace("|", "\\|") for cell in row] for row in rows)]
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def reference(db):
    db.execute("SET search_path = pref")
    types = db.execute(f"""
        SELECT format('`%s`', typname), obj_description(oid) FROM pg_type
        WHERE typnamespace = 'pref'::regnamespace AND {PUBLIC}
        UNION ALL SELECT format('`%s`', relname), obj_description(oid) FROM pg_class
        WHERE relnamespace = 'pref'::regnamespace AND {PUBLIC} ORDER BY 1""").fetchall()
    page = INTRODUCTION + table("Types and tables", ["Name", "Meaning"], types)
    for title, kinds in [("Functions", "'f', 'p'"), ("Aggregates", "'a'")]:
        rows = db.execute(f"""
            SELECT {short("format('`%s(%s)`', proname, pg_get_function_arguments(oid))")},
                   {short("format('`%s`', pg_get_function_result(oid))")}, obj_description(oid)
            FROM pg_proc WHERE pronamespace = 'pref'::regnamespace AND prokind IN ({kinds}) AND {PUBLIC}
            ORDER BY proname, oid""").fetchall()
        page += table(title, ["Call", "Returns", "Meaning"], rows)
    return page


def short(signature):
    """SQL for a signature as people write it: no casts on defaults, and the short names of types."""
    signature = rf"regexp_replace({signature}, '::[\w \[\]]+', '', 'g')"
    return f"replace(replace({signature}, 'double precision', 'float8'), 'integer', 'int')"


def test_the_reference_page_matches_the_catalog(db, rewrite_docs):
    page = ROOT / "docs/reference.md"
    if rewrite_docs:
        page.write_text(reference(db), "utf-8")
    assert page.read_text("utf-8") == reference(db), "run make docs"
