"""Fits to public data, and the worked examples beyond their SQL blocks."""

import csv
import re
import sys

import numpy as np
import pytest

from tests.fitting.fits import estimates, fit_games
from tests.oracles import leaderboards
from tests.support import ROOT, pgpref, psql, run, value

MEANING_OF_UNRANKED = {
    "00001-00000001.soi": "last",
    "00001-00000002.soi": "last",
    "00005-00000002.toi": "last",
    "00006-00000001.toc": "last",
    "00015-00000001.soc": "last",
    "00024-00000001.soc": "last",
    "00028-00000001.soi": "last",
    "00034-00000001.soi": "unknown",
    "00046-00000001.soi": "unknown",
    "00052-00000071.soi": "unknown",
}


def load(server, db, shared, file, table):
    path, unranked = shared / "data/preflib" / file, MEANING_OF_UNRANKED[file]
    done = pgpref(server, db, "load", path, "--table", table, "--unranked", unranked)
    assert done.returncode == 0, done.stderr


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def check_fits(db, table):
    """Both models converge, and the inference engines confirm the log-likelihood that each reports."""
    for aggregate in "fit_mallows", "fit_plackett_luce":
        model = value(db, f"SELECT pref.{aggregate}(ballot, voters) FROM {table}")
        report = value(db, "SELECT pref.describe(%s::pref.model) -> 'fit'", [model])
        assert report["converged"]
        assert report["voters"] == value(db, f"SELECT sum(voters) FROM {table}")
        if report["log_likelihood"] is None:
            assert report["maximised"].startswith("a composite likelihood")
        else:
            total = value(db, f"SELECT sum(voters * pref.log_likelihood(%s, ballot)) FROM {table}", [model])
            assert report["log_likelihood"] == pytest.approx(total, rel=1e-9)


@pytest.mark.parametrize("file", MEANING_OF_UNRANKED)
def test_every_public_file_loads_and_fits(server, db, shared, file):
    load(server, db, shared, file, "votes")
    check_fits(db, "votes")


def test_the_beach_pairs_load_as_the_example_says_and_fit(server, db, shared):
    psql(server, db, input=blocks("examples/recommender.md", "psql")[0], cwd=shared / "data/pairs")
    assert value(db, "SELECT count(*) FROM history") == 60
    check_fits(db, "history")


def test_the_dots_come_out_in_their_true_order(server, db, shared):
    load(server, db, shared, "00024-00000001.soc", "dots")
    true_order = value(db, "SELECT array_agg(name ORDER BY id) FROM dots_items")
    assert value(db, "SELECT pref.items(pref.fit_mallows(ballot, voters)) FROM dots") == true_order
    assert value(db, "SELECT pref.items(pref.fit_plackett_luce(ballot, voters)) FROM dots") == true_order


def test_worths_agree_with_choix_on_dublin_west(server, db, shared):
    load(server, db, shared, "00001-00000002.soi", "dublin")
    fitted = value(db, "SELECT pref.describe(pref.fit_plackett_luce(ballot, voters)) FROM dublin")
    worths = dict(zip(fitted["items"], fitted["worths"], strict=True))
    by_id = [worths[name] for name in value(db, "SELECT array_agg(name ORDER BY id) FROM dublin_items")]
    # From choix 0.4.1: ilsr_top1, with each ballot as a run of choices among the candidates left.
    expected = [
        0.07141333,
        0.163211701,
        0.111311941,
        0.156368091,
        0.179971654,
        0.061296076,
        0.115087584,
        0.02174621,
        0.119593415,
    ]
    assert by_id == pytest.approx(expected, abs=1e-4)


def test_the_recommender_is_called_from_python(server, db):
    for step in blocks("examples/recommender.md", "sql"):
        db.execute(step)
    printed = run(server, db, sys.executable, "-c", blocks("examples/recommender.md", "python")[0])
    assert printed.startswith("Letters: ")
    assert value(db, "SELECT count(*) FROM profiles WHERE user_id = 3") == 1


def test_arena_ratings_and_errors_are_those_of_a_plain_regression(shared):
    with open(shared / "data/battles/arena_20240814.csv") as file:
        games = [
            (a, b, outcome, float(count), [])
            for a, b, *counts in list(csv.reader(file))[1:]
            for outcome, count in zip((1.0, 0.0, 0.5, 0.5), counts, strict=True)
        ]
    found = estimates(fit_games(games, prior_sd=np.inf))
    expected, covariance = leaderboards.regression(found, games)
    ratings, errors = zip(*found.values(), strict=True)
    assert ratings == pytest.approx(expected, abs=1e-8)
    assert errors == pytest.approx(covariance.diagonal() ** 0.5, rel=0.01)


def test_the_football_board_is_one_that_a_fan_would_believe(server, db, shared):
    psql(server, db, input=blocks("examples/leaderboard.md", "psql")[0], cwd=shared / "data/games")
    top = db.execute("SELECT item, p_first FROM world, pref.ratings(model) LIMIT 4").fetchall()
    assert {item for item, _ in top} == {"Argentina", "Brazil", "France", "Spain"}
    assert sum(chance for _, chance in top) > 0.8


def test_maxdiff_loads_as_the_manual_says(server, db, shared):
    psql(server, db, input=blocks("docs/surveys.md", "psql")[0], cwd=shared / "data/surveys")
    weights = value(db, "SELECT array_agg(weight) FROM issues, pref.segments(model)")
    assert weights == pytest.approx([0.655, 0.345], abs=0.03)


def test_a_driver_with_one_race_has_a_wide_interval(server, db, shared):
    load(server, db, shared, "00052-00000071.soi", "races")
    rows = db.execute("""SELECT item, se, rank_low, rank_high
        FROM pref.ratings((SELECT pref.fit_plackett_luce(ballot, voters) FROM races))""").fetchall()
    drivers = {item: rest for item, *rest in rows}
    assert (rows[0][0], rows[0][2]) == ("hamilton", 1)
    assert drivers["aitken"][0] > 2 * drivers["ocon"][0]
