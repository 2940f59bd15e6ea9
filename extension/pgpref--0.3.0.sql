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
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.check")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._check_model IS 'Internal: raises an error unless the text is a valid model.';

CREATE DOMAIN pref.model AS pref.model_text CONSTRAINT valid_model CHECK (pref._check_model(VALUE));
COMMENT ON DOMAIN pref.model IS 'A probability distribution over the rankings of a set of items.';

CREATE FUNCTION pref.mallows(ranking text[], phi float8) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.mallows")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.mallows IS
    'A Mallows model: each pair out of the reference order multiplies the probability by phi (0 to 1).';

CREATE FUNCTION pref.generalized_mallows(ranking text[], phis float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.generalized_mallows")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.generalized_mallows IS 'A Mallows model in which each item is inserted with its own phi.';

CREATE FUNCTION pref.rim(ranking text[], insertion float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.rim")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.rim IS
    'A repeated insertion model: row i of the square matrix holds the i insertion probabilities of item i, then zeros.';

CREATE FUNCTION pref.plackett_luce(items text[], worths float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.plackett_luce")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.plackett_luce IS
    'A Plackett-Luce model: each rank goes to a remaining item in proportion to its worth.';

CREATE FUNCTION pref.joint_normal(items text[], means float8[], covariance float8[], ascending boolean DEFAULT false)
    RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.joint_normal")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.joint_normal IS
    'The model that orders items by correlated normal scores, highest first. The covariance may be singular.';

CREATE FUNCTION pref.mixture(models pref.model[], weights float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.mixture")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.mixture(pref.model[], float8[]) IS
    'A mixture of models over the same items. The weights are relative.';

CREATE FUNCTION pref.among(model pref.model, items text[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.among")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.among(pref.model, text[]) IS
    'The order of the listed items alone, with ranks counted among them. A fit keeps its uncertainty.';

CREATE FUNCTION pref.items(model pref.model) RETURNS text[]
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.items")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.items(pref.model) IS 'The items of a model, in its reference order.';

CREATE FUNCTION pref.describe(model pref.model) RETURNS jsonb
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.describe")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.describe(pref.model) IS
    'The kind and parameters of a model; also the report of a fit, and the updated weights of a conditioned mixture.';

CREATE FUNCTION pref.likelihood(model pref.model, ranking text[]) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.likelihood")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.likelihood IS 'The probability of one full ranking.';

CREATE FUNCTION pref.sample(model pref.model, n integer, seed bigint DEFAULT 0) RETURNS SETOF text[]
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.sample")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.sample IS 'n random rankings. The same seed gives the same rankings.';

-- to_json and to_jsonb look for the cast to json.
CREATE FUNCTION pref._model_json(pref.model_text) RETURNS json
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN $1::text::json;
CREATE FUNCTION pref._model_jsonb(pref.model_text) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN $1::text::jsonb;
CREATE FUNCTION pref._model_from_jsonb(jsonb) RETURNS pref.model_text
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("models.from_json")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
CREATE CAST (pref.model_text AS json) WITH FUNCTION pref._model_json(pref.model_text);
CREATE CAST (pref.model_text AS jsonb) WITH FUNCTION pref._model_jsonb(pref.model_text);
CREATE CAST (jsonb AS pref.model_text) WITH FUNCTION pref._model_from_jsonb(jsonb) AS ASSIGNMENT;
COMMENT ON FUNCTION pref._model_json IS 'Internal: the cast to json.';
COMMENT ON FUNCTION pref._model_jsonb IS 'Internal: the cast to jsonb.';
COMMENT ON FUNCTION pref._model_from_jsonb IS 'Internal: the cast from jsonb.';
COMMENT ON CAST (pref.model_text AS json) IS 'The stored form of a model.';
COMMENT ON CAST (pref.model_text AS jsonb) IS 'The stored form of a model.';
COMMENT ON CAST (jsonb AS pref.model_text) IS 'A model from its stored form.';

-- A row of a table arrives as an array of integers, which SQL reads far faster than floats or rows.
CREATE FUNCTION pref._unpacked(cell bigint) RETURNS float8
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN (cell >> 10)::float8 * 0.5::float8 ^ (52 + (cell & 1023))::float8;
COMMENT ON FUNCTION pref._unpacked IS 'Internal: the probability that a cell of a table stands for.';

CREATE FUNCTION pref._positions(model pref.model, max_rank integer, tolerance float8, seed bigint)
    RETURNS TABLE (item text, cells text)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 10 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_ranks.positions")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._positions IS 'Internal: pref.positions, with one row per item.';

CREATE FUNCTION pref.positions(
    model pref.model, max_rank integer DEFAULT NULL, tolerance float8 DEFAULT 0, seed bigint DEFAULT 0
) RETURNS TABLE (item text, rank integer, probability float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT item, rank, pref._unpacked(cell) FROM (
        SELECT item, generate_series(1, cardinality(cells)) AS rank, unnest(cells) AS cell FROM (
            SELECT item, cells::bigint[]
            FROM pref._positions(model, coalesce(max_rank, 2147483647), tolerance, seed) OFFSET 0
        ) AS packed
    ) AS unnested;
END;
COMMENT ON FUNCTION pref.positions IS
    'The probability of each item at each rank, up to max_rank. With a tolerance, it is sampled if that is cheaper.';

CREATE FUNCTION pref._pairwise(model pref.model, tolerance float8, seed bigint) RETURNS TABLE (item text, cells text)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 10 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_ranks.pairwise")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._pairwise IS 'Internal: pref.pairwise, with one row per item.';

CREATE FUNCTION pref.pairwise(model pref.model, tolerance float8 DEFAULT 0, seed bigint DEFAULT 0)
    RETURNS TABLE (better text, worse text, probability float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT better, worse, pref._unpacked(cell) FROM (
        SELECT t.item AS better, unnest(items) AS worse, unnest(t.cells::bigint[]) AS cell
        FROM pref.items(model) AS items, pref._pairwise(model, tolerance, seed) AS t
    ) AS unnested WHERE better <> worse;
END;
COMMENT ON FUNCTION pref.pairwise IS 'For each two different items, the probability that one is ranked above the other.';

CREATE FUNCTION pref._all_positions(model pref.model) RETURNS TABLE (item text, rank integer, probability float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT item, rank, probability FROM pref.positions(model);
END;
COMMENT ON FUNCTION pref._all_positions IS 'Internal: pref.positions, as views from version 0.1.0 hold it.';

CREATE FUNCTION pref._exact_pairwise(model pref.model) RETURNS TABLE (better text, worse text, probability float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT better, worse, probability FROM pref.pairwise(model);
END;
COMMENT ON FUNCTION pref._exact_pairwise IS 'Internal: pref.pairwise, as views from version 0.1.0 hold it.';

CREATE FUNCTION pref.top_k(model pref.model, k integer, tolerance float8 DEFAULT 0, seed bigint DEFAULT 0)
    RETURNS TABLE (item text, probability float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 20 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_ranks.top_k")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.top_k(pref.model, integer, float8, bigint) IS
    'The probability that each item of a model is among the first k.';

CREATE FUNCTION pref.rank_summary(
    model pref.model, level float8 DEFAULT 0.95, tolerance float8 DEFAULT 0, seed bigint DEFAULT 0
) RETURNS TABLE (item text, expected_rank float8, sucra float8, p_first float8, rank_low integer, rank_high integer)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 20 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_ranks.rank_summary")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.rank_summary(pref.model, float8, float8, bigint) IS
    'The expected rank, SUCRA, chance of being first and central rank interval of each item of a model.';

CREATE FUNCTION pref.top_matchings(model pref.model, pattern text, labels jsonb DEFAULT '{}')
    RETURNS TABLE (matching jsonb, probability float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 20 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_ranks.top_matchings")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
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
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_ranks.joint_positions")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.joint_positions(pref.model, text[], jsonb, text) IS
    'The probability of each combination of ranks, such as first(a) and last(b), together with the event if one is given.';

CREATE FUNCTION pref._prob(pref.model, text, text, float8, bigint) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_language.prob")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._prob(pref.model, text, text, float8, bigint) IS 'Internal: pref.prob with its labels as JSON text.';

-- Once this is inlined, constant labels are turned into text when the query is planned, not for each row.
CREATE FUNCTION pref.prob(
    model pref.model, event text, labels jsonb DEFAULT '{}', tolerance float8 DEFAULT 0, seed bigint DEFAULT 0
) RETURNS float8
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN pref._prob(model, event, labels::text, tolerance, seed);
COMMENT ON FUNCTION pref.prob(pref.model, text, jsonb, float8, bigint) IS
    'The probability of an event, exact unless it has a tolerance. labels maps each label to an array of items.';

CREATE FUNCTION pref._prob(pref.model, text, text) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_language.lenient_prob")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._prob(pref.model, text, text) IS 'Internal: pref._lenient_prob with its labels as JSON text.';

-- A row that 0.1.0 took must still restore, so quoted items and constants are not checked. Any other event
-- inlines just as pref.prob does, and its index goes on serving that function.
CREATE FUNCTION pref._lenient_prob(model pref.model, event text, labels jsonb DEFAULT '{}') RETURNS float8
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN event COLLATE "C" ~ '[''$]|[0-9][[:space:]]*[<>=!]+[-+[:space:]]*[0-9]'
        THEN pref._prob(model, event, labels::text)
        ELSE pref._prob(model, event, labels::text, 0, 0) END;
COMMENT ON FUNCTION pref._lenient_prob IS 'Internal: the pref.prob that objects created under 0.1.0 call.';

-- An event is a checked domain over a base type of its own, as a model is. The aggregates take a twin of that
-- type from the numeric category, so that any_of(NULL), any_of('0.5') and any_of($1) mean probabilities: among
-- the types of one category PostgreSQL prefers float8, but it does not choose between categories.
DO $types$
DECLARE
    kind text;
    category text;
BEGIN
    FOR kind, category IN VALUES ('event_text', 'U'), ('witness', 'N') LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE TYPE pref.%1$s;
            CREATE FUNCTION pref._%1$s_in(cstring) RETURNS pref.%1$s
                LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'textin';
            CREATE FUNCTION pref._%1$s_out(pref.%1$s) RETURNS cstring
                LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'textout';
            CREATE FUNCTION pref._%1$s_recv(internal) RETURNS pref.%1$s
                LANGUAGE internal STABLE STRICT PARALLEL SAFE AS 'textrecv';
            CREATE FUNCTION pref._%1$s_send(pref.%1$s) RETURNS bytea
                LANGUAGE internal STABLE STRICT PARALLEL SAFE AS 'textsend';
            CREATE TYPE pref.%1$s (
                INPUT = pref._%1$s_in, OUTPUT = pref._%1$s_out, RECEIVE = pref._%1$s_recv, SEND = pref._%1$s_send,
                LIKE = pg_catalog.text, CATEGORY = %2$L
            );
            COMMENT ON FUNCTION pref._%1$s_in IS 'Internal: text input.';
            COMMENT ON FUNCTION pref._%1$s_out IS 'Internal: text output.';
            COMMENT ON FUNCTION pref._%1$s_recv IS 'Internal: binary input.';
            COMMENT ON FUNCTION pref._%1$s_send IS 'Internal: binary output.';
        $sql$, kind, category);
    END LOOP;
END
$types$;
CREATE CAST (pref.event_text AS pg_catalog.bytea) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (pref.event_text AS pref.witness) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (pref.witness AS pg_catalog.bytea) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (pref.witness AS pg_catalog.text) WITHOUT FUNCTION;
COMMENT ON TYPE pref.event_text IS 'Internal: the unchecked text of a pref.event.';
COMMENT ON TYPE pref.witness IS 'Internal: a pref.event as any_of and all_of take it.';
COMMENT ON CAST (pref.event_text AS pg_catalog.bytea) IS 'Equality and grouping by stored bytes.';
COMMENT ON CAST (pref.event_text AS pref.witness) IS 'Lets any_of and all_of take events.';
COMMENT ON CAST (pref.witness AS pg_catalog.bytea) IS 'Lets any_of and all_of take DISTINCT.';
COMMENT ON CAST (pref.witness AS pg_catalog.text) IS 'Lets any_of and all_of gather events.';

CREATE FUNCTION pref._check_event(pref.event_text) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.check")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._check_event IS 'Internal: raises an error unless the text is a valid event.';

CREATE DOMAIN pref.event AS pref.event_text CONSTRAINT valid_event CHECK (pref._check_event(VALUE));
COMMENT ON DOMAIN pref.event IS 'Something that is true or false of a ranking.';

-- to_json and to_jsonb look for the cast to json.
CREATE FUNCTION pref._event_json(pref.event_text) RETURNS json
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.as_json")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
CREATE FUNCTION pref._event_jsonb(pref.event_text) RETURNS jsonb
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.as_json")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
CREATE FUNCTION pref._event_from_jsonb(jsonb) RETURNS pref.event_text
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.from_json")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
CREATE CAST (pref.event_text AS json) WITH FUNCTION pref._event_json(pref.event_text);
CREATE CAST (pref.event_text AS jsonb) WITH FUNCTION pref._event_jsonb(pref.event_text);
CREATE CAST (jsonb AS pref.event_text) WITH FUNCTION pref._event_from_jsonb(jsonb) AS ASSIGNMENT;
COMMENT ON FUNCTION pref._event_json IS 'Internal: the cast to json.';
COMMENT ON FUNCTION pref._event_jsonb IS 'Internal: the cast to jsonb.';
COMMENT ON FUNCTION pref._event_from_jsonb IS 'Internal: the cast from jsonb.';
COMMENT ON CAST (pref.event_text AS json) IS 'The stored form of an event, without its digest.';
COMMENT ON CAST (pref.event_text AS jsonb) IS 'The stored form of an event, without its digest.';
COMMENT ON CAST (jsonb AS pref.event_text) IS 'An event from its stored form.';

CREATE FUNCTION pref.above(VARIADIC items text[]) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.above")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.above(text[]) IS 'The event that these items come in this order.';

CREATE FUNCTION pref.in_top(item text, k integer) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.in_top")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.in_top(text, integer) IS 'The event that the item has a rank of at most k.';

-- PostgreSQL reads pref.event('a literal') as a cast, which is why the domain also takes the event language.
CREATE FUNCTION pref.event(event text, labels jsonb DEFAULT '{}') RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.event")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.event IS 'An event of the event language, as a value.';

CREATE FUNCTION pref.and(VARIADIC events pref.event[]) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.conjunction")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.and IS 'The event that all of these hold.';

CREATE FUNCTION pref.or(VARIADIC events pref.event[]) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.disjunction")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.or IS 'The event that at least one of these holds.';

CREATE FUNCTION pref.not(event pref.event) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.negation")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.not IS 'The event that this one does not hold.';

CREATE FUNCTION pref._witness_flush(text) RETURNS text
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.flush")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._witness_flush IS 'Internal: moves the recent rows of any_of or all_of into this process.';

-- Rows gather in the state, so that Python is called once for many of them.
CREATE FUNCTION pref._witness_step(state text, event pref.witness) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE AS $$
BEGIN
    IF pg_catalog.octet_length(state) OPERATOR(pg_catalog.>) 4000 THEN
        state := pref._witness_flush(state);
    END IF;
    RETURN pg_catalog.textcat(state, pg_catalog.textcat(E'\x1e', event::pg_catalog.text));
END
$$;
COMMENT ON FUNCTION pref._witness_step IS 'Internal: adds an event to any_of or all_of.';

CREATE FUNCTION pref._any_witness(text) RETURNS pref.event
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.any_of")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._any_witness IS 'Internal: the result of any_of over events.';

CREATE FUNCTION pref._all_witnesses(text) RETURNS pref.event
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_values.all_of")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._all_witnesses IS 'Internal: the result of all_of.';

CREATE AGGREGATE pref.any_of(event pref.witness) (
    SFUNC = pref._witness_step, STYPE = text, INITCOND = '', FINALFUNC = pref._any_witness, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.any_of(pref.witness) IS
    'The event that at least one of these events holds, passing over those that name an unranked item. False over no rows.';

CREATE AGGREGATE pref.all_of(event pref.witness) (
    SFUNC = pref._witness_step, STYPE = text, INITCOND = '', FINALFUNC = pref._all_witnesses, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.all_of(pref.witness) IS
    'The event that all of these events hold, passing over those that name an unranked item. True over no rows, with a warning.';

-- PL/pgSQL passes an event by pointer, so a long one need reach Python only once. Each function below first
-- tries its Python function with the event's head alone, and gets nothing if this process has not read the rest.
CREATE FUNCTION pref._event_head(event bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN octet_length(event) > 500 THEN substr(event, 1, 45) END;
COMMENT ON FUNCTION pref._event_head IS 'Internal: the start of a long event, which holds its digest.';

CREATE FUNCTION pref._event_prob(pref.model, pref.event, float8, bigint) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_questions.prob")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._event_prob IS 'Internal: pref.prob of an event value.';

CREATE FUNCTION pref._head_prob(pref.model, bytea, float8, bigint) RETURNS float8
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_questions.prob")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._head_prob IS 'Internal: pref.prob of the event with this head, if it is known.';

-- The arguments are those of the other pref.prob, because a third that is not jsonb would make
-- pref.prob(model, 'a > b', '{...}') ambiguous.
CREATE FUNCTION pref.prob(
    model pref.model, event pref.event, labels jsonb DEFAULT '{}', tolerance float8 DEFAULT 0, seed bigint DEFAULT 0
) RETURNS float8 LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF labels OPERATOR(pg_catalog.<>) '{}'::pg_catalog.jsonb THEN
        RAISE invalid_parameter_value USING MESSAGE = 'an event value takes no labels',
            HINT = 'Give them to pref.event(text, labels).';
    END IF;
    RETURN COALESCE(
        pref._head_prob(model, pref._event_head(event), tolerance, seed),
        pref._event_prob(model, event, tolerance, seed)
    );
END
$$;
COMMENT ON FUNCTION pref.prob(pref.model, pref.event, jsonb, float8, bigint) IS
    'The probability of an event value, exact unless it has a tolerance. It has its own labels, so labels must be empty.';

CREATE FUNCTION pref._event_given(pref.model, pref.event) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_questions.given")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._event_given IS 'Internal: pref.given an event value.';

CREATE FUNCTION pref._head_given(pref.model, bytea) RETURNS pref.model
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_questions.given")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._head_given IS 'Internal: pref.given the event with this head, if it is known.';

CREATE FUNCTION pref.given(model pref.model, event pref.event) RETURNS pref.model
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN COALESCE(pref._head_given(model, pref._event_head(event)), pref._event_given(model, event));
END
$$;
COMMENT ON FUNCTION pref.given(pref.model, pref.event) IS 'The model conditioned on an event value.';

CREATE FUNCTION pref._event_joint(pref.model, text[], jsonb, pref.event) RETURNS TABLE (ranks integer[], p float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_questions.joint_positions")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._event_joint IS 'Internal: pref.joint_positions with an event value.';

CREATE FUNCTION pref._head_joint(pref.model, text[], jsonb, bytea) RETURNS TABLE (ranks integer[], p float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_questions.joint_positions")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._head_joint IS 'Internal: pref.joint_positions with the event with this head, if it is known.';

-- With a default for labels, or without them, calls of the other pref.joint_positions would be ambiguous.
CREATE FUNCTION pref.joint_positions(model pref.model, terms text[], labels jsonb, event pref.event)
    RETURNS TABLE (positions integer[], probability float8) LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN QUERY SELECT * FROM pref._head_joint(model, terms, labels, pref._event_head(event));
    IF NOT FOUND THEN
        RETURN QUERY SELECT * FROM pref._event_joint(model, terms, labels, event);
    END IF;
END
$$;
COMMENT ON FUNCTION pref.joint_positions(pref.model, text[], jsonb, pref.event) IS
    'The probability of each combination of ranks together with an event value.';

CREATE FUNCTION pref.explain(model pref.model, event pref.event) RETURNS SETOF text
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE ROWS 5 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("event_questions.explain")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.explain(pref.model, pref.event) IS
    'What an event value comes to for this model, in the event language, the method that answers it, and those that lost.';

CREATE FUNCTION pref._check_ballot(pref.ballot_text) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("ballots.check")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._check_ballot IS 'Internal: raises an error unless the text is a valid ballot.';

CREATE DOMAIN pref.ballot AS pref.ballot_text CONSTRAINT valid_ballot CHECK (pref._check_ballot(VALUE));
COMMENT ON DOMAIN pref.ballot IS 'What one voter said: a full, truncated or tied ranking, or pairwise choices.';

CREATE FUNCTION pref.ballot(ranking text[], unranked text) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("ballots.ballot")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.ballot IS
    'A ballot from items, best first. Items left out are worse (unranked is ''last'') or unseen (''unknown'').';

CREATE FUNCTION pref.pairs(better text[], worse text[]) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("ballots.pairs")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.pairs IS 'A ballot from pairwise choices: each better[i] is preferred to worse[i].';

CREATE FUNCTION pref.among(ballot pref.ballot, items text[]) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("ballots.among")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.among(pref.ballot, text[]) IS 'What a ballot says of the listed items alone.';

CREATE FUNCTION pref.describe(ballot pref.ballot) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN ballot::pg_catalog.text::pg_catalog.jsonb;
COMMENT ON FUNCTION pref.describe(pref.ballot) IS 'The ranking or the pairs of a ballot.';

CREATE FUNCTION pref._ballot_final(state text[]) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("ballots.from_rows")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._ballot_final IS 'Internal: the result of ballot_agg.';

CREATE FUNCTION pref._ballot_set_aside(state text[]) RETURNS text[]
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("ballots.set_aside")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._ballot_set_aside IS 'Internal: keeps the rows of a long ballot in Python.';

-- Each step copies the state, so it is kept short.
CREATE FUNCTION pref._ballot_step(state text[], item text, rank numeric, unranked text) RETURNS text[]
    LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $$
BEGIN
    IF pg_catalog.cardinality(state) OPERATOR(pg_catalog.>) 600 THEN
        state := pref._ballot_set_aside(state);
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

-- to_json and to_jsonb look for the cast to json.
CREATE FUNCTION pref._ballot_json(pref.ballot_text) RETURNS json
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN $1::text::json;
CREATE FUNCTION pref._ballot_jsonb(pref.ballot_text) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN $1::text::jsonb;
CREATE FUNCTION pref._ballot_from_jsonb(jsonb) RETURNS pref.ballot_text
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("ballots.from_json")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
CREATE CAST (pref.ballot_text AS json) WITH FUNCTION pref._ballot_json(pref.ballot_text);
CREATE CAST (pref.ballot_text AS jsonb) WITH FUNCTION pref._ballot_jsonb(pref.ballot_text);
CREATE CAST (jsonb AS pref.ballot_text) WITH FUNCTION pref._ballot_from_jsonb(jsonb) AS ASSIGNMENT;
COMMENT ON FUNCTION pref._ballot_json IS 'Internal: the cast to json.';
COMMENT ON FUNCTION pref._ballot_jsonb IS 'Internal: the cast to jsonb.';
COMMENT ON FUNCTION pref._ballot_from_jsonb IS 'Internal: the cast from jsonb.';
COMMENT ON CAST (pref.ballot_text AS json) IS 'The stored form of a ballot.';
COMMENT ON CAST (pref.ballot_text AS jsonb) IS 'The stored form of a ballot.';
COMMENT ON CAST (jsonb AS pref.ballot_text) IS 'A ballot from its stored form.';

CREATE FUNCTION pref.marked_ballot(
    marks text[], skip text[] DEFAULT '{}', stop text[] DEFAULT '{}', max_skips integer DEFAULT NULL
) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("ballots.marked_ballot")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.marked_ballot IS
    'A ballot as cast. Blanks, repeats and marks in skip are passed over. A mark in stop ends it, as do more than max_skips skipped ranks in a row.';

CREATE FUNCTION pref.given(model pref.model, ballot pref.ballot) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("evidence.given_ballot")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.given(pref.model, pref.ballot) IS 'The model conditioned on a ballot.';

CREATE FUNCTION pref.log_likelihood(model pref.model, ballot pref.ballot) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("evidence.log_likelihood")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.log_likelihood(pref.model, pref.ballot) IS
    'The logarithm of the probability that a ranking agrees with the ballot; -Infinity if none can.';

CREATE FUNCTION pref.log_likelihood(model pref.model, ballot pref.ballot, tolerance float8, seed bigint DEFAULT 0)
    RETURNS float8 LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("evidence.log_likelihood")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.log_likelihood(pref.model, pref.ballot, float8, bigint) IS
    'The same logarithm to within a tolerance, by sampling if that is cheaper.';

-- The state of these aggregates is a handle for ballots that the process keeps in Python. They are
-- therefore never split between workers, and never window functions. The handle keeps its released name, ticket.
CREATE FUNCTION pref._fit_step(ticket bigint, ballot pref.ballot) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("fitting.step")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._fit_step(bigint, pref.ballot) IS 'Internal: adds a ballot to a fit.';

CREATE FUNCTION pref._fit_step(ticket bigint, ballot pref.ballot, voters float8) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("fitting.step")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._fit_step(bigint, pref.ballot, float8) IS 'Internal: adds a ballot to a fit.';

CREATE FUNCTION pref._fit_step(ticket bigint, ballot pref.ballot, voters float8, components integer) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("fitting.step")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._fit_step(bigint, pref.ballot, float8, integer) IS 'Internal: adds a ballot to a fit.';

CREATE FUNCTION pref._fit_mallows_final(ticket bigint) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("fitting.mallows")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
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
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("fitting.plackett_luce")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._fit_plackett_luce_final IS 'Internal: the result of fit_plackett_luce.';

CREATE AGGREGATE pref.fit_plackett_luce(ballot pref.ballot) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_plackett_luce_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_plackett_luce(pref.ballot) IS
    'pref.fit_ratings of ballots, as an aggregate; pref.describe reports on the fit.';

CREATE AGGREGATE pref.fit_plackett_luce(ballot pref.ballot, voters float8) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_plackett_luce_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_plackett_luce(pref.ballot, float8) IS
    'pref.fit_ratings of ballots, with each ballot counted voters times.';

CREATE AGGREGATE pref.fit_plackett_luce(ballot pref.ballot, voters float8, components integer) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_plackett_luce_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_plackett_luce(pref.ballot, float8, integer) IS
    'A mixture of that many Plackett-Luce models, the best of several starts.';

-- Python keeps games too. But a call of PL/Python costs more than all that is done with
-- a game, so the state is text: a handle, then lines of games that wait to be sent together.
CREATE FUNCTION pref._send_games(state text, a text, b text, outcome float8, games float8, features float8[])
    RETURNS text
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("fitting.send_games")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._send_games IS 'Internal: adds the waiting games and one more to a fit.';

CREATE FUNCTION pref._queue_game(state text, a text, b text, outcome float8, games float8, features float8[])
    RETURNS text LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN CASE
    WHEN octet_length(state) < 3000 AND (a || b) COLLATE "C" NOT LIKE E'%\n%'
        AND outcome IS NOT NULL AND games IS NOT NULL AND features IS NOT NULL
    THEN state || (E'\n' || a || E'\n' || b || E'\n' || encode(float8send(outcome) || CASE
        WHEN cardinality(features) = 0 THEN float8send(games) ELSE float8send(games) || array_send(features)
    END, 'hex'))
    ELSE pref._send_games(state, a, b, outcome, games, features)
END;
COMMENT ON FUNCTION pref._queue_game IS 'Internal: adds a game to those that wait, if it can be written as lines.';

-- PL/pgSQL inlines the expression above, and runs it several times faster than an SQL function would.
CREATE FUNCTION pref._game_step(state text, a text, b text, outcome float8) RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS $$ BEGIN RETURN pref._queue_game(state, a, b, outcome, 1, '{}'); END $$;
COMMENT ON FUNCTION pref._game_step(text, text, text, float8) IS 'Internal: adds a game to a fit.';

CREATE FUNCTION pref._game_step(state text, a text, b text, outcome float8, games float8) RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS $$ BEGIN RETURN pref._queue_game(state, a, b, outcome, games, '{}'); END $$;
COMMENT ON FUNCTION pref._game_step(text, text, text, float8, float8) IS 'Internal: adds a game to a fit.';

CREATE FUNCTION pref._game_step(state text, a text, b text, outcome float8, games float8, features float8[])
    RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS $$ BEGIN RETURN pref._queue_game(state, a, b, outcome, games, features); END $$;
COMMENT ON FUNCTION pref._game_step(text, text, text, float8, float8, float8[]) IS 'Internal: adds a game to a fit.';

CREATE FUNCTION pref._fit_bradley_terry_final(state text) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("fitting.bradley_terry")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._fit_bradley_terry_final IS 'Internal: the result of fit_bradley_terry.';

CREATE AGGREGATE pref.fit_bradley_terry(a text, b text, outcome float8) (
    SFUNC = pref._game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(text, text, float8) IS
    'pref.fit_ratings of games, as an aggregate. The outcome is a''s share: 1, 0, or 0.5 for a draw.';

CREATE AGGREGATE pref.fit_bradley_terry(a text, b text, outcome float8, games float8) (
    SFUNC = pref._game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(text, text, float8, float8) IS
    'pref.fit_ratings of games, with each row counted games times.';

CREATE AGGREGATE pref.fit_bradley_terry(a text, b text, outcome float8, games float8, features float8[]) (
    SFUNC = pref._game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(text, text, float8, float8, float8[]) IS
    'pref.fit_ratings of games, in which each feature times its coefficient adds to a''s log-odds.';

-- The same for keys that are not text, and for outcomes that are Boolean.
CREATE FUNCTION pref._share(outcome boolean) RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN outcome::integer;
CREATE FUNCTION pref._share(outcome float8) RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN outcome;
COMMENT ON FUNCTION pref._share(boolean) IS 'Internal: an outcome as a number.';
COMMENT ON FUNCTION pref._share(float8) IS 'Internal: an outcome as a number.';

CREATE FUNCTION pref._key_text(key anyelement) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN pg_catalog.pg_typeof(key) OPERATOR(pg_catalog.=) ANY ('{int2,int4,int8,uuid,text,varchar,int4[],int8[],uuid[]}'::pg_catalog.regtype[])
        THEN key::pg_catalog.text ELSE pref._item_text(key) END
$$;
COMMENT ON FUNCTION pref._key_text IS 'Internal: pref._item_text, which is slow, only for the types that need it.';

CREATE FUNCTION pref._keyed_game_step(
    state text, a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray
) RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL SAFE AS $$ BEGIN
    RETURN pref._game_step(state, pref._key_text(a), pref._key_text(b), pref._share(outcome));
END $$;
COMMENT ON FUNCTION pref._keyed_game_step(text, anycompatiblenonarray, anycompatiblenonarray, anynonarray) IS
    'Internal: adds a game to a fit.';

CREATE AGGREGATE pref.fit_bradley_terry(
    a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray
) (
    SFUNC = pref._keyed_game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(anycompatiblenonarray, anycompatiblenonarray, anynonarray) IS
    'pref.fit_bradley_terry, for keys of any type and Boolean outcomes.';

CREATE FUNCTION pref._keyed_game_step(
    state text, a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray, games float8
) RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL SAFE AS $$ BEGIN
    RETURN pref._game_step(state, pref._key_text(a), pref._key_text(b), pref._share(outcome), games);
END $$;
COMMENT ON FUNCTION pref._keyed_game_step(text, anycompatiblenonarray, anycompatiblenonarray, anynonarray, float8) IS
    'Internal: adds a game to a fit.';

CREATE AGGREGATE pref.fit_bradley_terry(
    a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray, games float8
) (
    SFUNC = pref._keyed_game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(anycompatiblenonarray, anycompatiblenonarray, anynonarray, float8) IS
    'pref.fit_bradley_terry, for keys of any type and Boolean outcomes.';

CREATE FUNCTION pref._keyed_game_step(
    state text, a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray, games float8, features float8[]
) RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL SAFE AS $$ BEGIN
    RETURN pref._game_step(state, pref._key_text(a), pref._key_text(b), pref._share(outcome), games, features);
END $$;
COMMENT ON FUNCTION pref._keyed_game_step(text, anycompatiblenonarray, anycompatiblenonarray, anynonarray, float8, float8[]) IS
    'Internal: adds a game to a fit.';

CREATE AGGREGATE pref.fit_bradley_terry(
    a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray, games float8, features float8[]
) (
    SFUNC = pref._keyed_game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(anycompatiblenonarray, anycompatiblenonarray, anynonarray, float8, float8[]) IS
    'pref.fit_bradley_terry, for keys of any type and Boolean outcomes.';

CREATE FUNCTION pref._rating_estimates(model pref.model, level float8, reference text[])
    RETURNS TABLE (item text, rating float8, se float8, low float8, high float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 30 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("leaderboards.estimates")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._rating_estimates IS 'Internal: the columns of pref.ratings that need no draws.';

CREATE FUNCTION pref._rating_ranks(model pref.model, level float8, tolerance float8, seed bigint) RETURNS float8[]
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("leaderboards.ranks")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._rating_ranks IS 'Internal: p_first, rank_low and rank_high for each item of a fitted model.';

-- The ranks cost far more than the rest. As a WITH query they are drawn only if one of their columns is read.
CREATE FUNCTION pref.ratings(
    model pref.model, level float8 DEFAULT 0.95, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0,
    reference text[] DEFAULT NULL
) RETURNS TABLE (
    item text, rating float8, se float8, low float8, high float8, p_first float8, rank_low integer, rank_high integer
) LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 30
BEGIN ATOMIC
    WITH ranks AS MATERIALIZED (SELECT pref._rating_ranks(model, level, tolerance, seed) AS cells OFFSET 0)
    SELECT e.item, e.rating, e.se, e.low, e.high,
           (SELECT cells[e.place][1] FROM ranks),
           (SELECT cells[e.place][2]::integer FROM ranks),
           (SELECT cells[e.place][3]::integer FROM ranks)
    FROM pref._rating_estimates(model, level, reference) WITH ORDINALITY AS e (item, rating, se, low, high, place);
END;
COMMENT ON FUNCTION pref.ratings IS
    'The leaderboard of a fitted model, best first: log worths less their mean, with intervals for them and for the ranks.';

CREATE FUNCTION pref.coefficients(model pref.model)
    RETURNS TABLE (feature integer, coefficient float8, se float8, name text)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 3 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("leaderboards.coefficients")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.coefficients IS 'What one unit of each feature adds to the log-odds of a game, or to the log worth of an entry.';

CREATE FUNCTION pref.strengths(model pref.model) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("leaderboards.strengths")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.strengths IS
    'A model of the order of the true ratings. The fitted model itself describes the next game.';

CREATE FUNCTION pref.forecast(model pref.model, a text, b text, features jsonb DEFAULT '{}')
    RETURNS TABLE (win float8, draw float8, loss float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 1 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("leaderboards.forecast")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.forecast(pref.model, text, text, jsonb) IS
    'The chances that a wins, draws and loses one game against b, allowing for the uncertainty of the ratings.';

CREATE FUNCTION pref.forecast(model pref.model, a text[], b text[], features jsonb DEFAULT '{}')
    RETURNS TABLE (win float8, draw float8, loss float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 1 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("leaderboards.forecast")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.forecast(pref.model, text[], text[], jsonb) IS 'The same for two teams.';

CREATE FUNCTION pref._history(model pref.model) RETURNS TABLE (item text, epoch float8, rating float4, se float4)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("leaderboards.history")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._history IS 'Internal: pref.history, with times in seconds.';

CREATE FUNCTION pref.history(model pref.model) RETURNS TABLE (item text, at timestamptz, rating float8, se float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT item, to_timestamp(epoch), rating::float8, se::float8 FROM pref._history(model);
END;
COMMENT ON FUNCTION pref.history IS 'The course of each rating, in a model that was fitted over time.';

CREATE FUNCTION pref.rank_sets(
    model pref.model, level float8 DEFAULT 0.95, simultaneous boolean DEFAULT true, seed bigint DEFAULT 0
) RETURNS TABLE (item text, rank integer, rank_low integer, rank_high integer)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE COST 10000 ROWS 30 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("leaderboards.sets_of_ranks")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.rank_sets IS
    'Confidence sets for the true ranks of estimates, which hold for all items at once unless simultaneous is false.';

CREATE FUNCTION pref.replicates(model pref.model, n integer, seed bigint DEFAULT 0)
    RETURNS TABLE (replicate integer, model pref.model)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("leaderboards.replicates")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.replicates IS
    'n models that could be the true one, given a fit. Percentiles of any answer over them are its margin of error.';

CREATE FUNCTION pref.fit_ratings(
    source text, features text[] DEFAULT '{}', prior_sd float8 DEFAULT NULL, drift float8 DEFAULT NULL,
    components integer DEFAULT 1
) RETURNS TABLE (model pref.model, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 100000 ROWS 1
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("rating_sources.fit_ratings")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.fit_ratings IS
    'Ratings with their covariance, from games, ballots or entries that may be weighted, clustered and dated.';

CREATE FUNCTION pref.resample(voters float8, key text, replicate bigint) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("resampling.weight")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.resample IS
    'A Bayesian bootstrap weight: gamma with mean and variance voters, fixed by the key and the replicate.';

CREATE FUNCTION pref.segments(model pref.model)
    RETURNS TABLE (segment integer, weight float8, model pref.model, component integer)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 3 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("segments.segments")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.segments IS 'The components of a mixture, largest first. After given, their weights allow for the evidence.';

CREATE FUNCTION pref.expected_scores(tbl regclass, rule text) RETURNS TABLE (item text, score float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE ROWS 100 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("expected_scores.by_rule")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.expected_scores(regclass, text) IS
    'Each item''s expected score over a table''s sessions, best first: plurality, borda, veto or k-approval.';

CREATE FUNCTION pref.expected_scores(tbl regclass, points float8[]) RETURNS TABLE (item text, score float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE ROWS 100 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("expected_scores.by_points")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.expected_scores(regclass, float8[]) IS
    'Each item''s expected score over a table''s sessions, best first, with these points for the first ranks.';

CREATE FUNCTION pref.expected_scores(tbl regclass, rule text, tolerance float8, seed bigint DEFAULT 0)
    RETURNS TABLE (item text, score float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE ROWS 100 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("expected_scores.by_rule")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.expected_scores(regclass, text, float8, bigint) IS
    'Expected scores under a named rule, sampling the sessions for which that is cheaper.';

CREATE FUNCTION pref.expected_scores(tbl regclass, points float8[], tolerance float8, seed bigint DEFAULT 0)
    RETURNS TABLE (item text, score float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE ROWS 100 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("expected_scores.by_points")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.expected_scores(regclass, float8[], float8, bigint) IS
    'Expected scores with these points, sampling the sessions for which that is cheaper.';

-- A source is a query, run with the caller's rights and search_path, or else parallel arrays.
-- A rule is a name, or else the points of the first ranks.

CREATE FUNCTION pref.head_to_head(
    source text
) RETURNS TABLE (better text, worse text, voters float8)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 100
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.head_to_head")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.head_to_head(text) IS
    'How many voters put each item above each other one.';

CREATE FUNCTION pref.head_to_head(
    ballots pref.ballot[], voters float8[] DEFAULT NULL, weights float8[] DEFAULT NULL
) RETURNS TABLE (better text, worse text, voters float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 100
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.head_to_head_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.head_to_head(pref.ballot[], float8[], float8[]) IS
    'How many voters put each item above each other one.';

CREATE FUNCTION pref.tally(
    source text, rule text, seats integer DEFAULT 1, seed bigint DEFAULT 0
) RETURNS TABLE (round integer, item text, votes float8, status text, tie_break text, quota float8)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 100
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.tally")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.tally(text, text, integer, bigint) IS
    'The count of ballots, round by round: instant-runoff, stv, schulze, ranked-pairs, copeland or a positional rule.';

CREATE FUNCTION pref.tally(
    ballots pref.ballot[], voters float8[], rule text,
    seats integer DEFAULT 1, seed bigint DEFAULT 0, weights float8[] DEFAULT NULL
) RETURNS TABLE (round integer, item text, votes float8, status text, tie_break text, quota float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 100
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.tally_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.tally(pref.ballot[], float8[], text, integer, bigint, float8[]) IS
    'The count of ballots, round by round: instant-runoff, stv, schulze, ranked-pairs, copeland or a positional rule.';

CREATE FUNCTION pref.tally(
    source text, points float8[], seats integer DEFAULT 1, seed bigint DEFAULT 0
) RETURNS TABLE (round integer, item text, votes float8, status text, tie_break text, quota float8)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 100
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.tally")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.tally(text, float8[], integer, bigint) IS
    'The count of ballots, with these points for the first ranks.';

CREATE FUNCTION pref.tally(
    ballots pref.ballot[], voters float8[], points float8[],
    seats integer DEFAULT 1, seed bigint DEFAULT 0, weights float8[] DEFAULT NULL
) RETURNS TABLE (round integer, item text, votes float8, status text, tie_break text, quota float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 100
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.tally_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.tally(pref.ballot[], float8[], float8[], integer, bigint, float8[]) IS
    'The count of ballots, with these points for the first ranks.';

CREATE FUNCTION pref.win_chances(
    source text, rule text,
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 10
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.win_chances")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.win_chances(text, text, bigint, integer, float8, bigint) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences.';

CREATE FUNCTION pref.win_chances(
    ballots pref.ballot[], voters float8[], rule text,
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0,
    weights float8[] DEFAULT NULL, clusters text[] DEFAULT NULL
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.win_chances_of_ballots")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.win_chances(pref.ballot[], float8[], text, bigint, integer, float8, bigint, float8[], text[]) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences, from a poll.';

CREATE FUNCTION pref.win_chances(
    models pref.model[], voters float8[], rule text,
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0,
    weights float8[] DEFAULT NULL
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.win_chances_of_models")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.win_chances(pref.model[], float8[], text, bigint, integer, float8, bigint, float8[]) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences, from models.';

CREATE FUNCTION pref.win_chances(
    source text, points float8[],
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 10
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.win_chances")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.win_chances(text, float8[], bigint, integer, float8, bigint) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences.';

CREATE FUNCTION pref.win_chances(
    ballots pref.ballot[], voters float8[], points float8[],
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0,
    weights float8[] DEFAULT NULL, clusters text[] DEFAULT NULL
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.win_chances_of_ballots")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.win_chances(pref.ballot[], float8[], float8[], bigint, integer, float8, bigint, float8[], text[]) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences, from a poll.';

CREATE FUNCTION pref.win_chances(
    models pref.model[], voters float8[], points float8[],
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0,
    weights float8[] DEFAULT NULL
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("elections.win_chances_of_models")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.win_chances(pref.model[], float8[], float8[], bigint, integer, float8, bigint, float8[]) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences, from models.';

-- The functions that run for each row qualify their operators, because SET search_path would be slower.
-- They also steer clear of underflow, which PostgreSQL reports as an error. The SQL functions are not
-- strict, so that they are inlined.

CREATE FUNCTION pref._either(a float8, b float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN b < 1e-290 THEN a + b WHEN b >= 1 THEN 1 ELSE a + b * (1 - a) END;
COMMENT ON FUNCTION pref._either IS 'Internal: the chance of either of two independent events.';

CREATE FUNCTION pref._weighted(p float8, voters float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN voters >= 1 OR voters = 0 THEN p * voters WHEN p < 1e-323::float8 / voters THEN 0 ELSE p * voters END;
COMMENT ON FUNCTION pref._weighted IS 'Internal: a product that may underflow.';

-- 1 - (1 - p)^n, with atanh and tanh standing in for log1p and expm1 so that a small p keeps its digits.
-- A root would blow up the rounding error of a p that is really 1: (1e-16)^0.1 is 0.025.
CREATE FUNCTION pref._any_voter(p float8, voters float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE
        WHEN voters = 1 THEN p
        WHEN voters < 1e-150 OR p < 1e-150 THEN pref._weighted(p, voters)
        WHEN p >= 0.999999999999 AND (voters < 1 OR p >= 1) THEN 1
        ELSE 2 / (1 + 1 / tanh(voters * CASE WHEN p < 0.5 THEN atanh(p / (2 - p)) ELSE ln(1 - p) / -2 END))
    END;
COMMENT ON FUNCTION pref._any_voter IS 'Internal: the chance that any of several like sessions matches.';

-- A sum of probabilities may pass 1 by rounding.
CREATE FUNCTION pref._are_sessions(p float8, voters float8) RETURNS boolean
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN p >= 0 AND p <= 1.000000001 AND voters >= 0 AND voters < 1e19;
COMMENT ON FUNCTION pref._are_sessions IS 'Internal: whether these are a probability and a weight.';

CREATE FUNCTION pref._reject_sessions(p float8, voters float8) RETURNS float8
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pref._are_sessions(p, 1) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('voters must be at least 0 and below 1e19, not %s', voters);
    END IF;
    RAISE invalid_parameter_value USING MESSAGE = format('a probability must be from 0 to 1, not %s', p);
END
$$;
COMMENT ON FUNCTION pref._reject_sessions IS 'Internal: says what is wrong with a probability or a weight.';

CREATE FUNCTION pref._voters(voters float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN pref._are_sessions(0, voters) THEN voters ELSE pref._reject_sessions(0, voters) END;
COMMENT ON FUNCTION pref._voters IS 'Internal: a count of voters, once it is checked.';

CREATE FUNCTION pref._reject_weight(weight float8) RETURNS float8
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE invalid_parameter_value USING MESSAGE = format('weight must be at least 0 and below 1e19, not %s', weight);
END
$$;
COMMENT ON FUNCTION pref._reject_weight IS 'Internal: says what is wrong with a weight.';

CREATE FUNCTION pref._times_weight(sessions float8, weight float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE
        WHEN weight IS NULL THEN 0
        WHEN pref._are_sessions(0, weight) THEN pref._weighted(sessions, weight) ELSE pref._reject_weight(weight)
    END;
COMMENT ON FUNCTION pref._times_weight IS 'Internal: sessions times a weight, once it is checked. A NULL weight adds nothing.';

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
        pref._either(tally[0], any_voter), tally[1] OPERATOR(pg_catalog.+) pref._weighted(p, voters)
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
    'The probability that any of these independent events holds, where each row stands for that many voters, perhaps a fraction.';

CREATE FUNCTION pref._count_flush(bytea) RETURNS bytea
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("count_distribution.flush")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._count_flush IS 'Internal: moves the recent rows of count_distribution into this process.';

CREATE FUNCTION pref._count_band(bytea) RETURNS float8[]
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("count_distribution.band")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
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

-- A registration is a set of marks on columns. A table keeps each as a CHECK constraint that is always true, named
-- as in pgpref_voters, which follows its column through renames and every kind of dump. A view has no constraints,
-- so it keeps them at the end of the columns' comments, as in [pgpref: voters]. The marks are:
--   model                                    the chosen model
--   listed sessions, session N               on the model, that the session columns are listed; the Nth of them
--   voters, weight                           the columns of counts and of weights
--   unweighted, no weight                    on the model, that there are no counts; that there are no weights
--   has voters, has weight                   on the model, to show if that column is dropped or its comment replaced
-- Tables that 0.2.0 copied, and its dumps, may also have:
--   inherited voters, inherited unweighted   the marks of the original
--   unknown weights                          on the model of a copy that left the counts behind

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

CREATE VIEW pref._columns AS
    SELECT
        attrelid::regclass AS tbl, attnum, attname::text COLLATE "default" AS name,
        base = 'pref.model_text'::regtype AS is_model, base = 'pref.ballot_text'::regtype AS is_ballot,
        base = ANY ('{int2,int4,int8,numeric,float4,float8}'::regtype[]) AS is_number
    FROM pg_attribute, pref._base_type(atttypid) AS base WHERE attnum > 0 AND NOT attisdropped;
COMMENT ON VIEW pref._columns IS 'Internal: every column, and whether it can be a model, a ballot or a weight.';

-- Only what users create has an OID of 16384 or more.
CREATE VIEW pref._marks AS
    SELECT attrelid::regclass AS tbl, attname::text COLLATE "default" AS name, mark COLLATE "default", constraint_name
    FROM (
        SELECT conrelid, conkey[1], replace(rtrim(substr(conname, 8), '_'), '_', ' '), conname
        FROM pg_constraint WHERE conname LIKE 'pgpref\_%' AND contype = 'c' AND conislocal
        UNION ALL
        SELECT objoid, objsubid, mark, NULL
        FROM pg_description, string_to_table(substring(description FROM '[[]pgpref: ([a-z0-9, ]*)]'), ', ') AS mark
        WHERE classoid = 'pg_class'::regclass AND objoid >= 16384 AND objsubid > 0 AND description LIKE '%[pgpref: %'
    ) AS marks (relation, place, mark, constraint_name)
    JOIN pg_attribute ON (attrelid, attnum) = (relation, place)
    WHERE mark ~ '^(model|listed sessions|session [0-9]+|(inherited )?(voters|unweighted)|(no )?weight|has (voters|weight)|unknown weights)$';
COMMENT ON VIEW pref._marks IS 'Internal: the marks of columns, from constraints and from comments.';

CREATE VIEW pref.preference_tables AS
    SELECT
        tbl,
        CASE WHEN bool_or(mark = 'listed sessions' OR mark LIKE 'session %') THEN
            coalesce(array_agg(name ORDER BY length(mark), mark) FILTER (WHERE mark LIKE 'session %'), '{}')
        END AS session,
        min(name) FILTER (WHERE mark = 'model') AS model,
        min(CASE mark WHEN 'voters' THEN name WHEN 'unweighted' THEN '' END) AS voters,
        min(CASE mark WHEN 'weight' THEN name WHEN 'no weight' THEN '' END) AS weight
    FROM (SELECT DISTINCT tbl, name, mark FROM pref._marks) AS marks
    WHERE mark !~ '^(inherited|has|unknown) ' GROUP BY tbl;
COMMENT ON VIEW pref.preference_tables IS 'What pref.register has recorded. NULL means the default.';
GRANT SELECT ON TABLE pref._columns, pref._marks, pref.preference_tables TO PUBLIC;
GRANT INSERT ON TABLE pref.preference_tables TO PUBLIC;

CREATE FUNCTION pref._descendants(relation regclass) RETURNS SETOF regclass
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5
BEGIN ATOMIC
    WITH RECURSIVE family (member) AS (
        SELECT relation::oid
        UNION
        SELECT unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = member)) FROM family
    )
    SELECT member::regclass FROM family;
END;
COMMENT ON FUNCTION pref._descendants IS 'Internal: a table, with its partitions and children at any depth.';

-- Marks that are in place cost no statement, and so no lock.
CREATE FUNCTION pref._marking_statements(relation regclass, names text[], marks text[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off
    SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    is_view boolean := (SELECT relkind IN ('v', 'm') FROM pg_class WHERE oid = relation);
    family oid[] := ARRAY(SELECT pref._descendants(relation));
    model text := coalesce(
        names[array_position(marks, 'model')], (SELECT min(name) FROM pref._columns WHERE tbl = relation AND is_model)
    );
    changes text[] := '{}';
    missing record;
    free text;
BEGIN
    SELECT names || array_agg(model), marks || array_agg('has ' || mark) INTO names, marks
    FROM unnest(marks) AS mark WHERE mark IN ('voters', 'weight') AND model IS NOT NULL;
    RETURN QUERY
        SELECT format('COMMENT ON COLUMN %s.%I IS %L', relation, attname, wanted)
        FROM pg_attribute, col_description(relation, attnum) AS note, nullif(concat_ws(
            ' ', nullif(regexp_replace(note, ' ?[[]pgpref: [a-z0-9, ]*]', '', 'g'), ''),
            (SELECT '[pgpref: ' || string_agg(mark, ', ') || ']' FROM unnest(names, marks) AS w (name, mark) WHERE name = attname AND is_view)
        ), '') AS wanted
        WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND wanted IS DISTINCT FROM note;
    IF is_view THEN
        RETURN;
    END IF;
    changes := ARRAY(
        SELECT format('DROP CONSTRAINT %I', constraint_name) FROM pref._marks
        WHERE tbl = relation AND constraint_name IS NOT NULL AND (name, mark) NOT IN (SELECT * FROM unnest(names, marks))
    );
    FOR missing IN
        SELECT * FROM unnest(names, marks) AS wanted (name, mark)
        EXCEPT SELECT name, mark FROM pref._marks WHERE tbl = relation AND constraint_name IS NOT NULL
    LOOP
        -- PostgreSQL would merge it with a parent's or a child's constraint of the same name.
        free := 'pgpref_' || replace(missing.mark, ' ', '_');
        WHILE EXISTS (
            SELECT FROM pg_constraint WHERE conname = free::name AND conrelid = ANY (family)
              AND CASE WHEN conrelid = relation THEN coninhcount > 0 ELSE conislocal END
        ) LOOP
            free := free || '_';
        END LOOP;
        changes := changes || format('ADD CONSTRAINT %I CHECK (true OR %I IS NULL)', free, missing.name);
    END LOOP;
    IF changes <> '{}' THEN
        RETURN QUERY SELECT format('ALTER TABLE %s %s', relation, array_to_string(changes, ', '));
    END IF;
END
$$;
COMMENT ON FUNCTION pref._marking_statements IS 'Internal: the statements that leave a relation with just these marks.';

CREATE FUNCTION pref._check_registration(relation regclass, session text[], model text, voters text, weight text)
    RETURNS void LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
    SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    facts pg_class := (SELECT c FROM pg_class AS c WHERE c.oid = relation);
    names text[] := ARRAY(SELECT name FROM pref._columns WHERE tbl = relation ORDER BY attnum);
    models text[] := ARRAY(SELECT name FROM pref._columns WHERE tbl = relation AND is_model ORDER BY attnum);
    unknown text;
BEGIN
    IF facts.oid IS NULL OR facts.relkind NOT IN ('r', 'p', 'v', 'm', 'f') THEN
        RAISE undefined_table USING MESSAGE = format('%s is not a table or a view', coalesce(relation::text, 'NULL'));
    ELSIF NOT pg_has_role(facts.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('only the owner of %s may register it', relation);
    ELSIF array_ndims(session) > 1 OR num_nulls(VARIADIC session) > 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'session must be a flat list of column names';
    END IF;
    unknown := (
        SELECT name FROM unnest(array_remove(session || model || nullif(voters, '') || nullif(weight, ''), NULL)) AS name
        WHERE name <> ALL (names) LIMIT 1
    );
    IF unknown IS NOT NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('%s has no column "%s"', relation, unknown),
            HINT = format('Its columns are %s.', array_to_string(names, ', '));
    ELSIF cardinality(models) = 0 OR model <> ALL (models) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has no pref.model column%s', relation, ' "' || model || '"');
    ELSIF model IS NULL AND cardinality(models) > 1 AND num_nonnulls(session, voters, weight) > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has several pref.model columns', relation),
            HINT = format('Choose one, as in model => %L.', models[1]);
    ELSIF EXISTS (SELECT FROM pref._columns WHERE tbl = relation AND name IN (voters, weight) AND NOT is_number) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'voters and weight must name columns of numbers';
    ELSIF nullif(voters, '') = weight THEN
        RAISE invalid_parameter_value USING MESSAGE = 'voters and weight must name different columns';
    ELSIF session && models OR cardinality(session) > (SELECT count(DISTINCT c) FROM unnest(session) AS c) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'session must name each column once, and no model';
    END IF;
END
$$;
COMMENT ON FUNCTION pref._check_registration IS 'Internal: lets only a table''s owner register it, with its own columns.';

CREATE FUNCTION pref._registering_statements(relation regclass, session text[], model text, voters text, weight text)
    RETURNS SETOF text LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    chosen text := coalesce(model, (SELECT min(name) FROM pref._columns WHERE tbl = relation AND is_model));
BEGIN
    PERFORM pref._check_registration(relation, session, model, voters, weight);
    RETURN QUERY
        SELECT pref._marking_statements(relation, coalesce(array_agg(name), '{}'), coalesce(array_agg(mark), '{}')) FROM (
            VALUES
                (model, 'model'),
                (nullif(voters, ''), 'voters'),
                (nullif(weight, ''), 'weight'),
                (chosen, CASE WHEN voters = '' THEN 'unweighted' END),
                (chosen, CASE WHEN weight = '' THEN 'no weight' END),
                (chosen, CASE WHEN session IS NOT NULL THEN 'listed sessions' END)
            UNION ALL
            SELECT name, 'session ' || place FROM unnest(session) WITH ORDINALITY AS listed (name, place)
            UNION ALL
            SELECT name, mark FROM pref._marks WHERE tbl = relation AND voters IS NULL AND mark ~ '^(inherited|unknown)'
        ) AS marks (name, mark) WHERE name IS NOT NULL AND mark IS NOT NULL;
END
$$;
COMMENT ON FUNCTION pref._registering_statements IS 'Internal: the statements that record a registration.';

-- The statements run under the caller's search_path, which is what the database's event triggers expect.
CREATE FUNCTION pref.register(
    tbl regclass, session text[] DEFAULT NULL, model text DEFAULT NULL, voters text DEFAULT NULL, weight text DEFAULT NULL
) RETURNS void LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE AS $$
DECLARE
    statement pg_catalog.text;
BEGIN
    -- Concurrent calls for one table take turns.
    PERFORM pg_catalog.pg_advisory_xact_lock('pref.preference_tables'::pg_catalog.regclass::integer, tbl::integer);
    FOR statement IN SELECT * FROM pref._registering_statements(tbl, session, model, voters, weight) LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION pref.register IS
    'Says which columns of a table are its session columns, its model, its voters and its weight. An empty name means none.';

CREATE FUNCTION pref._record_registration() RETURNS trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
BEGIN
    PERFORM pref.register(NEW.tbl, NEW.session, NEW.model, NEW.voters, NEW.weight);
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION pref._record_registration IS 'Internal: registers the table that a new entry names.';

-- The dumps of 0.1.0 register their tables by copying rows into the view.
CREATE TRIGGER record_registration INSTEAD OF INSERT ON pref.preference_tables
    FOR EACH ROW EXECUTE FUNCTION pref._record_registration();
COMMENT ON TRIGGER record_registration ON pref.preference_tables IS 'Turns a new entry into marks on columns.';

CREATE FUNCTION pref._relation_facts(relation oid) RETURNS json
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off
    SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN json_build_object(
        'name', c.relname, 'sql_name', c.oid::regclass::text, 'kind', c.relkind, 'owner', c.relowner::bigint,
        'columns', ARRAY(SELECT to_json(a) FROM pref._columns AS a WHERE tbl = c.oid ORDER BY attnum),
        'registered', (SELECT json_build_array(session, model, voters, weight) FROM pref.preference_tables WHERE tbl = c.oid),
        'marks', ARRAY(SELECT json_build_array(name, mark) FROM pref._marks WHERE tbl = c.oid),
        'parents', ARRAY(SELECT inhparent::bigint FROM pg_inherits WHERE inhrelid = c.oid),
        'children', ARRAY(SELECT inhrelid::bigint FROM pg_inherits WHERE inhparent = c.oid),
        'definition', (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN')
    ) FROM pg_class AS c WHERE c.oid = relation AND c.relkind IN ('r', 'p', 'v', 'm', 'f');
END
$$;
COMMENT ON FUNCTION pref._relation_facts IS 'Internal: what it takes to trace a relation''s rows and weights.';

CREATE FUNCTION pref._registered_weights(reader oid, role text) RETURNS TABLE (relation oid, name text)
    LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off
    SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
        SELECT c.oid, m.name FROM pref._marks AS m JOIN pg_class AS c ON c.oid = tbl
        WHERE mark IN (role, 'inherited ' || role) AND NOT pg_is_other_temp_schema(relnamespace)
          AND has_any_column_privilege(reader, c.oid, 'SELECT')
        ORDER BY c.oid;
END
$$;
COMMENT ON FUNCTION pref._registered_weights IS 'Internal: the registered counts, or weights, that a role could have copied.';

-- This runs for every query, so it reads little: catalog rows get a new xmin or ctid when they change.
CREATE FUNCTION pref._lineage_version(relations oid[]) RETURNS SETOF text
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE
BEGIN ATOMIC
    SELECT string_agg(concat(
        ARRAY(SELECT (d.xmin, d.ctid) FROM pg_description AS d WHERE d.objoid = relation),
        ARRAY(SELECT (k.xmin, k.ctid) FROM pg_constraint AS k WHERE k.conrelid = relation),
        ARRAY(SELECT i.inhparent FROM pg_inherits AS i WHERE i.inhrelid = relation),
        ARRAY(SELECT (a.xmin, a.ctid) FROM pg_attribute AS a WHERE a.attrelid = relation AND a.attnum > 0),
        ARRAY(SELECT (r.xmin, r.ctid) FROM pg_rewrite AS r WHERE r.ev_class = relation),
        ARRAY(SELECT i.inhrelid FROM pg_inherits AS i WHERE i.inhparent = relation)
    ), ';') || ARRAY(
        -- Any registered table may be the original of one of these. Views are left out: their marks have no index.
        SELECT (k.oid, (SELECT a.attname FROM pg_attribute AS a WHERE (a.attrelid, a.attnum) = (k.conrelid, k.conkey[1])))
        FROM pg_constraint AS k
        WHERE k.conname LIKE 'pgpref\_%' AND k.conislocal AND k.conname ~ '^pgpref_(inherited_)?(voters|weight)'
    )::text FROM unnest(relations) AS relation;
END;
COMMENT ON FUNCTION pref._lineage_version IS 'Internal: a text that changes with the marks, columns, definitions and relatives of these relations.';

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
                ) THEN tn.nspname ELSE 'pg_catalog' END,
                (
                    SELECT json_build_array(cn.nspname, collname) FROM pg_collation AS l, pg_namespace AS cn
                    WHERE l.oid = a.attcollation AND NOT collisdeterministic AND cn.oid = collnamespace
                )
            ) ORDER BY a.attnum)
            FROM pg_attribute AS a, pref._base_type(a.atttypid) AS base, pg_type AS t, pg_namespace AS tn
            WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND t.oid = base AND tn.oid = t.typnamespace
        ),
        -- An index says nothing of the rows of inheriting tables, nor of equality under another collation or operator class.
        'keys', (
            SELECT json_agg(key.names)
            FROM pg_index AS i, LATERAL (
                SELECT json_agg(a.attname) AS names, count(*) AS found
                FROM generate_series(0, i.indnkeyatts - 1) AS k JOIN pg_attribute AS a
                ON (a.attrelid, a.attnum, a.attcollation) = (c.oid, i.indkey[k], i.indcollation[k])
                JOIN pg_opclass AS o ON o.oid = i.indclass[k] AND o.opcdefault AND NOT EXISTS (
                    SELECT FROM pg_opclass AS own
                    WHERE own.opcdefault AND own.opcintype = pref._base_type(a.atttypid) AND own.opcintype <> o.opcintype
                )
            ) AS key
            WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indimmediate AND i.indpred IS NULL
              AND key.found = i.indnkeyatts AND (c.relkind = 'p' OR NOT c.relhassubclass)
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
-- Only what users create, whose OIDs start at 16384, can be renamed.
CREATE FUNCTION pref._tables_version(names text[]) RETURNS TABLE (version text, small boolean)
    LANGUAGE sql STABLE PARALLEL RESTRICTED
BEGIN ATOMIC
    SELECT
        string_agg(concat(
            c.oid, c.xmin, c.ctid, c.relhassubclass, c.relnamespace::regnamespace,
            ARRAY(
                SELECT concat(
                    a.xmin, a.ctid, CASE WHEN a.atttypid >= 16384 THEN a.atttypid::regtype END,
                    CASE WHEN a.attcollation >= 16384 THEN a.attcollation::regcollation END
                ) FROM pg_attribute AS a WHERE a.attrelid = c.oid AND a.attnum > 0
            ),
            CASE WHEN c.relhasindex THEN ARRAY(SELECT (i.indexrelid, i.indisvalid) FROM pg_index AS i WHERE i.indrelid = c.oid) END,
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

-- What rewritten queries call. Views store the calls of _reference, _item_text, _has_room,
-- _require_shards and the aggregates, so those keep their signatures and formats.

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

CREATE FUNCTION pref._item_text(value anyelement) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = 'UTC' SET extra_float_digits = 1 SET bytea_output = hex
    AS 'SELECT value::pg_catalog.text';
COMMENT ON FUNCTION pref._item_text IS 'Internal: the text form of a key, whatever the settings.';

CREATE FUNCTION pref._has_room(characters bigint) RETURNS boolean
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("sessions.has_room")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._has_room IS 'Internal: stops a query whose labels have outgrown pref.max_memory.';

-- Unnamed arguments are cheaper to pass to PL/Python, as is the hash of a token.
-- These three are immutable only taken together.
CREATE FUNCTION pref._remember_question(bigint, json) RETURNS void
    -- Restricted, so that PERFORM runs it in the calling process (leader or worker) even if parallel plans are forced.
    LANGUAGE plpython3u STABLE STRICT PARALLEL RESTRICTED AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("sessions.remember")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._remember_question IS 'Internal: keeps a question in this process, under a token.';

CREATE FUNCTION pref._remembered_probability(pref.model_text, bigint, text) RETURNS float8
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("sessions.probability")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._remembered_probability IS 'Internal: the exact answer for one session, or NULL for an unknown token.';

CREATE FUNCTION pref._remembered_estimate(pref.model_text, bigint, text, float8, float8, bigint) RETURNS float8[]
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("sessions.estimate")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._remembered_estimate IS 'Internal: an estimate for one row, or NULL for an unknown token.';

-- PL/pgSQL passes the question by pointer, so it is copied into Python once and not for every row.
CREATE FUNCTION pref._infer_step(tally point, model pref.model_text, voters float8, token uuid, question json, binding text)
    RETURNS point LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 100 AS $$
DECLARE
    p pg_catalog.float8 := pref._remembered_probability(model, pg_catalog.uuid_hash_extended(token, 0), binding);
BEGIN
    IF p IS NOT NULL AND voters OPERATOR(pg_catalog.=) 1::pg_catalog.float8 THEN
        RETURN pg_catalog.point(pref._either(tally[0], p), tally[1] OPERATOR(pg_catalog.+) p);
    ELSIF model IS NULL THEN
        RETURN CASE WHEN voters IS NULL THEN pg_catalog.point(1, 0) ELSE tally END;
    ELSIF p IS NULL THEN
        PERFORM pref._remember_question(pg_catalog.uuid_hash_extended(token, 0), question);
        p := pref._remembered_probability(model, pg_catalog.uuid_hash_extended(token, 0), binding);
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

CREATE FUNCTION pref._weighted_step(
    tally point, model pref.model_text, voters float8, weight float8, token uuid, question json, binding text
) RETURNS point LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 100 AS $$
DECLARE
    own pg_catalog.point := pref._infer_step(pg_catalog.point(tally[0], 0), model, voters, token, question, binding);
BEGIN
    RETURN pg_catalog.point(own[0], tally[1] OPERATOR(pg_catalog.+) pref._times_weight(own[1], weight));
END
$$;
COMMENT ON FUNCTION pref._weighted_step IS 'Internal: infers one row, and weighs what it adds to the expected sessions.';

CREATE AGGREGATE pref._infer(model pref.model_text, voters float8, weight float8, token uuid, question json, binding text) (
    SFUNC = pref._weighted_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref._infer(pref.model_text, float8, float8, uuid, json, text) IS 'Internal: pref._infer with weights.';

CREATE FUNCTION pref._session_estimate(
    model pref.model_text, token uuid, question json, binding text, voters float8, tolerance float8, seed bigint,
    OUT probability float8, OUT expected_sessions float8, OUT sampled boolean
) LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 100 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hash bigint := uuid_hash_extended(token, 0);
    estimate float8[] := CASE WHEN voters IS NULL THEN '{1}'::float8[] WHEN model IS NULL THEN '{0}'
        ELSE pref._remembered_estimate(model, hash, binding, voters, tolerance, seed) END;
BEGIN
    IF estimate IS NULL THEN
        PERFORM pref._remember_question(hash, question);
        estimate := pref._remembered_estimate(model, hash, binding, voters, tolerance, seed);
        ASSERT estimate IS NOT NULL, 'the question was not remembered';
    END IF;
    probability := coalesce(estimate[2], pref._any_voter(estimate[1], coalesce(voters, 1)));
    expected_sessions := pref._weighted(estimate[1], coalesce(voters, 0));
    sampled := estimate[2] IS NOT NULL;
END
$$;
COMMENT ON FUNCTION pref._session_estimate IS
    'Internal: the tally of one row, sampled if it is past the budget. NULL voters are a certain answer.';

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

CREATE FUNCTION pref._weighted_shard_step(
    tally point, model pref.model_text, voters float8, weight float8, token uuid, question json, binding bytea
) RETURNS point LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 1 AS $$
BEGIN
    RETURN pref._weighted_step(tally, model, voters, weight, token, question, pg_catalog.convert_from(binding, 'UTF8'));
END
$$;
COMMENT ON FUNCTION pref._weighted_shard_step IS 'Internal: infers one weighted row of a shard and adds it to a tally.';

CREATE AGGREGATE pref._infer_on_shard(
    model pref.model_text, voters float8, weight float8, token uuid, question json, binding bytea
) (SFUNC = pref._weighted_shard_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge, PARALLEL = SAFE);
COMMENT ON AGGREGATE pref._infer_on_shard(pref.model_text, float8, float8, uuid, json, bytea) IS
    'Internal: pref._infer_on_shard with weights.';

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
    SET extra_float_digits = 1
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("queries.run")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._run IS 'Internal: the answers of a query or, if they may be many, the statement to execute.';

-- Errors of inference are raised afresh, or psql would print the whole statement as their context.
CREATE FUNCTION pref._execute(statement text, params jsonb, tolerance float8, seed bigint)
    RETURNS TABLE (answer jsonb, probability float8, expected_sessions float8, error float8)
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET jit = off SET extra_float_digits = 1 AS $$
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

CREATE FUNCTION pref._evaluate(statement text, params jsonb) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET jit = off AS $$
BEGIN
    RETURN QUERY EXECUTE statement USING params;
END
$$;
COMMENT ON FUNCTION pref._evaluate IS 'Internal: runs a check that goes with a query, with the caller''s rights.';

CREATE FUNCTION pref._warn_of_no_answers(query text, params jsonb, sampling boolean) RETURNS void
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("queries.warn_of_no_answers")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._warn_of_no_answers IS 'Internal: names the items and labels that left a query without answers.';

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
        IF NOT FOUND THEN
            PERFORM pref._warn_of_no_answers(query, params, tolerance OPERATOR(pg_catalog.>) 0);
        END IF;
    END IF;
END
$$;
COMMENT ON FUNCTION pref.query IS
    'The answers of a query over preference tables, each with its probability and its expected number of sessions.';

CREATE FUNCTION pref.confidence(query text, params jsonb DEFAULT '[]', tolerance float8 DEFAULT 0, seed bigint DEFAULT 0)
    RETURNS float8 LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE AS $$
BEGIN
    RETURN (SELECT probability FROM pref._run(query, params, tolerance, seed, true));
END
$$;
COMMENT ON FUNCTION pref.confidence IS 'The probability that a Boolean query holds.';

CREATE FUNCTION pref.rewrite(query text, params jsonb DEFAULT NULL) RETURNS text
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("queries.rewrite")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.rewrite IS 'The SQL that answers a query: a column for each head variable, then the probability.';

CREATE FUNCTION pref._view_definition(query text, params jsonb) RETURNS text
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("queries.view_definition")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._view_definition IS 'Internal: the SQL of pref.rewrite, with the expected number of sessions too.';

CREATE FUNCTION pref.create_view(name text, query text, params jsonb DEFAULT '[]') RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE AS $$
DECLARE
    -- An error here does not quote the statement below as its context.
    definition pg_catalog.text := pref._view_definition(query, params);
BEGIN
    EXECUTE pg_catalog.format(
        'CREATE VIEW %s %s AS %s',
        (SELECT pg_catalog.string_agg(pg_catalog.quote_ident(part), '.')
         FROM pg_catalog.unnest(pg_catalog.parse_ident(name)) AS part),
        CASE WHEN pg_catalog.current_setting('server_version_num')::integer OPERATOR(pg_catalog.>=) 150000
            THEN 'WITH (security_invoker)' END,
        definition
    );
END
$$;
COMMENT ON FUNCTION pref.create_view IS
    'Makes a query a view with its head variables, probability and expected_sessions. It runs with the rights of its reader.';

CREATE FUNCTION pref.explain(query text, params jsonb DEFAULT NULL) RETURNS SETOF text
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("queries.explain")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.explain(text, jsonb) IS 'The class of a query, the reason for it, its pattern and the method that answers it.';

CREATE FUNCTION pref._type_names(types oid[]) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN ARRAY(
        SELECT (SELECT concat(typnamespace::regnamespace, '.', typname) FROM pg_type WHERE oid = base)
        FROM unnest(types) WITH ORDINALITY AS given (type, place), pref._base_type(type) AS base ORDER BY place
    );
COMMENT ON FUNCTION pref._type_names IS 'Internal: the qualified names of the types under any domains.';

-- Catalogs are read under the caller's snapshot, while functions such as pg_relation_filenode give what is true now.
-- Only a table that is read has one of these two locks: the table that CREATE TABLE AS is filling has neither.
CREATE FUNCTION pref._rewritten_tables() RETURNS SETOF regclass
    LANGUAGE plpgsql STABLE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
        SELECT DISTINCT l.relation::regclass FROM pg_locks AS l
        WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND l.mode IN ('AccessShareLock', 'RowShareLock')
          AND pg_relation_filenode(l.relation) IS NOT NULL
          AND pg_index_has_property(l.relation, 'clusterable') IS NULL  -- it is no index
          AND NOT EXISTS (
              SELECT FROM pg_class AS c
              WHERE c.oid = l.relation AND c.relfilenode IN (0, pg_relation_filenode(l.relation)) OFFSET 0
          );
END
$$;
COMMENT ON FUNCTION pref._rewritten_tables IS
    'Internal: the tables that this transaction has read, and whose storage is newer than the snapshot.';

CREATE FUNCTION pref._keeps_old_rows(tbl regclass) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    root regclass := pg_partition_root(tbl);
    has_rows boolean;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = tbl) THEN
        -- A new partition hides nothing, unless it has taken the place of another.
        RETURN EXISTS (SELECT FROM pg_class WHERE oid = root) AND NOT EXISTS (
            SELECT FROM pref._descendants(root) AS member WHERE pg_partition_root(member) IS DISTINCT FROM root
        );
    END IF;
    -- TRUNCATE and ALTER TABLE leave no older row in sight. VACUUM FULL, CLUSTER and REFRESH do.
    EXECUTE format('SELECT EXISTS (SELECT FROM ONLY %s WHERE age(xmin) > 0)', tbl) INTO has_rows;
    RETURN has_rows;
EXCEPTION WHEN insufficient_privilege OR object_not_in_prerequisite_state THEN
    RETURN false;
END
$$;
COMMENT ON FUNCTION pref._keeps_old_rows IS 'Internal: whether the snapshot can be shown to lose nothing by a table''s new storage.';

-- PL/Python sends statements, and reads errors, as UTF-8 in any database. Only parameters and results are recoded,
-- so these run a statement that is given as a parameter, and report errors in ASCII.
CREATE FUNCTION pref._raise_in_ascii(code text, message text, detail text, hint text) RETURNS void
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE USING ERRCODE = code, COLUMN = 'hex',
        MESSAGE = encode(convert_to(json_build_array(message, detail, hint)::text, 'UTF8'), 'hex');
END
$$;
COMMENT ON FUNCTION pref._raise_in_ascii IS 'Internal: raises an error in a form that Python can read in any encoding.';

CREATE FUNCTION pref._open_cursor(statement text, arguments text[]) RETURNS refcursor
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE AS $$
DECLARE
    opened pg_catalog.refcursor;
    detail pg_catalog.text;
    hint pg_catalog.text;
BEGIN
    OPEN opened NO SCROLL FOR EXECUTE statement USING arguments;
    RETURN opened;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    PERFORM pref._raise_in_ascii(SQLSTATE, SQLERRM, detail, hint);
END
$$;
COMMENT ON FUNCTION pref._open_cursor IS 'Internal: opens a cursor on a statement.';

CREATE FUNCTION pref._fetch_row(opened refcursor) RETURNS record
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE AS $$
DECLARE
    fetched pg_catalog.record;
    detail pg_catalog.text;
    hint pg_catalog.text;
BEGIN
    FETCH opened INTO fetched;
    IF FOUND THEN
        RETURN fetched;
    END IF;
    RETURN NULL;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    PERFORM pref._raise_in_ascii(SQLSTATE, SQLERRM, detail, hint);
END
$$;
COMMENT ON FUNCTION pref._fetch_row IS 'Internal: the next row of a cursor, or NULL.';

CREATE FUNCTION pref._close_cursor(opened refcursor) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE AS $$
BEGIN
    CLOSE opened;
END
$$;
COMMENT ON FUNCTION pref._close_cursor IS 'Internal: closes a cursor.';

CREATE FUNCTION pref._across_sessions(
    question json, sessions text[], answers text[], combinations bigint, tolerance float8, seed bigint
) RETURNS TABLE (answer jsonb, probability float8, error float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("across_sessions.across_sessions")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._across_sessions IS 'Internal: estimates the answers of a query that compares sessions.';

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
COMMENT ON CAST (pref.score_bytes AS pg_catalog.bytea) IS 'The stored bytes of a score or a location.';
COMMENT ON CAST (pg_catalog.bytea AS pref.score_bytes) IS 'Builds a score or a location from its stored bytes.';

CREATE FUNCTION pref._check_score(bytea) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.check_score")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._check_score IS 'Internal: raises an error unless the bytes are a valid score.';

-- Spares the commonest scores a call of Python. The first byte of a float8 holds its sign and, if the rest
-- of it is below 126, shows a size below 1e300. Floats of one sign sort by size as their bytes do.
CREATE FUNCTION pref._is_plain_score(data bytea) RETURNS boolean
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE octet_length(data)
        WHEN 16 THEN get_byte(data, 8) & 127 < 126
            AND data BETWEEN float8send(1) AND float8send(1) || E'\\xff'
        WHEN 24 THEN get_byte(data, 8) & 127 < 126 AND CASE
            WHEN data BETWEEN float8send(3) AND float8send(3) || E'\\xff'
                THEN get_byte(data, 16) < 126
            WHEN data NOT BETWEEN float8send(2) AND float8send(2) || E'\\xff'
                THEN false
            WHEN get_byte(data, 16) < 126 THEN get_byte(data, 8) > 127 OR substr(data, 9, 8) <= substr(data, 17)
            ELSE get_byte(data, 16) > 127 AND substr(data, 17) <= substr(data, 9, 8) END
        END;
COMMENT ON FUNCTION pref._is_plain_score IS 'Internal: true only for a valid certain, normal or uniform score.';

-- NOT VALID still checks every new value. It lets an upgrade add the constraint without reading users'
-- tables, and makes pg_upgrade restore it after the cast that it needs.
CREATE DOMAIN pref.score AS pref.score_bytes;
ALTER DOMAIN pref.score ADD CONSTRAINT valid_score
    CHECK (pref._is_plain_score(VALUE) OR pref._check_score(VALUE)) NOT VALID;
COMMENT ON DOMAIN pref.score IS 'The probability distribution of a number. pref.describe shows it.';

CREATE FUNCTION pref.certain(x float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(1) || float8send(x))::pref.score;
COMMENT ON FUNCTION pref.certain IS 'A score that is known exactly.';

CREATE FUNCTION pref.uniform(low float8, high float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(2) || float8send(low) || float8send(high))::pref.score;
COMMENT ON FUNCTION pref.uniform IS 'A score that is uniform between two bounds.';

CREATE FUNCTION pref.normal(mean float8, sd float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send(3) || float8send(mean) || float8send(sd))::pref.score;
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
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.discrete")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.discrete IS 'A score that takes one of the points; the probabilities sum to 1.';

CREATE FUNCTION pref.histogram(edges float8[], weights float8[]) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.histogram")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.histogram IS
    'A score that falls in a bin in proportion to its weight, and is uniform within it.';

CREATE FUNCTION pref.piecewise(breaks float8[], coefficients float8[]) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.piecewise")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.piecewise IS
    'A score whose density on piece i is proportional to the sum of coefficients[i][k] * (x - breaks[i]) ^ (k - 1).';

CREATE FUNCTION pref.from_interval(estimate float8, low float8, high float8, level float8 DEFAULT 0.95) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.from_interval")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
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
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.mixture")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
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
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.spline")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.spline IS 'An approximation of a score by a piecewise cubic density.';

CREATE FUNCTION pref.discretize(score pref.score, points integer) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.discretize")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.discretize IS 'An approximation of a score by equally likely points.';

CREATE FUNCTION pref.cdf(score pref.score, x float8) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.cdf")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.cdf IS 'The probability that a score is at most x, given that its row exists.';

CREATE FUNCTION pref.quantile(score pref.score, p float8) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.quantile")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.quantile IS 'The least x at which pref.cdf reaches p.';

CREATE FUNCTION pref.mean(score pref.score) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.mean")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.mean IS 'The mean of a score, given that its row exists.';

CREATE FUNCTION pref.describe(score pref.score_bytes) RETURNS jsonb
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.describe")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.describe(pref.score_bytes) IS 'The kind and parameters of a score or a location.';

-- to_json and to_jsonb use the cast to json.
CREATE FUNCTION pref._score_to_json(pref.score_bytes) RETURNS json
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.describe")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
CREATE FUNCTION pref._score_from_json(json) RETURNS pref.score_bytes
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.from_json")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
CREATE FUNCTION pref._score_from_jsonb(jsonb) RETURNS pref.score_bytes
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("scores.from_json")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
CREATE CAST (pref.score_bytes AS pg_catalog.json) WITH FUNCTION pref._score_to_json(pref.score_bytes);
CREATE CAST (pref.score_bytes AS pg_catalog.jsonb) WITH FUNCTION pref.describe(pref.score_bytes);
CREATE CAST (pg_catalog.json AS pref.score_bytes) WITH FUNCTION pref._score_from_json(json) AS ASSIGNMENT;
CREATE CAST (pg_catalog.jsonb AS pref.score_bytes) WITH FUNCTION pref._score_from_jsonb(jsonb) AS ASSIGNMENT;
COMMENT ON FUNCTION pref._score_to_json IS 'Internal: the cast to json.';
COMMENT ON FUNCTION pref._score_from_json IS 'Internal: the cast from json.';
COMMENT ON FUNCTION pref._score_from_jsonb IS 'Internal: the cast from jsonb.';
COMMENT ON CAST (pref.score_bytes AS pg_catalog.json) IS 'A score or a location, as pref.describe shows it.';
COMMENT ON CAST (pref.score_bytes AS pg_catalog.jsonb) IS 'A score or a location, as pref.describe shows it.';
COMMENT ON CAST (pg_catalog.json AS pref.score_bytes) IS 'Builds a score or a location from its description.';
COMMENT ON CAST (pg_catalog.jsonb AS pref.score_bytes) IS 'Builds a score or a location from its description.';

CREATE FUNCTION pref._check_location(bytea) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("locations.check_location")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._check_location IS 'Internal: raises an error unless the bytes are a valid location.';

CREATE DOMAIN pref.location AS pref.score_bytes;
ALTER DOMAIN pref.location ADD CONSTRAINT valid_location CHECK (pref._check_location(VALUE)) NOT VALID;
COMMENT ON DOMAIN pref.location IS 'An uncertain point. Any pref.score is also a location, on a line.';

CREATE FUNCTION pref.point(coordinates float8[]) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("locations.point")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.point IS 'A location that is known exactly, in any number of dimensions.';

CREATE FUNCTION pref.box(low float8[], high float8[]) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("locations.box")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.box IS 'A location that is uniform in the rectangle with these corners.';

CREATE FUNCTION pref.disc(center float8[], radius float8) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("locations.disc")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.disc IS 'A location that is uniform in a disc in the plane.';

CREATE FUNCTION pref.round_gaussian(center float8[], sd float8) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("locations.round_gaussian")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.round_gaussian IS
    'A location in the plane whose coordinates have independent normal errors of one sd.';

-- Scores and locations are equal if their bytes are, and sort by their means. Without these operators, the
-- implicit cast would order them as bytes; it stays, since the dumps of older indexes need it. They are in
-- pg_catalog so that every search_path finds them before bytea's.
CREATE FUNCTION pref._compare_any_scores(pref.score_bytes, pref.score_bytes) RETURNS integer
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_order.compare")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._compare_any_scores IS 'Internal: -1, 0 or 1, by mean and then by bytes.';

-- A mean of -0 is left to Python, since it equals 0.
CREATE FUNCTION pref._starts_with_mean(data bytea) RETURNS boolean
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN octet_length(data) > 8 AND (
        data > float8send(3) AND data < float8send(3) || E'\\xff'
        OR data > float8send(1) AND data < float8send(1) || E'\\xff'
    ) AND (get_byte(data, 8) <> 128 OR substr(data, 9, 8) <> float8send('-0'));
COMMENT ON FUNCTION pref._starts_with_mean IS 'Internal: whether the first parameter of a score is its mean.';

-- Floats sort as their bytes do, but in reverse if either is negative.
CREATE FUNCTION pref._score_order(a pref.score_bytes, b pref.score_bytes) RETURNS integer
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE
        WHEN NOT (pref._starts_with_mean(a) AND pref._starts_with_mean(b)) THEN pref._compare_any_scores(a, b)
        ELSE coalesce(nullif(
            CASE WHEN get_byte(a, 8) | get_byte(b, 8) < 128 THEN byteacmp(substr(a, 9, 8), substr(b, 9, 8))
                ELSE byteacmp(substr(b, 9, 8), substr(a, 9, 8)) END, 0
        ), byteacmp(a, b))
    END;
COMMENT ON FUNCTION pref._score_order IS 'Internal: the order of two scores, without Python for normal and certain ones.';

CREATE OPERATOR pg_catalog.<=> (FUNCTION = pref._score_order, LEFTARG = pref.score_bytes, RIGHTARG = pref.score_bytes);
COMMENT ON OPERATOR pg_catalog.<=> (pref.score_bytes, pref.score_bytes) IS 'Internal: the order of two scores.';

-- A sort cannot inline a function, and calls PL/pgSQL several times as fast as SQL. PL/pgSQL looks up names as it
-- runs, and the owner of an index may lack USAGE on pref, so the body names only an operator of pg_catalog.
CREATE FUNCTION pref._compare_scores(a pref.score_bytes, b pref.score_bytes) RETURNS integer
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN a OPERATOR(pg_catalog.<=>) b;
END
$$;
COMMENT ON FUNCTION pref._compare_scores IS 'Internal: below, at or above 0, by mean and then by bytes.';

CREATE FUNCTION pref._score_hash(pref.score_bytes) RETURNS integer
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashvarlena';
CREATE FUNCTION pref._score_long_hash(pref.score_bytes, bigint) RETURNS bigint
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashvarlenaextended';
COMMENT ON FUNCTION pref._score_hash IS 'Internal: the hash of the bytes.';
COMMENT ON FUNCTION pref._score_long_hash IS 'Internal: the hash of the bytes, for partitions.';

-- A comparison may call Python, so = offers joins only hashing.
DO $operators$
DECLARE
    operator record;
BEGIN
    FOR operator IN SELECT * FROM (VALUES
        ('eq', '=', '=', '<>', 'eq', ', HASHES'), ('ne', '<>', '<>', '=', 'neq', ''),
        ('lt', '<', '>', '>=', 'scalarlt', ''), ('le', '<=', '>=', '>', 'scalarle', ''),
        ('gt', '>', '<', '<=', 'scalargt', ''), ('ge', '>=', '<=', '<', 'scalarge', '')
    ) AS operators (name, sign, commutator, negator, estimator, options) LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION pref._score_%1$s(a pref.score_bytes, b pref.score_bytes) RETURNS boolean
                IMMUTABLE STRICT PARALLEL SAFE %7$s;
            CREATE OPERATOR pg_catalog.%2$s (
                FUNCTION = pref._score_%1$s, LEFTARG = pref.score_bytes, RIGHTARG = pref.score_bytes,
                COMMUTATOR = OPERATOR(pg_catalog.%3$s), NEGATOR = OPERATOR(pg_catalog.%4$s),
                RESTRICT = %5$ssel, JOIN = %5$sjoinsel %6$s
            );
            COMMENT ON FUNCTION pref._score_%1$s IS 'Internal: the operator %2$s.';
            COMMENT ON OPERATOR pg_catalog.%2$s (pref.score_bytes, pref.score_bytes) IS
                'Compares scores or locations: by mean, and then by stored bytes.';
        $sql$, operator.name, operator.sign, operator.commutator, operator.negator, operator.estimator,
        operator.options, CASE WHEN operator.name OPERATOR(pg_catalog.=) ANY ('{eq,ne}')
            THEN pg_catalog.format('LANGUAGE internal AS %L', pg_catalog.concat('bytea', operator.name))
            ELSE pg_catalog.format('RETURN pref._compare_scores(a, b) %s 0', operator.sign) END);
    END LOOP;
END
$operators$;

CREATE OPERATOR CLASS pref.score_ops DEFAULT FOR TYPE pref.score_bytes USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 pref._compare_scores(pref.score_bytes, pref.score_bytes);
CREATE OPERATOR CLASS pref.score_ops DEFAULT FOR TYPE pref.score_bytes USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 pref._score_hash(pref.score_bytes), FUNCTION 2 pref._score_long_hash(pref.score_bytes, bigint);
COMMENT ON OPERATOR CLASS pref.score_ops USING btree IS 'Sorts scores and locations by their means.';
COMMENT ON OPERATOR CLASS pref.score_ops USING hash IS 'Groups scores and locations by their stored bytes.';
COMMENT ON OPERATOR FAMILY pref.score_ops USING btree IS 'Holds the operator class of that name.';
COMMENT ON OPERATOR FAMILY pref.score_ops USING hash IS 'Holds the operator class of that name.';

-- PostgreSQL 18 has a min and a max of bytea.
CREATE FUNCTION pref._least_score(a pref.score_bytes, b pref.score_bytes) RETURNS pref.score_bytes
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN least(a, b);
CREATE FUNCTION pref._greatest_score(a pref.score_bytes, b pref.score_bytes) RETURNS pref.score_bytes
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN greatest(a, b);
CREATE AGGREGATE pg_catalog.min(pref.score_bytes) (SFUNC = pref._least_score, STYPE = pref.score_bytes, PARALLEL = SAFE);
CREATE AGGREGATE pg_catalog.max(pref.score_bytes) (SFUNC = pref._greatest_score, STYPE = pref.score_bytes, PARALLEL = SAFE);
COMMENT ON FUNCTION pref._least_score IS 'Internal: the step of min.';
COMMENT ON FUNCTION pref._greatest_score IS 'Internal: the step of max.';
COMMENT ON AGGREGATE pg_catalog.min(pref.score_bytes) IS 'The score with the least mean.';
COMMENT ON AGGREGATE pg_catalog.max(pref.score_bytes) IS 'The score with the greatest mean.';

CREATE FUNCTION pref._note_id(id text) RETURNS boolean
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_sources.note_id")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._note_id IS 'Internal: notes the row whose score is being built, where an error cannot undo it.';

CREATE FUNCTION pref._equal_ids(ids text[], groups integer[], type oid, collation_of_ids regcollation) RETURNS text[]
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    equal text[];
BEGIN
    EXECUTE format(
        'SELECT ARRAY[min(id COLLATE "C"), max(id COLLATE "C")] FROM unnest($1, $2) AS given (id, grp) '
        'GROUP BY grp, (id COLLATE %s)::%s HAVING min(id COLLATE "C") <> max(id COLLATE "C") LIMIT 1',
        collation_of_ids, format_type(type, -1)
    ) INTO equal USING ids, groups;
    RETURN equal;
EXCEPTION WHEN undefined_function OR cannot_coerce OR feature_not_supported OR syntax_error THEN
    RETURN NULL;  -- The type has no equality or cannot be read back, so its text is all there is to compare.
END
$$;
COMMENT ON FUNCTION pref._equal_ids IS 'Internal: two different texts that stand for one id in one group.';

-- Each ranking has two forms. The first runs a query with the caller's rights and search_path; its
-- columns are an id, a score and perhaps a group. The second takes arrays, and keeps the type of the ids.
-- PL/Python takes no polymorphic argument, so it answers with places in the array, where PL/pgSQL finds
-- the ids. It expands the array, and a generic plan keeps it so, which makes a subscript cost constant time.

CREATE FUNCTION pref.prf(
    source text, weights float8[],
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id text, value float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.prf")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.prf(text, float8[], boolean, integer, bigint, float8) IS
    'The expected weight of each row''s rank. Ranks past the array weigh 0.';

CREATE FUNCTION pref._prf(text[], pref.score_bytes[], float8[], boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, value float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.prf_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._prf IS 'Internal: pref.prf of arrays, by place.';
CREATE FUNCTION pref.prf(
    ids anyarray, scores pref.score[], weights float8[],
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id anyelement, value float8)
    LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$ BEGIN
    RETURN QUERY SELECT ids[array_lower(ids, 1) + place], r.value
    FROM pref._prf(ids::text[], scores, weights, ascending, samples, seed, tolerance) AS r;
END $$;
COMMENT ON FUNCTION pref.prf(anyarray, pref.score[], float8[], boolean, integer, bigint, float8) IS
    'The expected weight of each row''s rank. Ranks past the array weigh 0.';

CREATE FUNCTION pref.top_k(
    source text, k integer,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id text, probability float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.top_k")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.top_k(text, integer, boolean, integer, bigint, float8) IS
    'The probability that each row is among the first k.';

CREATE FUNCTION pref._top_k(text[], pref.score_bytes[], integer, boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, probability float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.top_k_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._top_k IS 'Internal: pref.top_k of arrays, by place.';
CREATE FUNCTION pref.top_k(
    ids anyarray, scores pref.score[], k integer,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id anyelement, probability float8)
    LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$ BEGIN
    RETURN QUERY SELECT ids[array_lower(ids, 1) + place], r.probability
    FROM pref._top_k(ids::text[], scores, k, ascending, samples, seed, tolerance) AS r;
END $$;
COMMENT ON FUNCTION pref.top_k(anyarray, pref.score[], integer, boolean, integer, bigint, float8) IS
    'The probability that each row is among the first k.';

CREATE FUNCTION pref.prf_exp(
    source text, alpha float8,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id text, value float8, log_value float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.prf_exp")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.prf_exp(text, float8, boolean, integer, bigint, float8) IS
    'The expectation of alpha ^ rank for each row, and its logarithm.';

CREATE FUNCTION pref._prf_exp(text[], pref.score_bytes[], float8, boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, value float8, log_value float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.prf_exp_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._prf_exp IS 'Internal: pref.prf_exp of arrays, by place.';
CREATE FUNCTION pref.prf_exp(
    ids anyarray, scores pref.score[], alpha float8,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id anyelement, value float8, log_value float8)
    LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$ BEGIN
    RETURN QUERY SELECT ids[array_lower(ids, 1) + place], r.value, r.log_value
    FROM pref._prf_exp(ids::text[], scores, alpha, ascending, samples, seed, tolerance) AS r;
END $$;
COMMENT ON FUNCTION pref.prf_exp(anyarray, pref.score[], float8, boolean, integer, bigint, float8) IS
    'The expectation of alpha ^ rank for each row, and its logarithm.';

CREATE FUNCTION pref.expected_rank(
    source text,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id text, expected_rank float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.expected_rank")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.expected_rank(text, boolean, integer, bigint, float8) IS
    'The expected rank of each row, given that it exists.';

CREATE FUNCTION pref._expected_rank(text[], pref.score_bytes[], boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, expected_rank float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.expected_rank_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._expected_rank IS 'Internal: pref.expected_rank of arrays, by place.';
CREATE FUNCTION pref.expected_rank(
    ids anyarray, scores pref.score[],
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id anyelement, expected_rank float8)
    LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$ BEGIN
    RETURN QUERY SELECT ids[array_lower(ids, 1) + place], r.expected_rank
    FROM pref._expected_rank(ids::text[], scores, ascending, samples, seed, tolerance) AS r;
END $$;
COMMENT ON FUNCTION pref.expected_rank(anyarray, pref.score[], boolean, integer, bigint, float8) IS
    'The expected rank of each row, given that it exists.';

CREATE FUNCTION pref.expected_loss(source text, ascending boolean DEFAULT false)
    RETURNS TABLE (id text, expected_loss float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.expected_loss")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.expected_loss(text, boolean) IS
    'By how much each row''s score is expected to fall short of the best.';

CREATE FUNCTION pref._expected_loss(text[], pref.score_bytes[], boolean)
    RETURNS TABLE (place integer, expected_loss float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.expected_loss_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._expected_loss IS 'Internal: pref.expected_loss of arrays, by place.';
CREATE FUNCTION pref.expected_loss(ids anyarray, scores pref.score[], ascending boolean DEFAULT false)
    RETURNS TABLE (id anyelement, expected_loss float8)
    LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$ BEGIN
    RETURN QUERY SELECT ids[array_lower(ids, 1) + place], r.expected_loss
    FROM pref._expected_loss(ids::text[], scores, ascending) AS r;
END $$;
COMMENT ON FUNCTION pref.expected_loss(anyarray, pref.score[], boolean) IS
    'By how much each row''s score is expected to fall short of the best.';

CREATE FUNCTION pref.expected_loss(model pref.model, tolerance float8 DEFAULT 0, seed bigint DEFAULT 0)
    RETURNS TABLE (item text, expected_loss float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 20 AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.expected_loss_of_model")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.expected_loss(pref.model, float8, bigint) IS
    'By how much each item''s score is expected to fall short of the best, in a model of scores.';

-- A row's chances arrive packed, as multiples of a unit, because unnest is far faster than PL/Python's rows.
CREATE FUNCTION pref._rank_chances(source text, max_rank integer, ascending boolean, samples integer, seed bigint, tolerance float8)
    RETURNS TABLE (id text, unit float8, first_rank integer, last_rank integer, chances text, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 100
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.rank_distribution")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._rank_chances IS 'Internal: pref.rank_distribution, with one row per id.';

CREATE FUNCTION pref.rank_distribution(
    source text, max_rank integer DEFAULT NULL,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id text, rank integer, probability float8, grp text)
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT id, rank, unit * units, grp FROM (
        SELECT id, unit, grp, generate_series(first_rank, last_rank) AS rank, unnest(chances::bigint[]) AS units
        FROM pref._rank_chances(source, max_rank, ascending, samples, seed, tolerance) WHERE unit > 0
    ) AS unpacked WHERE units > 0;
END;
COMMENT ON FUNCTION pref.rank_distribution(text, integer, boolean, integer, bigint, float8) IS
    'The probability of each rank that a row can have.';

CREATE FUNCTION pref._rank_distribution(text[], pref.score_bytes[], integer, boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, unit float8, first_rank integer, last_rank integer, chances text)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.rank_distribution_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._rank_distribution IS 'Internal: pref.rank_distribution of arrays, by place.';
CREATE FUNCTION pref.rank_distribution(
    ids anyarray, scores pref.score[], max_rank integer DEFAULT NULL,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id anyelement, rank integer, probability float8)
    LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$ BEGIN
    RETURN QUERY SELECT key, place, unit * units FROM (
        SELECT ids[array_lower(ids, 1) + r.place] AS key, unit, generate_series(first_rank, last_rank) AS place,
            unnest(chances::bigint[]) AS units
        FROM pref._rank_distribution(ids::text[], scores, max_rank, ascending, samples, seed, tolerance) AS r WHERE unit > 0
    ) AS unpacked WHERE units > 0;
END $$;
COMMENT ON FUNCTION pref.rank_distribution(anyarray, pref.score[], integer, boolean, integer, bigint, float8) IS
    'The probability of each rank that a row can have.';

CREATE FUNCTION pref.rank_summary(
    source text, level float8 DEFAULT 0.95,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (
    id text, expected_rank float8, sucra float8, p_first float8, rank_low integer, rank_high integer, grp text
)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.rank_summary")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.rank_summary(text, float8, boolean, integer, bigint, float8) IS
    'The expected rank, SUCRA, chance of being first and central rank interval of each row.';

CREATE FUNCTION pref._rank_summary(text[], pref.score_bytes[], float8, boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, expected_rank float8, sucra float8, p_first float8, rank_low integer, rank_high integer)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.rank_summary_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._rank_summary IS 'Internal: pref.rank_summary of arrays, by place.';
CREATE FUNCTION pref.rank_summary(
    ids anyarray, scores pref.score[], level float8 DEFAULT 0.95,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (
    id anyelement, expected_rank float8, sucra float8, p_first float8, rank_low integer, rank_high integer
)
    LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$ BEGIN
    RETURN QUERY SELECT ids[array_lower(ids, 1) + place], r.expected_rank, r.sucra, r.p_first, r.rank_low, r.rank_high
    FROM pref._rank_summary(ids::text[], scores, level, ascending, samples, seed, tolerance) AS r;
END $$;
COMMENT ON FUNCTION pref.rank_summary(anyarray, pref.score[], float8, boolean, integer, bigint, float8) IS
    'The expected rank, SUCRA, chance of being first and central rank interval of each row.';

CREATE FUNCTION pref.knn(
    source text, point float8[], k integer,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id text, probability float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.knn")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.knn(text, float8[], integer, boolean, integer, bigint, float8) IS
    'The probability that each row is among the k nearest to a point.';

CREATE FUNCTION pref._knn(text[], pref.score_bytes[], float8[], integer, boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, probability float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_rankings.knn_of_arrays")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._knn IS 'Internal: pref.knn of arrays, by place.';
CREATE FUNCTION pref.knn(
    ids anyarray, locations pref.location[], point float8[], k integer,
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id anyelement, probability float8)
    LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$ BEGIN
    RETURN QUERY SELECT ids[array_lower(ids, 1) + place], r.probability
    FROM pref._knn(ids::text[], locations, point, k, ascending, samples, seed, tolerance) AS r;
END $$;
COMMENT ON FUNCTION pref.knn(anyarray, pref.location[], float8[], integer, boolean, integer, bigint, float8) IS
    'The probability that each row is among the k nearest to a point.';

CREATE FUNCTION pref.fit_prf(
    source text, preferred_ids text[], max_rank integer DEFAULT NULL, ascending boolean DEFAULT false,
    OUT weights float8[], OUT distance float8
) LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_learning.fit_prf")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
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
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_learning.fit_prf_exp")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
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
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_learning.approximate_prf")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.approximate_prf(float8[], integer) IS
    'Terms whose sum of coefficient * alpha ^ rank is within error of the weight of every rank. Ranks past the array weigh 0.';

CREATE FUNCTION pref.approximate_prf(weights float8[], terms integer, max_rank integer)
    RETURNS TABLE (alpha float8, coefficient float8, error float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("score_learning.approximate_prf")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.approximate_prf(float8[], integer, integer) IS
    'Terms whose sum of coefficient * alpha ^ rank is within error of the weight of every rank up to max_rank.';

-- The state of these aggregates is a handle for rows that the process keeps in Python.
CREATE FUNCTION pref._model_add(handle bigint, item text, score bytea, ascending boolean) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_aggregates.add_score")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._model_add IS 'Internal: adds the bytes of a score to the state of model_agg.';

CREATE FUNCTION pref._model_step(handle bigint, item text, score pref.score) RETURNS bigint
    LANGUAGE sql VOLATILE PARALLEL SAFE RETURN pref._model_add(handle, item, pref._score_send(score), false);
COMMENT ON FUNCTION pref._model_step(bigint, text, pref.score) IS 'Internal: adds a row to model_agg.';

CREATE FUNCTION pref._model_step(handle bigint, item text, score pref.score, ascending boolean) RETURNS bigint
    LANGUAGE sql VOLATILE PARALLEL SAFE RETURN pref._model_add(handle, item, pref._score_send(score), ascending);
COMMENT ON FUNCTION pref._model_step(bigint, text, pref.score, boolean) IS 'Internal: adds a row to model_agg.';

CREATE FUNCTION pref._model_final(handle bigint) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_aggregates.of_scores")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._model_final IS 'Internal: the result of model_agg.';

CREATE AGGREGATE pref.model_agg(item text, score pref.score) (
    SFUNC = pref._model_step, STYPE = bigint, SSPACE = 10000, FINALFUNC = pref._model_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.model_agg(text, pref.score) IS
    'The model that orders items by independent scores, highest first. Ties fall at random.';

CREATE AGGREGATE pref.model_agg(item text, score pref.score, ascending boolean) (
    SFUNC = pref._model_step, STYPE = bigint, SSPACE = 10000, FINALFUNC = pref._model_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.model_agg(text, pref.score, boolean) IS
    'The model that orders items by independent scores, lowest first if ascending.';

CREATE FUNCTION pref._draws_step(handle bigint, draw bigint, item text, value float8) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_aggregates.add_value")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._draws_step(bigint, bigint, text, float8) IS 'Internal: adds a row to draws_agg.';

CREATE FUNCTION pref._draws_step(handle bigint, draw bigint, item text, value float8, ascending boolean)
    RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_aggregates.add_value")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._draws_step(bigint, bigint, text, float8, boolean) IS 'Internal: adds a row to draws_agg.';

CREATE FUNCTION pref._draws_final(handle bigint) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("model_aggregates.of_draws")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref._draws_final IS 'Internal: the result of draws_agg.';

CREATE AGGREGATE pref.draws_agg(draw bigint, item text, value float8) (
    SFUNC = pref._draws_step, STYPE = bigint, SSPACE = 100000, FINALFUNC = pref._draws_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.draws_agg(bigint, text, float8) IS
    'The model that picks one of the draws, and orders items by their values in it, highest first.';

CREATE AGGREGATE pref.draws_agg(draw bigint, item text, value float8, ascending boolean) (
    SFUNC = pref._draws_step, STYPE = bigint, SSPACE = 100000, FINALFUNC = pref._draws_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.draws_agg(bigint, text, float8, boolean) IS
    'The model that picks one of the draws, and orders items by their values in it, lowest first if ascending.';

-- What lets an application pass its own values without a cast.

-- ORMs give a parameter the type of the column as they know it. The domain then checks the value, as it does any input.
DO $casts$
DECLARE
    stored text;
    plain text;
BEGIN
    FOREACH stored IN ARRAY ARRAY['model_text', 'ballot_text', 'event_text', 'score_bytes'] LOOP
        FOREACH plain IN ARRAY ARRAY['text', 'varchar'] LOOP
            EXECUTE pg_catalog.format($sql$
                CREATE CAST (pg_catalog.%1$s AS pref.%2$s) WITH INOUT AS ASSIGNMENT;
                COMMENT ON CAST (pg_catalog.%1$s AS pref.%2$s) IS 'Reads the stored form, as an application sends it.';
            $sql$, plain, stored);
        END LOOP;
    END LOOP;
    -- Each of these has a cast from jsonb, whose function is named because pg_upgrade restores casts later.
    FOREACH stored IN ARRAY ARRAY['model', 'ballot', 'event'] LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION pref._%1$s_from_json(value json) RETURNS pref.%1$s_text
                LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN pref._%1$s_from_jsonb(value::jsonb);
            CREATE CAST (json AS pref.%1$s_text) WITH FUNCTION pref._%1$s_from_json(json) AS ASSIGNMENT;
            COMMENT ON FUNCTION pref._%1$s_from_json IS 'Internal: the cast from json.';
            COMMENT ON CAST (json AS pref.%1$s_text) IS 'Reads the stored form, as an application sends it.';
        $sql$, stored);
    END LOOP;
END
$casts$;

-- An item is text. The routines below take a key of any other type by its text.
CREATE FUNCTION pref.above(better anycompatiblenonarray, VARIADIC worse anycompatiblearray) RETURNS pref.event
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    AS 'BEGIN RETURN pref.above(VARIADIC pref._key_text(pg_catalog.array_prepend(better, worse))::pg_catalog.text[]); END';
COMMENT ON FUNCTION pref.above(anycompatiblenonarray, anycompatiblearray) IS 'pref.above, for keys that are not text.';

CREATE FUNCTION pref.in_top(item anynonarray, k integer) RETURNS pref.event
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    AS 'BEGIN RETURN pref.in_top(pref._key_text(item), k); END';
COMMENT ON FUNCTION pref.in_top(anynonarray, integer) IS 'pref.in_top, for a key that is not text.';

CREATE FUNCTION pref._keyed_ballot_step(state text[], item anynonarray, rank anycompatiblenonarray, unranked text)
    RETURNS text[] LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE
    AS 'BEGIN RETURN pref._ballot_step(state, pref._key_text(item), rank::pg_catalog.numeric, unranked); END';
COMMENT ON FUNCTION pref._keyed_ballot_step IS 'Internal: the step of ballot_agg, for any key and any number.';

CREATE AGGREGATE pref.ballot_agg(item anynonarray, rank anycompatiblenonarray, unranked text) (
    SFUNC = pref._keyed_ballot_step, STYPE = text[], FINALFUNC = pref._ballot_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.ballot_agg(anynonarray, anycompatiblenonarray, text) IS
    'pref.ballot_agg, for keys that are not text or ranks that are floats.';

CREATE FUNCTION pref._keyed_model_step(handle bigint, item anynonarray, score pref.score) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS 'BEGIN RETURN pref._model_add(handle, pref._key_text(item), pref._score_send(score), false); END';
CREATE FUNCTION pref._keyed_model_step(handle bigint, item anynonarray, score pref.score, ascending boolean) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS 'BEGIN RETURN pref._model_add(handle, pref._key_text(item), pref._score_send(score), ascending); END';
COMMENT ON FUNCTION pref._keyed_model_step(bigint, anynonarray, pref.score) IS 'Internal: the step of model_agg, for any key.';
COMMENT ON FUNCTION pref._keyed_model_step(bigint, anynonarray, pref.score, boolean) IS
    'Internal: the step of model_agg, for any key.';

CREATE AGGREGATE pref.model_agg(item anynonarray, score pref.score) (
    SFUNC = pref._keyed_model_step, STYPE = bigint, SSPACE = 10000, FINALFUNC = pref._model_final, PARALLEL = SAFE
);
CREATE AGGREGATE pref.model_agg(item anynonarray, score pref.score, ascending boolean) (
    SFUNC = pref._keyed_model_step, STYPE = bigint, SSPACE = 10000, FINALFUNC = pref._model_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.model_agg(anynonarray, pref.score) IS 'pref.model_agg, for keys that are not text.';
COMMENT ON AGGREGATE pref.model_agg(anynonarray, pref.score, boolean) IS 'pref.model_agg, for keys that are not text.';

CREATE FUNCTION pref._keyed_draws_step(handle bigint, draw bigint, item anynonarray, value float8) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS 'BEGIN RETURN pref._draws_step(handle, draw, pref._key_text(item), value); END';
CREATE FUNCTION pref._keyed_draws_step(handle bigint, draw bigint, item anynonarray, value float8, ascending boolean)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS 'BEGIN RETURN pref._draws_step(handle, draw, pref._key_text(item), value, ascending); END';
COMMENT ON FUNCTION pref._keyed_draws_step(bigint, bigint, anynonarray, float8) IS 'Internal: the step of draws_agg, for any key.';
COMMENT ON FUNCTION pref._keyed_draws_step(bigint, bigint, anynonarray, float8, boolean) IS
    'Internal: the step of draws_agg, for any key.';

CREATE AGGREGATE pref.draws_agg(draw bigint, item anynonarray, value float8) (
    SFUNC = pref._keyed_draws_step, STYPE = bigint, SSPACE = 100000, FINALFUNC = pref._draws_final, PARALLEL = SAFE
);
CREATE AGGREGATE pref.draws_agg(draw bigint, item anynonarray, value float8, ascending boolean) (
    SFUNC = pref._keyed_draws_step, STYPE = bigint, SSPACE = 100000, FINALFUNC = pref._draws_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.draws_agg(bigint, anynonarray, float8) IS 'pref.draws_agg, for keys that are not text.';
COMMENT ON AGGREGATE pref.draws_agg(bigint, anynonarray, float8, boolean) IS 'pref.draws_agg, for keys that are not text.';

-- PostgreSQL takes a parameter without a type for text, so this also gets stored ballots and events.
CREATE FUNCTION pref.given(model pref.model, event text, labels jsonb DEFAULT '{}') RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("plain_values.given")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.given(pref.model, text, jsonb) IS 'The model conditioned on an event.';

CREATE FUNCTION pref.sparkline(heights float8[], width int DEFAULT NULL) RETURNS text
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-0.3.0"
    if not os.path.isdir(home):
        plpy.error("pgpref 0.3.0 is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "0.3.0":
        plpy.error("this database has pgpref 0.3.0, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("pictures.sparkline")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$;
COMMENT ON FUNCTION pref.sparkline IS
    'One bar per value, from 0 to the largest. With a width, neighbours are averaged into that many bars.';
