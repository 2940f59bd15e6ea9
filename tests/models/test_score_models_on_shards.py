"""Models of scores in a table that is spread over other servers."""

import pytest

from tests.models.test_score_models import ARMS, LEAGUE, TRIAL
from tests.query.test_shards import link, shard_servers, spread  # noqa: F401


@pytest.mark.parametrize(("event", "tolerance"), [("(_; 'D'; 'C')", 0), ("(_), first('D') <= 2", 0.01)])
def test_shards_answer_as_a_local_table_does(db, shard_servers, event, tolerance):  # noqa: F811
    link(db, shard_servers)
    db.execute(f"CREATE TABLE polls (id, model) AS VALUES (1, {ARMS}), (2, {LEAGUE}), (3, {TRIAL})")
    spread(db, shard_servers, "id int, model pref.model", "id")
    sql = "SELECT probability, expected_sessions FROM pref.query(%s, tolerance => %s)"
    there, here = (
        db.execute(sql, [f"Q() :- {table}{event}", tolerance]).fetchone()
        for table in ("polls", "local_polls")
    )
    assert 0.5 < here[0] < 1
    assert there == pytest.approx(here, abs=1e-12 + 2 * tolerance)
