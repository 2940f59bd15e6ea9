CREATE FUNCTION pref._across_sessions(
    question json, sessions text[], answers text[], combinations bigint, tolerance float8, seed bigint
) RETURNS TABLE (answer jsonb, probability float8, error float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ across_sessions.across_sessions $python$;
COMMENT ON FUNCTION pref._across_sessions IS 'Internal: estimates the answers of a query that compares sessions.';
