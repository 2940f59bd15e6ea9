-- Each ranking has two forms. The first runs a query with the caller's rights and search_path; its
-- columns are an id, a score and perhaps a group. The second takes arrays, and keeps the type of the ids.

CREATE FUNCTION pref._rank_places(
    ranking text, ids text[], scores pref.score_bytes[], numbers float8[], number float8, count integer,
    ascending boolean, samples integer, seed bigint
) RETURNS TABLE (place integer, a float8, b float8, c float8, d text, e integer)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000
    AS $python$ score_rankings.over_arrays $python$;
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
    AS $python$ score_rankings.prf $python$;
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
    AS $python$ score_rankings.top_k $python$;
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
    AS $python$ score_rankings.prf_exp $python$;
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
    AS $python$ score_rankings.expected_rank $python$;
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
    AS $python$ score_rankings.rank_distribution $python$;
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
    AS $python$ score_rankings.rank_summary $python$;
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
    AS $python$ score_rankings.knn $python$;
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
