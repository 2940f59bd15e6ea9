\echo Use "CREATE EXTENSION pgpref CASCADE" to load this file. \quit

CREATE SCHEMA pref;
COMMENT ON SCHEMA pref IS 'Exact queries over uncertain rankings and scores.';
GRANT USAGE ON SCHEMA pref TO PUBLIC;

-- PL/Python cannot supply a type's input function, so each stored kind is a domain, checked in Python,
-- over a base type that borrows the I/O of text. A base type of its own keeps overloads unambiguous
-- where PostgreSQL drops the domain, as in ARRAY[model, NULL]. The cast to bytea lends it equality.
DO $types$
DECLARE
    kind text;
BEGIN
    FOREACH kind IN ARRAY ARRAY['model', 'ballot'] LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE TYPE pref.%1$s_text;
            CREATE FUNCTION pref._%1$s_in(cstring) RETURNS pref.%1$s_text
                LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'textin';
            CREATE FUNCTION pref._%1$s_out(pref.%1$s_text) RETURNS cstring
                LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'textout';
            CREATE FUNCTION pref._%1$s_recv(internal) RETURNS pref.%1$s_text
                LANGUAGE internal STABLE STRICT PARALLEL SAFE AS 'textrecv';
            CREATE FUNCTION pref._%1$s_send(pref.%1$s_text) RETURNS bytea
                LANGUAGE internal STABLE STRICT PARALLEL SAFE AS 'textsend';
            CREATE TYPE pref.%1$s_text (
                INPUT = pref._%1$s_in, OUTPUT = pref._%1$s_out,
                RECEIVE = pref._%1$s_recv, SEND = pref._%1$s_send, LIKE = pg_catalog.text
            );
            CREATE CAST (pref.%1$s_text AS pg_catalog.bytea) WITHOUT FUNCTION AS IMPLICIT;
            COMMENT ON TYPE pref.%1$s_text IS 'Internal: the unchecked text of a pref.%1$s.';
            COMMENT ON FUNCTION pref._%1$s_in IS 'Internal: text input.';
            COMMENT ON FUNCTION pref._%1$s_out IS 'Internal: text output.';
            COMMENT ON FUNCTION pref._%1$s_recv IS 'Internal: binary input.';
            COMMENT ON FUNCTION pref._%1$s_send IS 'Internal: binary output.';
            COMMENT ON CAST (pref.%1$s_text AS pg_catalog.bytea) IS 'Equality and grouping by stored bytes.';
        $sql$, kind);
    END LOOP;
END
$types$;

CREATE FUNCTION pref._check_model(pref.model_text) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.check")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._check_model IS 'Internal: raises an error unless the text is a valid model.';

CREATE DOMAIN pref.model AS pref.model_text CONSTRAINT valid_model CHECK (pref._check_model(VALUE));
COMMENT ON DOMAIN pref.model IS 'A probability distribution over the rankings of a set of items.';

CREATE FUNCTION pref.mallows(ranking text[], phi float8) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.mallows")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.mallows IS
    'A Mallows model: each pair out of the reference order multiplies the probability by phi (0 to 1).';

CREATE FUNCTION pref.generalized_mallows(ranking text[], phis float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.generalized_mallows")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.generalized_mallows IS 'A Mallows model in which each item is inserted with its own phi.';

CREATE FUNCTION pref.rim(ranking text[], insertion float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.rim")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.rim IS
    'A repeated insertion model: row i of the square matrix holds the i insertion probabilities of item i, then zeros.';

CREATE FUNCTION pref.plackett_luce(items text[], worths float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.plackett_luce")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.plackett_luce IS
    'A Plackett-Luce model: each rank goes to a remaining item in proportion to its worth.';

CREATE FUNCTION pref.mixture(models pref.model[], weights float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.mixture")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.mixture(pref.model[], float8[]) IS
    'A mixture of models over the same items. The weights are relative.';

CREATE FUNCTION pref.items(model pref.model) RETURNS text[]
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.items")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.items(pref.model) IS 'The items of a model, in its reference order.';

CREATE FUNCTION pref.describe(model pref.model) RETURNS jsonb
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.describe")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.describe(pref.model) IS
    'The kind and parameters of a model; also the report of a fit, and the updated weights of a conditioned mixture.';

CREATE FUNCTION pref.likelihood(model pref.model, ranking text[]) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.likelihood")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.likelihood IS 'The probability of one full ranking.';

CREATE FUNCTION pref.sample(model pref.model, n integer, seed bigint DEFAULT 0) RETURNS SETOF text[]
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.sample")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.sample IS 'n random rankings. The same seed gives the same rankings.';

CREATE FUNCTION pref._table(model pref.model, want_pairs boolean) RETURNS TABLE (item text, cells float8[])
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 10 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "marginals.table")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._table IS 'Internal: the square table of pref.positions or pref.pairwise, row by row.';

CREATE FUNCTION pref.positions(model pref.model) RETURNS TABLE (item text, rank integer, probability float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT t.item, cell.rank::integer, cell.probability
    FROM pref._table(model, false) AS t, unnest(t.cells) WITH ORDINALITY AS cell (probability, rank);
END;
COMMENT ON FUNCTION pref.positions IS 'The probability of each item at each rank.';

CREATE FUNCTION pref.pairwise(model pref.model) RETURNS TABLE (better text, worse text, probability float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT t.item, cell.item, cell.probability
    FROM pref.items(model) AS items, pref._table(model, true) AS t, unnest(items, t.cells) AS cell (item, probability)
    WHERE t.item <> cell.item;
END;
COMMENT ON FUNCTION pref.pairwise IS 'For each two different items, the probability that one is ranked above the other.';

CREATE FUNCTION pref._prob(pref.model, text, text) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "events.prob")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._prob IS 'Internal: pref.prob with its labels as JSON text.';

-- Once this is inlined, constant labels are turned into text when the query is planned, not for each row.
CREATE FUNCTION pref.prob(model pref.model, event text, labels jsonb DEFAULT '{}') RETURNS float8
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN pref._prob(model, event, labels::text);
COMMENT ON FUNCTION pref.prob IS 'The exact probability of an event. labels maps each label to an array of items.';

CREATE FUNCTION pref.top_matchings(model pref.model, pattern text, labels jsonb DEFAULT '{}')
    RETURNS TABLE (matching jsonb, probability float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 20 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "marginals.top_matchings")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.top_matchings IS
    'Each choice of an item per label, with the probability that it is the highest match of the pattern.';

CREATE FUNCTION pref.joint_positions(
    model pref.model, terms text[], labels jsonb DEFAULT '{}', event text DEFAULT NULL
) RETURNS TABLE (positions integer[], probability float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "marginals.joint_positions")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.joint_positions IS
    'The probability of each combination of ranks, such as first(a) and last(b), together with the event if one is given.';

CREATE FUNCTION pref._check_ballot(pref.ballot_text) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "ballots.check")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._check_ballot IS 'Internal: raises an error unless the text is a valid ballot.';

CREATE DOMAIN pref.ballot AS pref.ballot_text CONSTRAINT valid_ballot CHECK (pref._check_ballot(VALUE));
COMMENT ON DOMAIN pref.ballot IS 'What one voter said: a full, truncated or tied ranking, or pairwise choices.';

CREATE FUNCTION pref.ballot(ranking text[], unranked text) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "ballots.ballot")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.ballot IS
    'A ballot from items, best first. Items left out are worse (unranked is ''last'') or unseen (''unknown'').';

CREATE FUNCTION pref.pairs(better text[], worse text[]) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "ballots.pairs")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.pairs IS 'A ballot from pairwise choices: each better[i] is preferred to worse[i].';

CREATE FUNCTION pref.describe(ballot pref.ballot) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN ballot::pg_catalog.text::pg_catalog.jsonb;
COMMENT ON FUNCTION pref.describe(pref.ballot) IS 'The ranking or the pairs of a ballot.';

CREATE FUNCTION pref._ballot_final(state text[]) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "ballots.from_rows")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._ballot_final IS 'Internal: the result of ballot_agg.';

-- Each step copies the state, so a forgotten GROUP BY must fail at the limit on items, not at the end.
CREATE FUNCTION pref._ballot_step(state text[], item text, rank numeric, unranked text) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $$
BEGIN
    IF pg_catalog.cardinality(state) OPERATOR(pg_catalog.>) 30000 THEN
        PERFORM pref._ballot_final(state);
    END IF;
    RETURN pg_catalog.array_cat(state, ARRAY[item, rank::pg_catalog.text, unranked]);
END
$$;
COMMENT ON FUNCTION pref._ballot_step IS 'Internal: adds a row to the state of ballot_agg.';

CREATE AGGREGATE pref.ballot_agg(item text, rank numeric, unranked text) (
    SFUNC = pref._ballot_step, STYPE = text[], FINALFUNC = pref._ballot_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.ballot_agg(text, numeric, text) IS
    'A ballot from one row per item. Equal ranks are a tie, gaps are fine, and a NULL rank is unranked.';

CREATE FUNCTION pref.given(model pref.model, ballot pref.ballot) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.given_ballot")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.given(pref.model, pref.ballot) IS 'The model conditioned on a ballot.';

CREATE FUNCTION pref.given(model pref.model, event text, labels jsonb DEFAULT '{}') RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.given_event")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.given(pref.model, text, jsonb) IS 'The model conditioned on an event.';

CREATE FUNCTION pref.log_likelihood(model pref.model, ballot pref.ballot) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "models.log_likelihood")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.log_likelihood IS
    'The logarithm of the probability that a ranking agrees with the ballot; -Infinity if none can.';

-- The state of these aggregates is a ticket for ballots that the process keeps in Python. They are
-- therefore never split between workers, and never window functions.
CREATE FUNCTION pref._fit_step(ticket bigint, ballot pref.ballot) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "fitting.step")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._fit_step(bigint, pref.ballot) IS 'Internal: adds a ballot to a fit.';

CREATE FUNCTION pref._fit_step(ticket bigint, ballot pref.ballot, voters float8) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "fitting.step")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._fit_step(bigint, pref.ballot, float8) IS 'Internal: adds a ballot to a fit.';

CREATE FUNCTION pref._fit_step(ticket bigint, ballot pref.ballot, voters float8, components integer) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "fitting.step")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._fit_step(bigint, pref.ballot, float8, integer) IS 'Internal: adds a ballot to a fit.';

CREATE FUNCTION pref._fit_mallows_final(ticket bigint) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "fitting.mallows")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._fit_mallows_final IS 'Internal: the result of fit_mallows.';

CREATE AGGREGATE pref.fit_mallows(ballot pref.ballot) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_mallows_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_mallows(pref.ballot) IS
    'The Mallows model of greatest likelihood; pref.describe reports on the fit.';

CREATE AGGREGATE pref.fit_mallows(ballot pref.ballot, voters float8) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_mallows_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_mallows(pref.ballot, float8) IS
    'The Mallows model of greatest likelihood, with each ballot counted voters times.';

CREATE AGGREGATE pref.fit_mallows(ballot pref.ballot, voters float8, components integer) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_mallows_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_mallows(pref.ballot, float8, integer) IS
    'A mixture of that many Mallows models, fitted by expectation-maximisation with restarts.';

CREATE FUNCTION pref._fit_plackett_luce_final(ticket bigint) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "fitting.plackett_luce")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._fit_plackett_luce_final IS 'Internal: the result of fit_plackett_luce.';

CREATE AGGREGATE pref.fit_plackett_luce(ballot pref.ballot) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_plackett_luce_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_plackett_luce(pref.ballot) IS
    'The Plackett-Luce model of greatest likelihood; pref.describe reports on the fit.';

CREATE AGGREGATE pref.fit_plackett_luce(ballot pref.ballot, voters float8) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_plackett_luce_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_plackett_luce(pref.ballot, float8) IS
    'The Plackett-Luce model of greatest likelihood, with each ballot counted voters times.';

CREATE FUNCTION pref.expected_scores(tbl regclass, rule text) RETURNS TABLE (item text, score float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE ROWS 100 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "positional.by_rule")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.expected_scores(regclass, text) IS
    'Each item''s expected score over a table''s sessions, best first: plurality, borda, veto or k-approval.';

CREATE FUNCTION pref.expected_scores(tbl regclass, points float8[]) RETURNS TABLE (item text, score float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE ROWS 100 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "positional.by_points")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.expected_scores(regclass, float8[]) IS
    'Each item''s expected score over a table''s sessions, best first, with these points for the first ranks.';

-- The functions that run for each row qualify their operators, because SET search_path would be slower.
-- They also steer clear of underflow, which PostgreSQL reports as an error. The SQL functions are not
-- strict, so that they are inlined.

CREATE FUNCTION pref._either(a float8, b float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN b < 1e-290 THEN a + b WHEN b >= 1 THEN 1 ELSE a + b * (1 - a) END;
COMMENT ON FUNCTION pref._either IS 'Internal: the chance of either of two independent events.';

-- 1 - (1 - p)^n, with atanh and tanh standing in for log1p and expm1 so that a small p keeps its digits.
CREATE FUNCTION pref._any_voter(p float8, voters float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE
        WHEN voters <= 1 OR p < 1e-150 THEN p * voters
        WHEN p >= 1 THEN 1
        ELSE 2 / (1 + 1 / tanh(voters * atanh(p / (2 - p))))
    END;
COMMENT ON FUNCTION pref._any_voter IS 'Internal: the chance that any of several like sessions matches.';

-- A sum of probabilities may pass 1 by rounding.
CREATE FUNCTION pref._are_sessions(p float8, voters float8) RETURNS boolean
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN p >= 0 AND p <= 1.000000001 AND voters >= 0 AND voters < 1e19 AND voters = floor(voters);
COMMENT ON FUNCTION pref._are_sessions IS 'Internal: whether these are a probability and a count.';

CREATE FUNCTION pref._reject_sessions(p float8, voters float8) RETURNS float8
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pref._are_sessions(p, 1) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('voters must be a whole number of at least 0, not %s', voters);
    END IF;
    RAISE invalid_parameter_value USING MESSAGE = format('a probability must be from 0 to 1, not %s', p);
END
$$;
COMMENT ON FUNCTION pref._reject_sessions IS 'Internal: says what is wrong with a probability or a count.';

CREATE FUNCTION pref._voters(voters float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN pref._are_sessions(0, voters) THEN voters ELSE pref._reject_sessions(0, voters) END;
COMMENT ON FUNCTION pref._voters IS 'Internal: a count of voters, once it is checked.';

-- A tally is the point (chance that any session matches, expected number that do).
CREATE FUNCTION pref._tally_step(tally point, p float8, voters float8) RETURNS point
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    any_voter pg_catalog.float8;
BEGIN
    IF NOT pref._are_sessions(p, voters) THEN
        PERFORM pref._reject_sessions(p, voters);
    END IF;
    any_voter := pref._any_voter(p, voters);
    RETURN pg_catalog.point(
        pref._either(tally[0], any_voter), tally[1] OPERATOR(pg_catalog.+) (p OPERATOR(pg_catalog.*) voters)
    );
END
$$;
COMMENT ON FUNCTION pref._tally_step IS 'Internal: adds sessions to a tally.';

CREATE FUNCTION pref._tally_merge(a point, b point) RETURNS point
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN pg_catalog.point(pref._either(a[0], b[0]), a[1] OPERATOR(pg_catalog.+) b[1]);
END
$$;
COMMENT ON FUNCTION pref._tally_merge IS 'Internal: joins the tallies of different sessions.';

CREATE AGGREGATE pref._pool(tally point) (
    SFUNC = pref._tally_merge, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref._pool(point) IS 'Internal: one tally from those of different sessions.';

CREATE FUNCTION pref._any_of_step(tally point, p float8) RETURNS point
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF pref._are_sessions(p, 1) THEN
        RETURN pg_catalog.point(pref._either(tally[0], p), 0);
    END IF;
    PERFORM pref._reject_sessions(p, 1);
END
$$;
COMMENT ON FUNCTION pref._any_of_step IS 'Internal: adds one session to the state of any_of.';

CREATE FUNCTION pref._any_of_final(tally point) RETURNS float8
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN tally[0];
COMMENT ON FUNCTION pref._any_of_final IS 'Internal: the result of any_of.';

CREATE AGGREGATE pref.any_of(p float8) (
    SFUNC = pref._any_of_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge,
    FINALFUNC = pref._any_of_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.any_of(float8) IS 'The probability that any of these independent events holds.';

CREATE AGGREGATE pref.any_of(p float8, voters float8) (
    SFUNC = pref._tally_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge,
    FINALFUNC = pref._any_of_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.any_of(float8, float8) IS
    'The probability that any of these independent events holds, where each row stands for that many voters.';

CREATE FUNCTION pref._count_flush(bytea) RETURNS bytea
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "counts.flush")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._count_flush IS 'Internal: moves the recent rows of count_distribution into this process.';

CREATE FUNCTION pref._count_band(bytea) RETURNS float8[]
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "counts.band")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._count_band IS 'Internal: the result of count_distribution, with its outer zeros counted.';

-- Rows gather in the state, so that Python is called once for 120 of them.
CREATE FUNCTION pref._count_step(state bytea, p float8, voters float8) RETURNS bytea
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE AS $$
BEGIN
    IF NOT pref._are_sessions(p, voters) THEN
        PERFORM pref._reject_sessions(p, voters);
    ELSIF pg_catalog.octet_length(state) OPERATOR(pg_catalog.>) 1920 THEN
        state := pref._count_flush(state);
    END IF;
    RETURN pg_catalog.byteacat(state, pg_catalog.byteacat(pg_catalog.float8send(p), pg_catalog.float8send(voters)));
END
$$;
COMMENT ON FUNCTION pref._count_step(bytea, float8, float8) IS 'Internal: adds a row to count_distribution.';

CREATE FUNCTION pref._count_step(state bytea, p float8) RETURNS bytea
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN pref._count_step(state, p, 1);
END
$$;
COMMENT ON FUNCTION pref._count_step(bytea, float8) IS 'Internal: adds a row to count_distribution.';

CREATE FUNCTION pref._count_final(state bytea) RETURNS float8[]
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    band float8[] := pref._count_band(state);
BEGIN
    RETURN array_fill(0::float8, ARRAY[band[1]::integer]) || band[3:] || array_fill(0::float8, ARRAY[band[2]::integer]);
END
$$;
COMMENT ON FUNCTION pref._count_final IS 'Internal: the result of count_distribution.';

CREATE AGGREGATE pref.count_distribution(p float8) (
    SFUNC = pref._count_step, STYPE = bytea, INITCOND = E'\\x0000000000000000', FINALFUNC = pref._count_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.count_distribution(float8) IS
    'The probabilities that 0, 1, 2 and so on of these independent events hold.';

CREATE AGGREGATE pref.count_distribution(p float8, voters float8) (
    SFUNC = pref._count_step, STYPE = bytea, INITCOND = E'\\x0000000000000000', FINALFUNC = pref._count_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.count_distribution(float8, float8) IS
    'The probabilities that 0, 1, 2 and so on of these independent events hold, where each row stands for that many voters.';

-- Columns are kept by name, since their numbers do not survive a dump; event triggers follow renames and drops.
CREATE TABLE pref.preference_tables (
    tbl regclass PRIMARY KEY,
    session text[],
    model text,
    voters text
);
COMMENT ON TABLE pref.preference_tables IS 'What pref.register has recorded. NULL means the default.';
SELECT pg_catalog.pg_extension_config_dump('pref.preference_tables', $$
    WHERE EXISTS (
        SELECT FROM pg_catalog.pg_class AS c
        WHERE c.oid OPERATOR(pg_catalog.=) tbl AND c.relpersistence OPERATOR(pg_catalog.<>) 't'
    )
$$);
-- Anyone may insert, which a restore needs, and a trigger checks the row. UPDATE or DELETE would also
-- let anyone lock the table, and row security would stop an ordinary role's pg_dump.
GRANT SELECT, INSERT ON pref.preference_tables TO PUBLIC;

CREATE FUNCTION pref._base_type(type oid) RETURNS oid
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (
        WITH RECURSIVE chain (oid, base) AS (
            SELECT 0::oid, type
            UNION ALL
            SELECT t.oid, t.typbasetype FROM chain JOIN pg_type AS t ON t.oid = chain.base
        )
        SELECT oid FROM chain WHERE base = 0
    );
COMMENT ON FUNCTION pref._base_type IS 'Internal: the type under any domains.';

CREATE FUNCTION pref._check_registration() RETURNS trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation pg_class := (SELECT c FROM pg_class AS c WHERE c.oid = NEW.tbl);
    types jsonb := (
        SELECT coalesce(jsonb_object_agg(attname, pref._base_type(atttypid)::regtype), '{}')
        FROM pg_attribute WHERE attrelid = NEW.tbl AND attnum > 0 AND NOT attisdropped
    );
    models text[] := ARRAY(SELECT key FROM jsonb_each_text(types) WHERE value = 'pref.model_text');
    named text[];
    unknown text;
BEGIN
    IF relation.oid IS NULL OR relation.relkind NOT IN ('r', 'p', 'v', 'm', 'f') THEN
        RAISE undefined_table USING MESSAGE = format('%s is not a table or a view', coalesce(NEW.tbl::text, 'NULL'));
    ELSIF NOT pg_has_role(relation.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('only the owner of %s may register it', NEW.tbl);
    ELSIF array_ndims(NEW.session) > 1 OR num_nulls(VARIADIC NEW.session) > 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'session must be a flat list of column names';
    END IF;
    named := array_remove(NEW.session || NEW.model || NEW.voters, NULL);
    unknown := (SELECT name FROM unnest(named) AS name WHERE NOT types ? name LIMIT 1);
    IF unknown IS NOT NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('%s has no column "%s"', NEW.tbl, unknown),
            HINT = format('Its columns are %s.', (
                SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute
                WHERE attrelid = NEW.tbl AND attnum > 0 AND NOT attisdropped
            ));
    ELSIF cardinality(models) = 0 OR NEW.model <> ALL (models) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has no pref.model column%s', NEW.tbl, ' "' || NEW.model || '"');
    ELSIF NEW.model IS NULL AND cardinality(models) > 1 AND num_nonnulls(NEW.session, NEW.voters) > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has several pref.model columns', NEW.tbl),
            HINT = format('Choose one, as in model => %L.', models[1]);
    ELSIF types ->> NEW.voters NOT IN ('smallint', 'integer', 'bigint', 'numeric') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('voters column "%s" must hold integers', NEW.voters);
    ELSIF NEW.session && models OR cardinality(NEW.session) > (SELECT count(DISTINCT c) FROM unnest(NEW.session) AS c) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'session must name each column once, and no model';
    END IF;
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION pref._check_registration IS 'Internal: lets only a table''s owner register it, with its own columns.';

-- Temporary tables vanish without an event trigger, so their entries are swept up here.
CREATE FUNCTION pref._replace_registration() RETURNS trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_RELID <> 'pref.preference_tables'::regclass THEN
        RAISE insufficient_privilege USING MESSAGE = 'this trigger function belongs to pref.preference_tables';
    END IF;
    -- Concurrent calls for one table take turns.
    PERFORM pg_advisory_xact_lock(TG_RELID::integer, NEW.tbl::integer);
    DELETE FROM pref.preference_tables WHERE tbl = NEW.tbl;
    DELETE FROM pref.preference_tables WHERE tbl IN (
        SELECT tbl FROM pref.preference_tables
        WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = tbl) FOR UPDATE SKIP LOCKED
    );
    RETURN CASE WHEN num_nonnulls(NEW.session, NEW.model, NEW.voters) > 0 THEN NEW END;
END
$$;
COMMENT ON FUNCTION pref._replace_registration IS 'Internal: removes the entry that a new one replaces.';
REVOKE ALL ON FUNCTION pref._replace_registration FROM PUBLIC;

-- Triggers fire in the order of their names.
CREATE TRIGGER check_registration BEFORE INSERT ON pref.preference_tables
    FOR EACH ROW EXECUTE FUNCTION pref._check_registration();
CREATE TRIGGER replace_registration BEFORE INSERT ON pref.preference_tables
    FOR EACH ROW EXECUTE FUNCTION pref._replace_registration();
COMMENT ON TRIGGER check_registration ON pref.preference_tables IS 'Checks ownership and columns.';
COMMENT ON TRIGGER replace_registration ON pref.preference_tables IS 'Makes a new entry replace the old one.';

CREATE FUNCTION pref.register(tbl regclass, session text[] DEFAULT NULL, model text DEFAULT NULL, voters text DEFAULT NULL)
    RETURNS void LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
BEGIN ATOMIC
    INSERT INTO pref.preference_tables VALUES (tbl, session, model, voters);
END;
COMMENT ON FUNCTION pref.register IS
    'Says which columns of a table are its session columns, its model and its count of voters.';

CREATE FUNCTION pref._forget_dropped() RETURNS event_trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    dropped record;
BEGIN
    FOR dropped IN
        SELECT objid, objsubid, address_names[3] AS name FROM pg_event_trigger_dropped_objects()
        WHERE classid = 'pg_class'::regclass AND objid IN (SELECT tbl FROM pref.preference_tables)
    LOOP
        DELETE FROM pref.preference_tables WHERE tbl = dropped.objid AND (dropped.objsubid = 0 OR model = dropped.name);
        UPDATE pref.preference_tables SET session = array_remove(session, dropped.name), voters = nullif(voters, dropped.name)
        WHERE tbl = dropped.objid;
    END LOOP;
END
$$;
COMMENT ON FUNCTION pref._forget_dropped IS 'Internal: takes dropped tables and columns out of pref.preference_tables.';

-- The event does not give the old name, but it is the one registered name that the table has lost.
CREATE FUNCTION pref._follow_renamed() RETURNS event_trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    renamed record;
BEGIN
    FOR renamed IN
        WITH RECURSIVE affected (relation, name) AS (
            SELECT objid, attname::text FROM pg_event_trigger_ddl_commands()
            JOIN pg_attribute ON (attrelid, attnum) = (objid, objsubid) WHERE classid = 'pg_class'::regclass
            UNION
            SELECT inhrelid, name FROM affected JOIN pg_inherits ON inhparent = relation
        )
        SELECT tbl, lost, name FROM affected JOIN pref.preference_tables ON tbl = relation, unnest(session || model || voters) AS lost
        WHERE lost NOT IN (SELECT attname::text FROM pg_attribute WHERE attrelid = tbl)
    LOOP
        UPDATE pref.preference_tables SET
            session = array_replace(session, renamed.lost, renamed.name),
            model = CASE model WHEN renamed.lost THEN renamed.name ELSE model END,
            voters = CASE voters WHEN renamed.lost THEN renamed.name ELSE voters END
        WHERE tbl = renamed.tbl;
    END LOOP;
END
$$;
COMMENT ON FUNCTION pref._follow_renamed IS 'Internal: carries a renamed column into pref.preference_tables.';
REVOKE ALL ON FUNCTION pref._forget_dropped, pref._follow_renamed FROM PUBLIC;

CREATE EVENT TRIGGER pgpref_forget_dropped ON sql_drop EXECUTE FUNCTION pref._forget_dropped();
CREATE EVENT TRIGGER pgpref_follow_renamed ON ddl_command_end
    WHEN TAG IN ('ALTER TABLE', 'ALTER VIEW', 'ALTER MATERIALIZED VIEW', 'ALTER FOREIGN TABLE')
    EXECUTE FUNCTION pref._follow_renamed();
COMMENT ON EVENT TRIGGER pgpref_forget_dropped IS 'Keeps pref.preference_tables in step with DROP.';
COMMENT ON EVENT TRIGGER pgpref_follow_renamed IS 'Keeps pref.preference_tables in step with RENAME COLUMN.';

-- A shard is read directly, which would get around the privileges and row security of its parent.
CREATE FUNCTION pref._shards(tbl regclass) RETURNS regclass[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (
        SELECT array_agg(c.oid::regclass ORDER BY c.oid) FILTER (WHERE c.relkind <> 'p')
        FROM pg_class AS c
        WHERE c.oid = ANY (tbl::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(tbl)))
        HAVING bool_or(c.relkind = 'f') AND bool_and(
            NOT c.relrowsecurity AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE')
            AND (c.relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid))
        )
    );
COMMENT ON FUNCTION pref._shards IS
    'Internal: the leaves of a table, if any is foreign and reading them is the same as reading the table.';

CREATE FUNCTION pref._table_facts(tbl regclass) RETURNS json
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN json_build_object(
        'oid', c.oid, 'kind', c.relkind, 'schema', n.nspname, 'name', c.relname,
        'columns', (
            SELECT json_agg(json_build_array(
                a.attname, tn.nspname, t.typname, t.typcategory,
                CASE WHEN EXISTS (
                    SELECT FROM pg_operator WHERE (oprname, oprleft, oprright, oprnamespace) = ('=', t.oid, t.oid, tn.oid)
                ) THEN tn.nspname ELSE 'pg_catalog' END
            ) ORDER BY a.attnum)
            FROM pg_attribute AS a, pref._base_type(a.atttypid) AS base, pg_type AS t, pg_namespace AS tn
            WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND t.oid = base AND tn.oid = t.typnamespace
        ),
        -- An index says nothing of the rows of inheriting tables, nor of equality under another collation.
        'keys', (
            SELECT json_agg(key.names)
            FROM pg_index AS i, LATERAL (
                SELECT json_agg(a.attname) AS names, count(*) AS found
                FROM generate_series(0, i.indnkeyatts - 1) AS k JOIN pg_attribute AS a
                ON (a.attrelid, a.attnum, a.attcollation) = (c.oid, i.indkey[k], i.indcollation[k])
            ) AS key
            WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indimmediate AND i.indpred IS NULL
              AND key.found = i.indnkeyatts AND (c.relkind = 'p' OR NOT c.relhassubclass)
        ),
        'registered', (
            SELECT json_build_array(r.session, r.model, r.voters) FROM pref.preference_tables AS r WHERE r.tbl = c.oid
        ),
        'shards', (
            SELECT json_agg(json_build_array(sn.nspname, s.relname) ORDER BY s.oid)
            FROM pg_class AS s JOIN pg_namespace AS sn ON sn.oid = s.relnamespace
            WHERE s.oid = ANY ((SELECT pref._shards(c.oid))::oid[])
        )
    ) FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace WHERE c.oid = _table_facts.tbl;
END
$$;
COMMENT ON FUNCTION pref._table_facts IS 'Internal: what a query needs to know about a table.';

-- This runs for every query, so it reads little: catalog rows get a new xmin or ctid when they change.
CREATE FUNCTION pref._tables_version(names text[]) RETURNS TABLE (version text, small boolean)
    LANGUAGE sql STABLE PARALLEL RESTRICTED
BEGIN ATOMIC
    SELECT
        string_agg(concat(
            c.oid, c.xmin, c.ctid, c.relhassubclass, c.relnamespace::regnamespace,
            ARRAY(SELECT (a.xmin, a.ctid, a.atttypid::regtype) FROM pg_attribute AS a WHERE a.attrelid = c.oid AND a.attnum > 0),
            CASE WHEN c.relhasindex THEN ARRAY(SELECT (i.indexrelid, i.indisvalid) FROM pg_index AS i WHERE i.indrelid = c.oid) END,
            (SELECT r FROM pref.preference_tables AS r WHERE r.tbl = c.oid),
            CASE WHEN c.relkind IN ('p', 'f') THEN pref._shards(c.oid) END
        ), ';'),
        bool_and(
            c.relkind IN ('r', 'm') AND NOT c.relhassubclass
            AND pg_relation_size(c.oid) < pg_size_bytes(current_setting('min_parallel_table_scan_size'))
        )
    FROM unnest(names) AS name
    LEFT JOIN LATERAL (SELECT *, xmin, ctid FROM pg_class WHERE oid = to_regclass(name) OFFSET 0) AS c ON true;
END;
COMMENT ON FUNCTION pref._tables_version IS
    'Internal: a text that changes with the facts about these tables, and whether none is worth a parallel scan.';

CREATE FUNCTION pref._usable_tables() RETURNS TABLE (schema name, name name, visible boolean)
    LANGUAGE sql STABLE PARALLEL RESTRICTED
BEGIN ATOMIC
    SELECT n.nspname, c.relname, pg_table_is_visible(c.oid)
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname NOT IN ('pg_catalog', 'information_schema', 'pref')
      AND has_schema_privilege(n.oid, 'USAGE')
    LIMIT 10000;
END;
COMMENT ON FUNCTION pref._usable_tables IS 'Internal: the names that a misspelt one is compared with.';

-- What rewritten queries call. Views store these calls, so their signatures and formats are kept.

CREATE FUNCTION pref._reference(label json, inline_bytes integer) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF pg_catalog.octet_length(label::pg_catalog.text) OPERATOR(pg_catalog.<=) inline_bytes THEN
        RETURN label;
    END IF;
    RETURN pg_catalog.to_json(pg_catalog.left(pg_catalog.encode(
        pg_catalog.sha256(pg_catalog.convert_to(label::pg_catalog.text, pg_catalog.getdatabaseencoding())), 'base64'
    ), 27));
END
$$;
COMMENT ON FUNCTION pref._reference IS 'Internal: a short label itself, or the digest of a long one as a JSON string.';

-- Unnamed arguments are cheaper to pass to PL/Python. These three are immutable only taken together.
CREATE FUNCTION pref._remember_question(uuid, json) RETURNS void
    -- Restricted, so that PERFORM runs it in the calling process (leader or worker) even if parallel plans are forced.
    LANGUAGE plpython3u STABLE STRICT PARALLEL RESTRICTED AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "sessions.remember")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._remember_question IS 'Internal: keeps a question in this process, under a token.';

CREATE FUNCTION pref._remembered_probability(pref.model_text, uuid, text) RETURNS float8
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "sessions.probability")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._remembered_probability IS 'Internal: the exact answer for one session, or NULL for an unknown token.';

CREATE FUNCTION pref._remembered_estimate(pref.model_text, uuid, text, float8, float8, bigint) RETURNS float8[]
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "sessions.estimate")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._remembered_estimate IS 'Internal: an estimate for one row, or NULL for an unknown token.';

-- PL/pgSQL passes the question by pointer, so it is copied into Python once and not for every row.
CREATE FUNCTION pref._infer_step(tally point, model pref.model_text, voters float8, token uuid, question json, binding text)
    RETURNS point LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 100 AS $$
DECLARE
    p pg_catalog.float8 := pref._remembered_probability(model, token, binding);
BEGIN
    IF p IS NOT NULL AND voters OPERATOR(pg_catalog.=) 1::pg_catalog.float8 THEN
        RETURN pg_catalog.point(pref._either(tally[0], p), tally[1] OPERATOR(pg_catalog.+) p);
    ELSIF model IS NULL THEN
        RETURN CASE WHEN voters IS NULL THEN pg_catalog.point(1, 0) ELSE tally END;
    ELSIF p IS NULL THEN
        PERFORM pref._remember_question(token, question);
        p := pref._remembered_probability(model, token, binding);
        ASSERT p IS NOT NULL, 'the question was not remembered';
    END IF;
    RETURN pref._tally_step(tally, p, voters);
END
$$;
COMMENT ON FUNCTION pref._infer_step IS 'Internal: infers one row and adds it to a tally. NULL for both model and voters is a certain answer.';

-- One aggregate gives both figures, so that each session is inferred once.
CREATE AGGREGATE pref._infer(model pref.model_text, voters float8, token uuid, question json, binding text) (
    SFUNC = pref._infer_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref._infer(pref.model_text, float8, uuid, json, text) IS
    'Internal: the chance that a query holds in any of these sessions and the expected number, as a point.';

CREATE FUNCTION pref._session_estimate(
    model pref.model_text, token uuid, question json, binding text, voters float8, tolerance float8, seed bigint,
    OUT probability float8, OUT expected_sessions float8, OUT sampled boolean
) LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 100 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    estimate float8[] := CASE WHEN voters IS NULL THEN '{1,0,0}'::float8[] WHEN model IS NULL THEN '{0,0,0}'
        ELSE pref._remembered_estimate(model, token, binding, voters, tolerance, seed) END;
BEGIN
    IF estimate IS NULL THEN
        PERFORM pref._remember_question(token, question);
        estimate := pref._remembered_estimate(model, token, binding, voters, tolerance, seed);
        ASSERT estimate IS NOT NULL, 'the question was not remembered';
    END IF;
    probability := estimate[1];
    expected_sessions := estimate[2];
    sampled := estimate[3] > 0;
END
$$;
COMMENT ON FUNCTION pref._session_estimate IS
    'Internal: the tally of one row, sampled if it is past the budget. NULL voters are a certain answer.';

CREATE FUNCTION pref._across_sessions(
    question json, sessions text[], answers text[], combinations bigint, tolerance float8, seed bigint
) RETURNS TABLE (answer jsonb, probability float8, error float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "worlds.across_sessions")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._across_sessions IS 'Internal: estimates the answers of a query that compares sessions.';

-- postgres_fdw ships no call with a text parameter, whose collation might differ on the shard. The planner
-- charges the same for the call on either server, so a true cost would only hide the saving in rows sent.
CREATE FUNCTION pref._shard_step(tally point, model pref.model_text, voters float8, token uuid, question json, binding bytea)
    RETURNS point LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
    RETURN pref._infer_step(tally, model, voters, token, question, pg_catalog.convert_from(binding, 'UTF8'));
END
$$;
COMMENT ON FUNCTION pref._shard_step IS 'Internal: infers one row of a shard and adds it to a tally.';

CREATE AGGREGATE pref._infer_on_shard(model pref.model_text, voters float8, token uuid, question json, binding bytea) (
    SFUNC = pref._shard_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref._infer_on_shard(pref.model_text, float8, uuid, json, bytea) IS
    'Internal: pref._infer in a form that postgres_fdw ships.';

CREATE FUNCTION pref._require_shards(tbl regclass, shards regclass[]) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    actual regclass[] := pref._shards(tbl);
BEGIN
    IF actual @> shards AND actual <@ shards THEN
        RETURN true;
    END IF;
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('the shards of %s, or the rights to read them, have changed since this query was rewritten', tbl),
        HINT = 'Rewrite the query, or create its view again.';
END
$$;
COMMENT ON FUNCTION pref._require_shards IS 'Internal: stops a rewritten query that would miss a shard or get around row security.';

-- These resolve the caller's tables, so they run with the caller's rights and search_path. The time goes
-- to inference, so compiling a statement's expressions would only add to it.

CREATE FUNCTION pref._run(query text, params jsonb, tolerance float8, seed bigint, only_boolean boolean)
    RETURNS TABLE (answer jsonb, probability float8, expected_sessions float8, error float8, statement text)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE SET plan_cache_mode = force_generic_plan SET jit = off
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "queries.run")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._run IS 'Internal: the answers of a small query, or else the statement to execute.';

-- Errors of inference are raised afresh, or psql would print the whole statement as their context.
CREATE FUNCTION pref._execute(statement text, params jsonb, tolerance float8, seed bigint)
    RETURNS TABLE (answer jsonb, probability float8, expected_sessions float8, error float8)
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET jit = off AS $$
DECLARE
    detail pg_catalog.text;
    hint pg_catalog.text;
BEGIN
    RETURN QUERY EXECUTE statement USING params, tolerance, seed;
EXCEPTION WHEN feature_not_supported OR program_limit_exceeded THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    IF detail OPERATOR(pg_catalog.=) '' AND hint OPERATOR(pg_catalog.=) '' THEN
        RAISE;
    ELSIF detail OPERATOR(pg_catalog.=) '' THEN
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, HINT = hint;
    END IF;
    RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, DETAIL = detail, HINT = hint;
END
$$;
COMMENT ON FUNCTION pref._execute IS 'Internal: runs a rewritten query with the caller''s rights, in workers if that pays.';

CREATE FUNCTION pref.query(query text, params jsonb DEFAULT '[]', tolerance float8 DEFAULT 0, seed bigint DEFAULT 0)
    RETURNS TABLE (answer jsonb, probability float8, expected_sessions float8, error float8)
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE AS $$
DECLARE
    statement pg_catalog.text;
BEGIN
    FOR answer, probability, expected_sessions, error, statement IN
        SELECT * FROM pref._run(query, params, tolerance, seed, false)
    LOOP
        IF statement IS NULL THEN
            RETURN NEXT;
        END IF;
    END LOOP;
    IF statement IS NOT NULL THEN
        RETURN QUERY SELECT * FROM pref._execute(statement, params, tolerance, seed);
    END IF;
END
$$;
COMMENT ON FUNCTION pref.query IS
    'The answers of a query over preference tables, each with its probability and its expected number of sessions.';

CREATE FUNCTION pref.confidence(query text, params jsonb DEFAULT '[]', tolerance float8 DEFAULT 0, seed bigint DEFAULT 0)
    RETURNS float8 LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE AS $$
DECLARE
    result pg_catalog.record;
BEGIN
    SELECT * INTO result FROM pref._run(query, params, tolerance, seed, true);
    IF result.statement IS NOT NULL THEN
        RETURN (SELECT probability FROM pref._execute(result.statement, params, tolerance, seed));
    END IF;
    RETURN result.probability;
END
$$;
COMMENT ON FUNCTION pref.confidence IS 'The probability that a Boolean query holds.';

CREATE FUNCTION pref.rewrite(query text, params jsonb DEFAULT NULL) RETURNS text
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "queries.rewrite")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.rewrite IS 'The SQL that answers a query: a column for each head variable, then the probability.';

CREATE FUNCTION pref.create_view(name text, query text, params jsonb DEFAULT '[]') RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE AS $$
BEGIN
    EXECUTE pg_catalog.format(
        'CREATE VIEW %s %s AS %s',
        (SELECT pg_catalog.string_agg(pg_catalog.quote_ident(part), '.')
         FROM pg_catalog.unnest(pg_catalog.parse_ident(name)) AS part),
        CASE WHEN pg_catalog.current_setting('server_version_num')::integer OPERATOR(pg_catalog.>=) 150000
            THEN 'WITH (security_invoker)' END,
        pref.rewrite(query, params)
    );
END
$$;
COMMENT ON FUNCTION pref.create_view IS 'Makes the SQL of a query a view, which runs with the rights of its reader.';

CREATE FUNCTION pref.explain(query text, params jsonb DEFAULT NULL) RETURNS SETOF text
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "queries.explain")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.explain IS 'The class of a query, the reason for it, its pattern and the method that answers it.';

-- A score is a run of big-endian float8: its kind, then its parameters. That is exact under any
-- extra_float_digits, and SQL can build it without calling Python. The base type borrows bytea's I/O.
CREATE TYPE pref.score_bytes;
CREATE FUNCTION pref._score_in(cstring) RETURNS pref.score_bytes
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteain';
CREATE FUNCTION pref._score_out(pref.score_bytes) RETURNS cstring
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteaout';
CREATE FUNCTION pref._score_recv(internal) RETURNS pref.score_bytes
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'bytearecv';
CREATE FUNCTION pref._score_send(pref.score_bytes) RETURNS bytea
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteasend';
CREATE TYPE pref.score_bytes (
    INPUT = pref._score_in, OUTPUT = pref._score_out,
    RECEIVE = pref._score_recv, SEND = pref._score_send, LIKE = pg_catalog.bytea
);
CREATE CAST (pref.score_bytes AS pg_catalog.bytea) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (pg_catalog.bytea AS pref.score_bytes) WITHOUT FUNCTION;
COMMENT ON TYPE pref.score_bytes IS 'Internal: the unchecked bytes of a pref.score or pref.location.';
COMMENT ON FUNCTION pref._score_in IS 'Internal: text input.';
COMMENT ON FUNCTION pref._score_out IS 'Internal: text output.';
COMMENT ON FUNCTION pref._score_recv IS 'Internal: binary input.';
COMMENT ON FUNCTION pref._score_send IS 'Internal: binary output.';
COMMENT ON CAST (pref.score_bytes AS pg_catalog.bytea) IS 'Equality and grouping by stored bytes.';
COMMENT ON CAST (pg_catalog.bytea AS pref.score_bytes) IS 'Builds a score or a location from its stored bytes.';

CREATE FUNCTION pref._check_score(bytea) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.check_score")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._check_score IS 'Internal: raises an error unless the bytes are a valid score.';

CREATE DOMAIN pref.score AS pref.score_bytes CONSTRAINT valid_score CHECK (pref._check_score(VALUE));
COMMENT ON DOMAIN pref.score IS 'The probability distribution of a number. pref.describe shows it.';

-- The commonest constructors test their arguments in SQL, and skip the domain's check when they pass.
-- They are not STRICT, which would stop the planner from inlining them, but they do return NULL for NULL.
CREATE FUNCTION pref._unchecked_score(bytea, bytea) RETURNS pref.score
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteacat';
COMMENT ON FUNCTION pref._unchecked_score IS 'Internal: joins bytes that are known to make a valid score.';

CREATE FUNCTION pref.certain(x float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN abs(x) <= 1e300
        THEN pref._unchecked_score(float8send(1), float8send(x))
        ELSE (float8send(1) || float8send(x))::pref.score END;
COMMENT ON FUNCTION pref.certain IS 'A score that is known exactly.';

CREATE FUNCTION pref.uniform(low float8, high float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN -1e300 <= low AND low <= high AND high <= 1e300
        THEN pref._unchecked_score(float8send(2), float8send(low) || float8send(high))
        ELSE (float8send(2) || float8send(low) || float8send(high))::pref.score END;
COMMENT ON FUNCTION pref.uniform IS 'A score that is uniform between two bounds.';

CREATE FUNCTION pref.normal(mean float8, sd float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN abs(mean) <= 1e300 AND 0 <= sd AND sd <= 1e300
        THEN pref._unchecked_score(float8send(3), float8send(mean) || float8send(sd))
        ELSE (float8send(3) || float8send(mean) || float8send(sd))::pref.score END;
COMMENT ON FUNCTION pref.normal IS 'A normal score, such as an estimate with its standard error.';

CREATE FUNCTION pref.triangular(low float8, mode float8, high float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(4) || float8send(low) || float8send(mode) || float8send(high))::pref.score;
COMMENT ON FUNCTION pref.triangular IS 'A score whose density rises from low to mode and falls to high.';

CREATE FUNCTION pref.exponential(rate float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(5) || float8send(rate))::pref.score;
COMMENT ON FUNCTION pref.exponential IS 'An exponential score, with mean 1 / rate.';

CREATE FUNCTION pref.lognormal(mu float8, sigma float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(6) || float8send(mu) || float8send(sigma))::pref.score;
COMMENT ON FUNCTION pref.lognormal IS 'A score whose logarithm is normal with mean mu and sd sigma.';

CREATE FUNCTION pref.gamma(shape float8, scale float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(7) || float8send(shape) || float8send(scale))::pref.score;
COMMENT ON FUNCTION pref.gamma IS 'A gamma score, with mean shape * scale.';

CREATE FUNCTION pref.beta(a float8, b float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(8) || float8send(a) || float8send(b))::pref.score;
COMMENT ON FUNCTION pref.beta IS 'A beta score between 0 and 1, with mean a / (a + b).';

CREATE FUNCTION pref.student_t(df float8, location float8, scale float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(9) || float8send(df) || float8send(location) || float8send(scale))::pref.score;
COMMENT ON FUNCTION pref.student_t IS 'A score of location + scale * t, where t has df degrees of freedom.';

CREATE FUNCTION pref.discrete(points float8[], probabilities float8[]) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.discrete")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.discrete IS 'A score that takes one of the points; the probabilities sum to 1.';

CREATE FUNCTION pref.histogram(edges float8[], weights float8[]) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.histogram")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.histogram IS
    'A score that falls in a bin in proportion to its weight, and is uniform within it.';

CREATE FUNCTION pref.piecewise(breaks float8[], coefficients float8[]) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.piecewise")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.piecewise IS
    'A score whose density on piece i is proportional to the sum of coefficients[i][k] * (x - breaks[i]) ^ (k - 1).';

CREATE FUNCTION pref.from_interval(estimate float8, low float8, high float8, level float8 DEFAULT 0.95) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.from_interval")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.from_interval IS
    'A two-piece normal score whose median is the estimate and whose central interval is [low, high].';

CREATE FUNCTION pref.truncated(score pref.score, low float8, high float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(14) || float8send(low) || float8send(high) || score::bytea)::pref.score;
COMMENT ON FUNCTION pref.truncated IS 'A score, given that it lies in [low, high]. Either bound may be infinite.';

CREATE FUNCTION pref.mixture(scores pref.score[], weights float8[]) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.mixture")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.mixture(pref.score[], float8[]) IS
    'One of the scores, chosen in proportion to its weight.';

CREATE FUNCTION pref.maybe(score pref.score, p float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(16) || float8send(p) || score::bytea)::pref.score;
COMMENT ON FUNCTION pref.maybe IS 'The score of a row that exists only with probability p.';

CREATE FUNCTION pref.spline(score pref.score, pieces integer) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.spline")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.spline IS 'An approximation of a score by a piecewise cubic density.';

CREATE FUNCTION pref.discretize(score pref.score, points integer) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.discretize")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.discretize IS 'An approximation of a score by equally likely points.';

CREATE FUNCTION pref.cdf(score pref.score, x float8) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.cdf")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.cdf IS 'The probability that a score is at most x, given that its row exists.';

CREATE FUNCTION pref.quantile(score pref.score, p float8) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.quantile")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.quantile IS 'The least x at which pref.cdf reaches p.';

CREATE FUNCTION pref.mean(score pref.score) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.mean")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.mean IS 'The mean of a score, given that its row exists.';

CREATE FUNCTION pref.describe(score pref.score_bytes) RETURNS jsonb
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.describe")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.describe(pref.score_bytes) IS 'The kind and parameters of a score or a location.';

CREATE FUNCTION pref._check_location(bytea) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.check_location")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._check_location IS 'Internal: raises an error unless the bytes are a valid location.';

CREATE DOMAIN pref.location AS pref.score_bytes CONSTRAINT valid_location CHECK (pref._check_location(VALUE));
COMMENT ON DOMAIN pref.location IS 'An uncertain point. Any pref.score is also a location, on a line.';

CREATE FUNCTION pref.point(coordinates float8[]) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.point")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.point IS 'A location that is known exactly, in any number of dimensions.';

CREATE FUNCTION pref.box(low float8[], high float8[]) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.box")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.box IS 'A location that is uniform in the rectangle with these corners.';

CREATE FUNCTION pref.disc(center float8[], radius float8) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.disc")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.disc IS 'A location that is uniform in a disc in the plane.';

CREATE FUNCTION pref.round_gaussian(center float8[], sd float8) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "scores.round_gaussian")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.round_gaussian IS
    'A location in the plane whose coordinates have independent normal errors of one sd.';

-- Each ranking has two forms. The first runs a query with the caller's rights and search_path; its
-- columns are an id, a score and perhaps a group. The second takes arrays, and keeps the type of the ids.

CREATE FUNCTION pref._rank_places(
    ranking text, ids text[], scores pref.score_bytes[], numbers float8[], number float8, count integer,
    ascending boolean, samples integer, seed bigint
) RETURNS TABLE (place integer, a float8, b float8, c float8, d text, e integer)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_rankings.over_arrays")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._rank_places IS 'Internal: any ranking of arrays, by place in the array.';

-- PL/Python takes no polymorphic argument. PL/pgSQL expands its arrays, so a subscript costs constant time.
CREATE FUNCTION pref._rank_arrays(
    ranking text, ids anyarray, scores pref.score_bytes[], numbers float8[], number float8, count integer,
    ascending boolean, samples integer, seed bigint
) RETURNS TABLE (id anyelement, a float8, b float8, c float8, d text, e integer)
    LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    skipped integer := array_lower(ids, 1) - 1;
    place integer;
BEGIN
    FOR place, a, b, c, d, e IN
        SELECT * FROM pref._rank_places(
            ranking, ids::text[], scores, numbers, number, count, ascending, samples, seed)
    LOOP
        id := ids[skipped + place];
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION pref._rank_arrays IS 'Internal: any ranking of arrays, by id.';

CREATE FUNCTION pref.prf(
    source text, weights float8[],
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id text, value float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_rankings.prf")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.prf(text, float8[], boolean, integer, bigint) IS
    'The expected weight of each row''s rank. Ranks past the array weigh 0.';

CREATE FUNCTION pref.prf(
    ids anyarray, scores pref.score[], weights float8[],
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id anyelement, value float8)
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE AS $$
    SELECT id, a
    FROM pref._rank_arrays('prf', ids, scores, weights, NULL, NULL, ascending, samples, seed)
$$;
COMMENT ON FUNCTION pref.prf(anyarray, pref.score[], float8[], boolean, integer, bigint) IS
    'The expected weight of each row''s rank. Ranks past the array weigh 0.';

CREATE FUNCTION pref.top_k(
    source text, k integer,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id text, probability float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_rankings.top_k")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.top_k(text, integer, boolean, integer, bigint) IS
    'The probability that each row is among the first k.';

CREATE FUNCTION pref.top_k(
    ids anyarray, scores pref.score[], k integer,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id anyelement, probability float8)
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE AS $$
    SELECT id, a
    FROM pref._rank_arrays('top_k', ids, scores, NULL, NULL, k, ascending, samples, seed)
$$;
COMMENT ON FUNCTION pref.top_k(anyarray, pref.score[], integer, boolean, integer, bigint) IS
    'The probability that each row is among the first k.';

CREATE FUNCTION pref.prf_exp(
    source text, alpha float8,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id text, value float8, log_value float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_rankings.prf_exp")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.prf_exp(text, float8, boolean, integer, bigint) IS
    'The expectation of alpha ^ rank for each row, and its logarithm.';

CREATE FUNCTION pref.prf_exp(
    ids anyarray, scores pref.score[], alpha float8,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id anyelement, value float8, log_value float8)
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE AS $$
    SELECT id, a, b
    FROM pref._rank_arrays('prf_exp', ids, scores, NULL, alpha, NULL, ascending, samples, seed)
$$;
COMMENT ON FUNCTION pref.prf_exp(anyarray, pref.score[], float8, boolean, integer, bigint) IS
    'The expectation of alpha ^ rank for each row, and its logarithm.';

CREATE FUNCTION pref.expected_rank(
    source text,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id text, expected_rank float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_rankings.expected_rank")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.expected_rank(text, boolean, integer, bigint) IS
    'The expected rank of each row, given that it exists.';

CREATE FUNCTION pref.expected_rank(
    ids anyarray, scores pref.score[],
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id anyelement, expected_rank float8)
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE AS $$
    SELECT id, a
    FROM pref._rank_arrays('expected_rank', ids, scores, NULL, NULL, NULL, ascending, samples, seed)
$$;
COMMENT ON FUNCTION pref.expected_rank(anyarray, pref.score[], boolean, integer, bigint) IS
    'The expected rank of each row, given that it exists.';

-- A row's chances arrive packed, as multiples of a unit, because unnest is far faster than PL/Python's rows.
CREATE FUNCTION pref._rank_chances(source text, max_rank integer, ascending boolean, samples integer, seed bigint)
    RETURNS TABLE (id text, unit float8, first_rank integer, last_rank integer, chances text, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 100
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_rankings.rank_distribution")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref._rank_chances IS 'Internal: pref.rank_distribution, with one row per id.';

CREATE FUNCTION pref.rank_distribution(
    source text, max_rank integer DEFAULT NULL,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id text, rank integer, probability float8, grp text)
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT id, rank, unit * units, grp FROM (
        SELECT id, unit, grp, generate_series(first_rank, last_rank) AS rank, unnest(chances::bigint[]) AS units
        FROM pref._rank_chances(source, max_rank, ascending, samples, seed) WHERE unit > 0
    ) AS unpacked WHERE units > 0;
END;
COMMENT ON FUNCTION pref.rank_distribution(text, integer, boolean, integer, bigint) IS
    'The probability of each rank that a row can have.';

CREATE FUNCTION pref.rank_distribution(
    ids anyarray, scores pref.score[], max_rank integer DEFAULT NULL,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id anyelement, rank integer, probability float8)
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE AS $$
    SELECT id, rank, unit OPERATOR(pg_catalog.*) units FROM (
        SELECT id, a AS unit, pg_catalog.generate_series(b::integer, c::integer) AS rank,
            pg_catalog.unnest(d::bigint[]) AS units
        FROM pref._rank_arrays('rank_distribution', ids, scores, NULL, NULL, max_rank, ascending, samples, seed)
        WHERE a OPERATOR(pg_catalog.>) 0
    ) AS unpacked WHERE units OPERATOR(pg_catalog.>) 0
$$;
COMMENT ON FUNCTION pref.rank_distribution(anyarray, pref.score[], integer, boolean, integer, bigint) IS
    'The probability of each rank that a row can have.';

CREATE FUNCTION pref.rank_summary(
    source text, level float8 DEFAULT 0.95,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (
    id text, expected_rank float8, sucra float8, p_first float8, rank_low integer, rank_high integer, grp text
)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_rankings.rank_summary")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.rank_summary(text, float8, boolean, integer, bigint) IS
    'The expected rank, SUCRA, chance of being first and central rank interval of each row.';

CREATE FUNCTION pref.rank_summary(
    ids anyarray, scores pref.score[], level float8 DEFAULT 0.95,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (
    id anyelement, expected_rank float8, sucra float8, p_first float8, rank_low integer, rank_high integer
)
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE AS $$
    SELECT id, a, b, c, d::integer, e
    FROM pref._rank_arrays('rank_summary', ids, scores, NULL, level, NULL, ascending, samples, seed)
$$;
COMMENT ON FUNCTION pref.rank_summary(anyarray, pref.score[], float8, boolean, integer, bigint) IS
    'The expected rank, SUCRA, chance of being first and central rank interval of each row.';

CREATE FUNCTION pref.knn(
    source text, point float8[], k integer,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id text, probability float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_rankings.knn")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.knn(text, float8[], integer, boolean, integer, bigint) IS
    'The probability that each row is among the k nearest to a point.';

CREATE FUNCTION pref.knn(
    ids anyarray, locations pref.location[], point float8[], k integer,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0
) RETURNS TABLE (id anyelement, probability float8)
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE AS $$
    SELECT id, a
    FROM pref._rank_arrays('knn', ids, locations, point, NULL, k, ascending, samples, seed)
$$;
COMMENT ON FUNCTION pref.knn(anyarray, pref.location[], float8[], integer, boolean, integer, bigint) IS
    'The probability that each row is among the k nearest to a point.';

CREATE FUNCTION pref.fit_prf(
    source text, preferred_ids text[], max_rank integer DEFAULT NULL, ascending boolean DEFAULT false,
    OUT weights float8[], OUT distance float8
) LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_learning.fit_prf")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.fit_prf IS
    'Falling weights under which pref.prf orders some rows as given, and the share of their pairs left reversed.';

CREATE FUNCTION pref.fit_prf_exp(
    source text, preferred_ids text[], ascending boolean DEFAULT false, OUT alpha float8, OUT distance float8
) LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_learning.fit_prf_exp")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.fit_prf_exp IS
    'The alpha under which pref.prf_exp orders some rows as given, and the share of their pairs left reversed.';

CREATE FUNCTION pref.approximate_prf(weights float8[], terms integer)
    RETURNS TABLE (alpha float8, coefficient float8, error float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "score_learning.approximate_prf")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.approximate_prf IS
    'Terms whose sum of coefficient * alpha ^ rank is within error of every weight in the array.';

CREATE FUNCTION pref.sparkline(heights float8[], width int DEFAULT NULL) RETURNS text
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.1.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.1.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("0.1.0", "pictures.sparkline")
return SD["call"](*args)
$python$;
COMMENT ON FUNCTION pref.sparkline IS
    'One bar per value, from 0 to the largest. With a width, neighbours are averaged into that many bars.';
