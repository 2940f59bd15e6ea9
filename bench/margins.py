"""How often 95% margins from replicates hold the answer of a whole population, in samples of real people."""

import numpy as np

_PARTIES = """SELECT answer->>'p', probability FROM pref.query($$
    Q(r, p) :- worlds(r), party(_, p), first(x: party(x, p)) <= 3
$$)"""
_FAVOURITES = "SELECT item, probability FROM worlds, pref.top_k(model, 1)"
_POLL = "SELECT ballot, voters FROM election JOIN drawn USING (id)"
_SURVEY = """SELECT (copy, person, task) AS contest, issue AS item, 2 - mark AS rank,
    (copy, person) AS cluster FROM maxdiff JOIN drawn ON id = person, generate_series(1, voters) AS copy"""


def run(bench):
    if not bench.data:
        bench.note("skipped, as no --data was given")
        return
    with bench.connect() as db:
        electorate, people = load_election(db, bench.data), load_survey(db, bench.data)
        for design, source, population, size, question, components, samples in [
            ("Dublin West, polls of 1,000", _POLL, electorate, 1_000, _PARTIES, 1, 200),
            ("Dublin West, polls of 1,000", _POLL, electorate, 1_000, _PARTIES, 3, 100),
            ("MaxDiff, 350 people", _SURVEY, people, 350, _FAVOURITES, 2, 50),
        ]:
            chance, held = np.random.default_rng(bench.seed), []
            truth = answers(db, source, population, components, question, "(SELECT 1 AS replicate, model)")
            for counts in chance.multinomial(size, population / population.sum(), samples):
                found = answers(db, source, counts, components, question, "pref.replicates(model, 400)")
                for key, [true] in truth.items():
                    low, high = np.quantile(found[key], [0.025, 0.975])
                    held.append(low <= true <= high)
            verdict = "met" if 0.92 <= np.mean(held) <= 0.98 else "MISSED"
            bench.note(f"{design}, components => {components}: {np.mean(held):.1%} in {samples}. {verdict}")


def answers(db, source, counts, components, question, worlds):
    """Each answer in each of the `worlds`, after a fit to so many of each voter or person."""
    db.execute("DROP TABLE IF EXISTS drawn, worlds")
    db.execute("CREATE TABLE drawn (id int, voters int)")
    drawn = "SELECT id, voters FROM unnest(%s::int[]) WITH ORDINALITY AS d (voters, id) WHERE voters > 0"
    db.execute(f"INSERT INTO drawn {drawn}", [counts.tolist()])
    db.execute(f"""CREATE TABLE worlds AS SELECT r.*
        FROM pref.fit_ratings($${source}$$, components => {components}), LATERAL {worlds} AS r""")
    found = {}
    for key, probability in db.execute(question):
        found.setdefault(key, []).append(probability)
    return found


def load_election(db, data):
    lines = (data / "preflib/00001-00000002.soi").read_text("utf-8").splitlines()
    parties = [line.split()[-1] for line in lines if line.startswith("# ALTERNATIVE NAME")]
    rows = [line.split(":") for line in lines if not line.startswith("#")]
    db.execute(
        "CREATE TABLE party (name text, party text); CREATE TABLE election (id int, ballot pref.ballot)"
    )
    db.execute("INSERT INTO party SELECT n, p FROM unnest(%s::text[]) WITH ORDINALITY AS u (p, n)", [parties])
    db.execute(
        """INSERT INTO election SELECT id, pref.ballot(string_to_array(ranking, ','), 'last')
        FROM unnest(%s::text[]) WITH ORDINALITY AS u (ranking, id)""",
        [[ranking.strip() for _, ranking in rows]],
    )
    return np.array([int(voters) for voters, _ in rows])


def load_survey(db, data):
    db.execute("CREATE TABLE maxdiff (person int, task int, issue text, mark int)")
    with db.cursor().copy("COPY maxdiff FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write((data / "surveys/maxdiff.csv").read_bytes())
    return np.ones(db.execute("SELECT max(person) FROM maxdiff").fetchone()[0], int)
