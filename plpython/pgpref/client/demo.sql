\echo '-- From battles to a leaderboard with intervals.'
\set ECHO queries
SELECT item, rating::numeric(3, 2), low::numeric(3, 2), high::numeric(3, 2), rank_low, rank_high
FROM pref.fit_ratings('SELECT a, b, wins, draws, losses FROM battles'), pref.ratings(model);

\echo '-- From a poll''s ballots to chances of winning.'
SELECT item, probability::numeric(3, 2), share_low::numeric(3, 2), share_high::numeric(3, 2)
FROM pref.win_chances('SELECT ballot, voters FROM exit_poll', 'instant-runoff');

\echo '-- What share of voters prefer a male Democrat to a female one? With its 95% margin of error.'
CREATE TABLE worlds AS
SELECT r.* FROM pref.fit_ratings('TABLE responses', components => 2), pref.replicates(model, 1000) AS r;

SELECT (percentile_cont(ARRAY[0.025, 0.5, 0.975]) WITHIN GROUP (ORDER BY probability))::numeric(3, 2)[] AS share
FROM pref.query($$
  Q(world) :- worlds(world; l; r), candidates(l, 'D', 'M', _), candidates(r, 'D', 'F', _)
$$);
