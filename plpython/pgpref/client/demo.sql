\echo '-- Each row of polls is one voter''s uncertain ranking of the candidates.'
\set ECHO queries
SELECT voter, date, pref.items(model) AS likeliest_ranking FROM polls ORDER BY voter;

\echo '-- Q1. Does a voter with a BS prefer a male Democrat to a female Democrat?'
SELECT probability, expected_sessions FROM pref.query($$
  Q() :- polls(v, _; l; r), voters(v, 'BS', _, _), candidates(l, 'D', 'M', _), candidates(r, 'D', 'F', _)
$$);

\echo '-- Q3. Does a voter prefer a woman to both Trump and Sanders?'
SELECT probability, expected_sessions FROM pref.query($$
  Q() :- polls(v, d; l; 'Trump'), polls(v, d; l; 'Sanders'), candidates(l, _, 'F', _)
$$);

\echo '-- Q4. Does a voter prefer a candidate of the same sex to one of the same education?'
SELECT probability, expected_sessions FROM pref.query($$
  Q() :- polls(v, _; l; r), voters(v, e, s, _), candidates(l, _, s, _), candidates(r, _, _, e)
$$);

\echo '-- A league table from estimates and their standard errors.'
CREATE TABLE schools (school, mean, error) AS VALUES
  ('Alder', 71.2, 1.1), ('Birch', 70.4, 3.0), ('Cedar', 69.8, 0.7),
  ('Elm', 67.5, 2.2), ('Hazel', 66.9, 1.0), ('Oak', 62.0, 1.5);
SELECT id AS school, round(p_first::numeric, 3) AS p_first, rank_low, rank_high, ranks
FROM pref.rank_summary('SELECT school, pref.normal(mean, error) FROM schools')
JOIN (
  SELECT id, pref.sparkline(array_agg(coalesce(probability, 0) ORDER BY rank)) AS ranks
  FROM (SELECT school, generate_series(1, 6) FROM schools) AS every (id, rank)
  LEFT JOIN pref.rank_distribution('SELECT school, pref.normal(mean, error) FROM schools') USING (id, rank)
  GROUP BY id
) AS pictures USING (id)
ORDER BY expected_rank;
