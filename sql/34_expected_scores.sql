CREATE FUNCTION pref.expected_scores(tbl regclass, rule text) RETURNS TABLE (item text, score float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE ROWS 100 AS $python$ expected_scores.by_rule $python$;
COMMENT ON FUNCTION pref.expected_scores(regclass, text) IS
    'Each item''s expected score over a table''s sessions, best first: plurality, borda, veto or k-approval.';

CREATE FUNCTION pref.expected_scores(tbl regclass, points float8[]) RETURNS TABLE (item text, score float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE ROWS 100 AS $python$ expected_scores.by_points $python$;
COMMENT ON FUNCTION pref.expected_scores(regclass, float8[]) IS
    'Each item''s expected score over a table''s sessions, best first, with these points for the first ranks.';

CREATE FUNCTION pref.expected_scores(tbl regclass, rule text, tolerance float8, seed bigint DEFAULT 0)
    RETURNS TABLE (item text, score float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE ROWS 100 AS $python$ expected_scores.by_rule $python$;
COMMENT ON FUNCTION pref.expected_scores(regclass, text, float8, bigint) IS
    'Expected scores under a named rule, sampling the sessions for which that is cheaper.';

CREATE FUNCTION pref.expected_scores(tbl regclass, points float8[], tolerance float8, seed bigint DEFAULT 0)
    RETURNS TABLE (item text, score float8)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE ROWS 100 AS $python$ expected_scores.by_points $python$;
COMMENT ON FUNCTION pref.expected_scores(regclass, float8[], float8, bigint) IS
    'Expected scores with these points, sampling the sessions for which that is cheaper.';
