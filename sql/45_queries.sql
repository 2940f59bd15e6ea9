-- These resolve the caller's tables, so they run with the caller's rights and search_path. The time goes
-- to inference, so compiling a statement's expressions would only add to it.

CREATE FUNCTION pref._run(query text, params jsonb, tolerance float8, seed bigint, only_boolean boolean)
    RETURNS TABLE (answer jsonb, probability float8, expected_sessions float8, error float8, statement text)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE SET plan_cache_mode = force_generic_plan SET jit = off
    SET extra_float_digits = 1
    AS $python$ queries.run $python$;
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
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE AS $python$ queries.warn_of_no_answers $python$;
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
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE AS $python$ queries.rewrite $python$;
COMMENT ON FUNCTION pref.rewrite IS 'The SQL that answers a query: a column for each head variable, then the probability.';

CREATE FUNCTION pref._view_definition(query text, params jsonb) RETURNS text
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE AS $python$ queries.view_definition $python$;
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
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE AS $python$ queries.explain $python$;
COMMENT ON FUNCTION pref.explain(text, jsonb) IS 'The class of a query, the reason for it, its pattern and the method that answers it.';
