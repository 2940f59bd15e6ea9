import re

import pytest

from tests.support import ROOT, pgpref, value


def test_the_election_example_on_dublin_west(server, db, shared):
    file = shared / "data/preflib/00001-00000002.soi"
    pgpref(server, db, "load", file, "--table", "election", "--unranked", "last")
    page = (ROOT / "examples/election.md").read_text("utf-8")
    _, *steps, question, bounds = re.findall(r"(?ms)^```sql\n(.*?)^```", page)
    for step in steps:
        db.execute(step)
    elected = value(db, "SELECT array_agg(DISTINCT item) FROM rounds WHERE status = 'elected'")
    assert set(elected) == {"Brian Lenihan F.F.", "Joe Higgins S.P.", "Joan Burton Lab"}
    held_out = value(db, "SELECT array_agg(per_voter ORDER BY components) FROM trials")
    assert held_out == sorted(held_out)
    first_preferences = """
        SELECT sum(abs(score - votes)) / 29988
        FROM pref.expected_scores(%s, 'plurality') JOIN rounds USING (item) WHERE round = 1
    """
    assert value(db, first_preferences, ["electorate"]) < 0.25
    assert value(db, first_preferences, ["opinions"]) == pytest.approx(0, abs=1e-12)
    assert value(db, "SELECT count(*) FROM opinions") == 10_335
    at_least, at_most = db.execute(bounds).fetchone()
    assert at_least < value(db, question) < at_most
