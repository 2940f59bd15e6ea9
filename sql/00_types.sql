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
