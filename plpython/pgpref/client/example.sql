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

-- Made-up games among four chess programs.
CREATE TABLE battles (a, b, wins, draws, losses) AS VALUES
    ('Rook', 'Knight', 48, 30, 42), ('Rook', 'Bishop', 61, 27, 32), ('Knight', 'Bishop', 55, 31, 34),
    ('Pawn', 'Rook', 2, 3, 7), ('Pawn', 'Bishop', 5, 2, 5);

-- A made-up poll of 400 voters on a town's new tree.
CREATE TABLE exit_poll AS
SELECT pref.ballot(ranking::text[], 'last') AS ballot, voters
FROM (VALUES
    ('{Ash}', 131), ('{Ash,Birch}', 40), ('{Birch,Cedar}', 127), ('{Cedar,Birch}', 61), ('{Cedar}', 41)
) AS v (ranking, voters);

-- A made-up survey of 500 voters on the paper's candidates.
CREATE TABLE responses AS
SELECT pref.ballot(ranking::text[], 'last') AS ballot, voters
FROM (VALUES
    ('{Clinton,Sanders,Rubio}', 118), ('{Sanders,Clinton}', 104), ('{Clinton,Rubio}', 37), ('{Sanders,Trump}', 29),
    ('{Trump,Rubio,Sanders}', 96), ('{Rubio,Trump,Clinton}', 61), ('{Trump}', 34), ('{Rubio,Clinton}', 21)
) AS v (ranking, voters);
