-- The running example of Kenig, Kimelfeld, Ping and Stoyanovich,
-- "Querying Probabilistic Preferences in Databases" (PODS 2017).
CREATE TABLE candidates (cand text PRIMARY KEY, party text, sex text, edu text);
INSERT INTO candidates VALUES
    ('Trump', 'R', 'M', 'BS'),
    ('Clinton', 'D', 'F', 'JD'),
    ('Sanders', 'D', 'M', 'BS'),
    ('Rubio', 'R', 'M', 'JD');

CREATE TABLE voters (voter text PRIMARY KEY, edu text, sex text, age int);
INSERT INTO voters VALUES
    ('Ann', 'BS', 'F', 25),
    ('Bob', 'BS', 'M', 35),
    ('Cat', 'MS', 'F', 40),
    ('Dave', 'MS', 'M', 45),
    ('Eve', 'BS', 'F', 55),
    ('Fred', 'JD', 'M', 35);

CREATE TABLE polls (voter text, date text, model pref.model, PRIMARY KEY (voter, date));
INSERT INTO polls VALUES
    ('Ann', 'Oct-5', pref.mallows(ARRAY['Clinton', 'Sanders', 'Rubio', 'Trump'], 0.3)),
    ('Bob', 'Oct-5', pref.mallows(ARRAY['Trump', 'Rubio', 'Sanders', 'Clinton'], 0.3)),
    ('Dave', 'Nov-5', pref.mallows(ARRAY['Clinton', 'Sanders', 'Rubio', 'Trump'], 0.5));

-- Made-up games among four chess programs. The outcome is a's share.
CREATE TABLE battles AS
SELECT a, b, outcome, games
FROM (VALUES
    ('Rook', 'Knight', 48, 30, 42), ('Rook', 'Bishop', 61, 27, 32), ('Knight', 'Bishop', 55, 31, 34),
    ('Pawn', 'Rook', 2, 3, 7), ('Pawn', 'Bishop', 5, 2, 5)
) AS results (a, b, wins, draws, losses), LATERAL (VALUES (1, wins), (0.5, draws), (0, losses)) AS v (outcome, games);

-- A made-up poll of 400 voters on a town's new tree.
CREATE TABLE exit_poll AS
SELECT pref.ballot(ranking::text[], 'last') AS ballot, voters
FROM (VALUES
    ('{Ash}', 131), ('{Ash,Birch}', 40), ('{Birch,Cedar}', 127), ('{Cedar,Birch}', 61), ('{Cedar}', 41)
) AS v (ranking, voters);
