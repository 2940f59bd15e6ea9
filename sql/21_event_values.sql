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
CREATE CAST (pref.witness AS pg_catalog.text) WITHOUT FUNCTION;
COMMENT ON TYPE pref.event_text IS 'Internal: the unchecked text of a pref.event.';
COMMENT ON TYPE pref.witness IS 'Internal: a pref.event as any_of and all_of take it.';
COMMENT ON CAST (pref.event_text AS pg_catalog.bytea) IS 'Equality and grouping by stored bytes.';
COMMENT ON CAST (pref.event_text AS pref.witness) IS 'Lets any_of and all_of take events.';
COMMENT ON CAST (pref.witness AS pg_catalog.text) IS 'Lets any_of and all_of gather events.';

CREATE FUNCTION pref._check_event(pref.event_text) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.check $python$;
COMMENT ON FUNCTION pref._check_event IS 'Internal: raises an error unless the text is a valid event.';

CREATE DOMAIN pref.event AS pref.event_text CONSTRAINT valid_event CHECK (pref._check_event(VALUE));
COMMENT ON DOMAIN pref.event IS 'Something that is true or false of a ranking.';

CREATE FUNCTION pref.above(VARIADIC items text[]) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.above $python$;
COMMENT ON FUNCTION pref.above IS 'The event that these items are ranked, and come in this order.';

CREATE FUNCTION pref.in_top(item text, k integer) RETURNS pref.event
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_values.in_top $python$;
COMMENT ON FUNCTION pref.in_top IS 'The event that the item is ranked, with a rank of at most k.';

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
COMMENT ON AGGREGATE pref.any_of(pref.witness) IS 'The event that at least one of these events holds; false over no rows.';

CREATE AGGREGATE pref.all_of(event pref.witness) (
    SFUNC = pref._witness_step, STYPE = text, INITCOND = '', FINALFUNC = pref._all_witnesses, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.all_of(pref.witness) IS 'The event that all of these events hold; true over no rows.';

CREATE FUNCTION pref._event_prob(pref.model, pref.event, float8, bigint) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_questions.prob $python$;
COMMENT ON FUNCTION pref._event_prob IS 'Internal: pref.prob of an event value.';

CREATE FUNCTION pref._known_event_prob(pref.model, bytea, float8, bigint) RETURNS float8
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$ event_questions.prob $python$;
COMMENT ON FUNCTION pref._known_event_prob IS
    'Internal: pref.prob of the long event that starts with these bytes, or NULL if this process has not read it.';

-- PL/pgSQL passes the event by pointer, so a long one reaches Python once, and after that only its digest does.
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
        CASE WHEN pg_catalog.octet_length(event::pg_catalog.bytea) OPERATOR(pg_catalog.>) 500 THEN
            pref._known_event_prob(model, pg_catalog.substr(event::pg_catalog.bytea, 1, 45), tolerance, seed)
        END,
        pref._event_prob(model, event, tolerance, seed)
    );
END
$$;
COMMENT ON FUNCTION pref.prob(pref.model, pref.event, jsonb, float8, bigint) IS
    'The probability of an event value, exact unless it has a tolerance. It has its own labels, so labels must be empty.';

CREATE FUNCTION pref.given(model pref.model, event pref.event) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_questions.given $python$;
COMMENT ON FUNCTION pref.given(pref.model, pref.event) IS 'The model conditioned on an event value.';

CREATE FUNCTION pref.joint_positions(model pref.model, terms text[], labels jsonb, event pref.event)
    RETURNS TABLE (positions integer[], probability float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_questions.joint_positions $python$;
COMMENT ON FUNCTION pref.joint_positions(pref.model, text[], jsonb, pref.event) IS
    'The probability of each combination of ranks together with an event value.';

CREATE FUNCTION pref.explain(model pref.model, event pref.event) RETURNS SETOF text
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE ROWS 5 AS $python$ event_questions.explain $python$;
COMMENT ON FUNCTION pref.explain(pref.model, pref.event) IS
    'What an event value comes to for this model, in the event language, and the method that answers it.';
