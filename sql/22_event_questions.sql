-- PL/pgSQL passes an event by pointer, so a long one need reach Python only once. Each function below first
-- tries its Python function with the event's head alone, and gets nothing if this process has not read the rest.
CREATE FUNCTION pref._event_head(event bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN octet_length(event) > 500 THEN substr(event, 1, 45) END;
COMMENT ON FUNCTION pref._event_head IS 'Internal: the start of a long event, which holds its digest.';

CREATE FUNCTION pref._event_prob(pref.model, pref.event, float8, bigint) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_questions.prob $python$;
COMMENT ON FUNCTION pref._event_prob IS 'Internal: pref.prob of an event value.';

CREATE FUNCTION pref._head_prob(pref.model, bytea, float8, bigint) RETURNS float8
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$ event_questions.prob $python$;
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
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_questions.given $python$;
COMMENT ON FUNCTION pref._event_given IS 'Internal: pref.given an event value.';

CREATE FUNCTION pref._head_given(pref.model, bytea) RETURNS pref.model
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$ event_questions.given $python$;
COMMENT ON FUNCTION pref._head_given IS 'Internal: pref.given the event with this head, if it is known.';

CREATE FUNCTION pref.given(model pref.model, event pref.event) RETURNS pref.model
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN COALESCE(pref._head_given(model, pref._event_head(event)), pref._event_given(model, event));
END
$$;
COMMENT ON FUNCTION pref.given(pref.model, pref.event) IS 'The model conditioned on an event value.';

CREATE FUNCTION pref._event_joint(pref.model, text[], jsonb, pref.event) RETURNS TABLE (ranks integer[], p float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_questions.joint_positions $python$;
COMMENT ON FUNCTION pref._event_joint IS 'Internal: pref.joint_positions with an event value.';

CREATE FUNCTION pref._head_joint(pref.model, text[], jsonb, bytea) RETURNS TABLE (ranks integer[], p float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$ event_questions.joint_positions $python$;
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
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE ROWS 5 AS $python$ event_questions.explain $python$;
COMMENT ON FUNCTION pref.explain(pref.model, pref.event) IS
    'What an event value comes to for this model, in the event language, the method that answers it, and those that lost.';
