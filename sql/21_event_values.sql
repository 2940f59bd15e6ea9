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
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.check $python$;
COMMENT ON FUNCTION pref._check_event IS 'Internal: raises an error unless the text is a valid event.';

CREATE DOMAIN pref.event AS pref.event_text CONSTRAINT valid_event CHECK (pref._check_event(VALUE));
COMMENT ON DOMAIN pref.event IS 'Something that is true or false of a ranking.';

-- to_json and to_jsonb look for the cast to json.
CREATE FUNCTION pref._event_json(pref.event_text) RETURNS json
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.as_json $python$;
CREATE FUNCTION pref._event_jsonb(pref.event_text) RETURNS jsonb
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.as_json $python$;
CREATE FUNCTION pref._event_from_jsonb(jsonb) RETURNS pref.event_text
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.from_json $python$;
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
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.above $python$;
COMMENT ON FUNCTION pref.above(text[]) IS 'The event that these items come in this order.';

CREATE FUNCTION pref.in_top(item text, k integer) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.in_top $python$;
COMMENT ON FUNCTION pref.in_top(text, integer) IS 'The event that the item has a rank of at most k.';

-- PostgreSQL reads pref.event('a literal') as a cast, which is why the domain also takes the event language.
CREATE FUNCTION pref.event(event text, labels jsonb DEFAULT '{}') RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.event $python$;
COMMENT ON FUNCTION pref.event IS 'An event of the event language, as a value.';

CREATE FUNCTION pref.and(VARIADIC events pref.event[]) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.conjunction $python$;
COMMENT ON FUNCTION pref.and IS 'The event that all of these hold.';

CREATE FUNCTION pref.or(VARIADIC events pref.event[]) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.disjunction $python$;
COMMENT ON FUNCTION pref.or IS 'The event that at least one of these holds.';

CREATE FUNCTION pref.not(event pref.event) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.negation $python$;
COMMENT ON FUNCTION pref.not IS 'The event that this one does not hold.';

CREATE FUNCTION pref._witness_flush(text) RETURNS text
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ event_values.flush $python$;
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
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ event_values.any_of $python$;
COMMENT ON FUNCTION pref._any_witness IS 'Internal: the result of any_of over events.';

CREATE FUNCTION pref._all_witnesses(text) RETURNS pref.event
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ event_values.all_of $python$;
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
