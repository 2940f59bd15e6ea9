\echo '-- From battles to a leaderboard with intervals.'
\set ECHO queries
SELECT item, rating::numeric(3, 2), low::numeric(3, 2), high::numeric(3, 2), rank_low, rank_high
FROM pref.ratings((SELECT pref.fit_bradley_terry(a, b, outcome, games) FROM battles));

\echo '-- From a poll''s ballots to chances of winning.'
SELECT item, probability::numeric(3, 2), share_low::numeric(3, 2), share_high::numeric(3, 2)
FROM pref.win_chances('SELECT ballot, voters FROM exit_poll', 'instant-runoff');

\echo '-- Each row of polls holds a model of one voter''s ranking.'
\echo '-- How likely is each to put every Democrat above every Republican?'
SELECT voter, pref.prob(model, (
    SELECT pref.all_of(pref.above(d.cand, r.cand))
    FROM candidates d, candidates r WHERE d.party = 'D' AND r.party = 'R'
))::numeric(5, 4) FROM polls ORDER BY voter;
