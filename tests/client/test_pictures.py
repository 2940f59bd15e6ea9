from xml.etree import ElementTree

import matplotlib.image
import psycopg
import pytest

from tests.support import pgpref, value

NAMES = ["$a_1$ & <b>", "Тезу 東京", "5%s"]
MODEL = f"pref.mallows(ARRAY{NAMES}, 0.3)"
QUERIES = {
    "ranks": f"SELECT * FROM pref.positions({MODEL}) ORDER BY item DESC",
    "pairwise": f"SELECT * FROM pref.pairwise({MODEL}) ORDER BY better DESC",
    "intervals": f"""
        SELECT * FROM pref.rank_summary(
            ARRAY{NAMES}, ARRAY(SELECT pref.normal(x, 1) FROM unnest('{{3,2,1}}'::int[]) x)
        ) ORDER BY id DESC""",
}


@pytest.mark.parametrize(
    ("arguments", "bars"),
    [
        ("'{0,1,2,3,4,5,6,7}'", "▁▂▃▄▅▆▇█"),
        ("'[0:1]={1e-320,0}'", "█▁"),
        ("'{0,0}'", "▁▁"),
        ("'{}'", ""),
        ("NULL", None),
        ("'{0,0,2,4,7,7}', 3", "▁▄█"),
        ("'{1,1,1,1,1}', 2", "██"),
        ("'{0,1}', 80", "▁█"),
    ],
)
def test_sparkline(db, arguments, bars):
    assert value(db, f"SELECT pref.sparkline({arguments})") == bars


def test_sparkline_refuses_what_it_cannot_draw(db):
    for arguments in ["'{-1}'", "'{NaN}'", "'{Infinity}'", "'{1,NULL}'", "'{{1},{2}}'", "'{1}', 0"]:
        with pytest.raises(psycopg.errors.InvalidParameterValue):
            db.execute(f"SELECT pref.sparkline({arguments})")


@pytest.mark.parametrize("kind", QUERIES)
def test_names_stay_text_and_run_from_best_to_worst(server, db, tmp_path, kind):
    done = pgpref(server, db, "plot", kind, QUERIES[kind], "-o", tmp_path / "out.svg")
    assert (done.returncode, done.stderr) == (0, "")
    texts = [element.text for element in ElementTree.parse(tmp_path / "out.svg").findall(".//{*}text")]
    assert [text for text in texts if text in NAMES][-3:] == NAMES


def drawn_names(server, db, tmp_path, kind, query, names):
    """Those of `names` that the picture shows, from top to bottom."""
    done = pgpref(server, db, "plot", kind, query, "-o", tmp_path / "out.svg")
    assert (done.returncode, done.stderr) == (0, "")
    texts = [
        text for text in ElementTree.parse(tmp_path / "out.svg").findall(".//{*}text") if text.text in names
    ]
    return [text.text for text in sorted(texts, key=lambda text: float(text.get("y")))]


@pytest.mark.parametrize(
    ("kind", "function"), [("ranks", "rank_distribution"), ("intervals", "rank_summary")]
)
def test_each_group_has_a_panel_of_its_own(server, db, tmp_path, kind, function):
    query = f"""SELECT * FROM pref.{function}($$
        SELECT id, pref.normal(mean, 1), league
        FROM (VALUES ('a', 1, 'east'), ('b', 2, 'east'), ('c', 0, 'west'), ('a', 5, 'west'))
            v (id, mean, league)
    $$)"""
    expected = ["east", "b", "a", "west", "a", "c"]
    assert drawn_names(server, db, tmp_path, kind, query, expected) == expected


def test_cutting_ranks_off_does_not_promote_a_long_shot(server, db, tmp_path):
    query = """SELECT * FROM pref.rank_distribution($$
        SELECT id, pref.normal(mean, sd)
        FROM (VALUES ('wild', 0, 10), ('a', 5, 0.1), ('b', 4, 0.1), ('c', 3, 0.1), ('d', -9, 0.1))
            v (id, mean, sd)
    $$, max_rank => 3)"""
    expected = ["a", "b", "c", "wild"]
    assert drawn_names(server, db, tmp_path, "ranks", query, expected) == expected


def test_rounds_run_from_the_winner_to_the_first_who_is_out(server, db, tmp_path):
    query = f"""SELECT * FROM pref.tally($q$
        SELECT pref.ballot(r, 'last'), n AS voters FROM (VALUES (ARRAY['z'], 8), (ARRAY{NAMES[:1]}, 5),
            (ARRAY['y', '{NAMES[0]}'], 4), (ARRAY['x'], 1)) v (r, n)
    $q$, 'instant-runoff')"""
    names = [NAMES[0], "z", "y", "x", "blank and exhausted"]
    assert drawn_names(server, db, tmp_path, "rounds", query, names) == names
    notes = ["9, elected in round 3", "4, out in round 2", "1, out in round 1"]
    assert drawn_names(server, db, tmp_path, "rounds", query, notes) == notes


def test_png(server, db, tmp_path):
    pgpref(server, db, "plot", "ranks", QUERIES["ranks"], "-o", tmp_path / "out.png")
    red, _, blue, _ = matplotlib.image.imread(tmp_path / "out.png").T
    assert (blue - red > 0.2).mean() > 0.05


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 1 AS one", "needs a name and then rank, probability"),
        ("SELECT 'a', 1 AS rank, 1 AS probability WHERE false", "no rows"),
        ("SELECT 'a', 1 AS rank, 1 AS probability FROM generate_series(1, 2)", '"a" come 2 times'),
        ("SELECT 'a', 0 AS rank, 1 AS probability", "column rank holds 0"),
        ("SELECT 'a', 1 AS rank, NULL AS probability", "column probability holds NULL"),
        ("SELECT n, 1 AS rank, 1 AS probability FROM generate_series(1, 301) n", "limit of 300"),
        ("SELECT 'a', 1 AS rank, 1 AS probability, generate_series(1, 21) AS grp", "21 groups exceed"),
        ("SELECT repeat('a', 99), 1 AS rank, 1 AS probability FROM generate_series(1, 2)", "a…a"),
        ("CREATE TABLE t ()", "read-only transaction"),
    ],
)
def test_rows_that_make_no_picture_are_refused(server, db, tmp_path, query, message):
    assert message in pgpref(server, db, "plot", "ranks", query, "-o", tmp_path / "out.png").stderr
    assert not (tmp_path / "out.png").exists()


def test_what_the_server_says_is_shown_once(server, db, tmp_path):
    scores = "SELECT n, pref.normal(nullif(n, 1), {}) FROM generate_series(1, 3) n"
    query = f"SELECT * FROM pref.rank_summary('{scores}')"
    skipped, refused = (
        pgpref(server, db, "plot", "intervals", query.format(sd), "-o", tmp_path / "out.svg")
        for sd in (1, -1)
    )
    assert "skipped 1 row" in skipped.stderr
    assert refused.stderr.startswith("pgpref: ")
    assert "pgpref: pgpref" not in refused.stderr


def test_panels_share_their_order_and_their_axis(server, db, tmp_path):
    query = """SELECT name, rating, rating - 1 AS low, rating + 1 AS high, grp
        FROM (VALUES ('a', 30, 'one'), ('b', 20, 'one'), ('c', 10, 'one'), ('b', 3, 'two'), ('c', 2, 'two'),
            ('a', 1, 'two')) v (name, rating, grp)"""
    assert drawn_names(server, db, tmp_path, "ratings", query, [*"abc", "30"]) == [*"bac", "30"] * 2


def test_chances_claim_no_certainty_and_need_no_shares(server, db, tmp_path):
    query = "SELECT * FROM pref.win_chances($$SELECT pref.{}, 500 AS voters$$, 'schulze')"
    texts = ["a", ">99%", "<1%", "share of first preferences (95% interval)"]
    ranked = query.format("ballot('{a,b}', 'last')")
    assert sorted(drawn_names(server, db, tmp_path, "chances", ranked, texts)) == sorted(texts)
    compared = query.format("pairs('{a,a}', '{b,c}')")
    assert set(drawn_names(server, db, tmp_path, "chances", compared, texts)) == set(texts[:3])


def test_rank_sets_are_drawn_as_estimates(server, db, tmp_path):
    query = """SELECT s.* FROM pref.rank_sets(
        (SELECT pref.model_agg('n' || n, pref.normal(n, 1)) FROM generate_series(1, 3) AS n)) AS s"""
    names = ["n3", "n2", "n1"]
    assert drawn_names(server, db, tmp_path, "intervals", query, names) == names
    assert "estimated rank" in (tmp_path / "out.svg").read_text("utf-8")
    refused = pgpref(
        server, db, "plot", "intervals", query.replace("s.*", "item, rank_low, rank_high"), "-ox.svg"
    )
    assert "needs expected_rank or rank" in refused.stderr


def test_a_retired_item_is_drawn_last_whatever_its_rating(server, db, tmp_path):
    query = """SELECT name, rating, rating - 1 AS low, rating + 1 AS high, rank_low, rank_high
        FROM (VALUES ('old', 2, 3, 3), ('good', 1, 1, 2), ('poor', 0, 1, 2))
        AS v (name, rating, rank_low, rank_high)"""
    names = ["good", "poor", "old"]
    assert drawn_names(server, db, tmp_path, "ratings", query, names) == names


def test_a_history_shows_those_who_end_highest_and_counts_the_rest(server, db, tmp_path):
    query = """SELECT 'team ' || n, make_timestamptz(year, 1, 1, 0, 0, 0) AS at,
            n * (year - 2000) / 100.0 AS rating, 0.5 AS se
        FROM generate_series(1, {}) AS n, generate_series(1990, 2025) AS year ORDER BY year DESC"""
    names = [f"team {n}" for n in range(400, 0, -1)]
    note = "These 5 lead at the end, and 396 others are left out. To choose, select up to 8 items."
    with_retired = f"({query.format(400)}) UNION ALL SELECT 'retired', '1991-01-01', 999, 1"
    drawn = drawn_names(server, db, tmp_path, "history", with_retired, [*names, "retired", note])
    assert drawn == [*names[:5], note]
    assert drawn_names(server, db, tmp_path, "history", query.format(8), names) == names[-8:]
    years = "SELECT 'a', 1990 AS at, 0 AS rating"
    assert "expected a date" in pgpref(server, db, "plot", "history", years, "-o", tmp_path / "x.png").stderr
