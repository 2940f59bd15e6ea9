CREATE FUNCTION pref._count_flush(bytea) RETURNS bytea
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ count_distribution.flush $python$;
COMMENT ON FUNCTION pref._count_flush IS 'Internal: moves the recent rows of count_distribution into this process.';

CREATE FUNCTION pref._count_band(bytea) RETURNS float8[]
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ count_distribution.band $python$;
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
