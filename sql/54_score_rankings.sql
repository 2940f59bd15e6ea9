-- Each ranking has two forms. The first runs a query with the caller's rights and search_path; its
-- columns are an id, a score and perhaps a group. The second takes arrays, and keeps the type of the ids.
-- PL/Python takes no polymorphic argument, so it answers with places in the array, where PL/pgSQL finds
-- the ids. It expands the array, and a generic plan keeps it so, which makes a subscript cost constant time.

CREATE FUNCTION pref.prf(
    source text, weights float8[],
    ascending boolean DEFAULT false, samples integer DEFAULT NULL, seed bigint DEFAULT 0, tolerance float8 DEFAULT 0
) RETURNS TABLE (id text, value float8, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$ score_rankings.prf $python$;
COMMENT ON FUNCTION pref.prf(text, float8[], boolean, integer, bigint, float8) IS
    'The expected weight of each row''s rank. Ranks past the array weigh 0.';

CREATE FUNCTION pref._prf(text[], pref.score_bytes[], float8[], boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, value float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$ score_rankings.prf_of_arrays $python$;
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
    AS $python$ score_rankings.top_k $python$;
COMMENT ON FUNCTION pref.top_k(text, integer, boolean, integer, bigint, float8) IS
    'The probability that each row is among the first k.';

CREATE FUNCTION pref._top_k(text[], pref.score_bytes[], integer, boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, probability float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$ score_rankings.top_k_of_arrays $python$;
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
    AS $python$ score_rankings.prf_exp $python$;
COMMENT ON FUNCTION pref.prf_exp(text, float8, boolean, integer, bigint, float8) IS
    'The expectation of alpha ^ rank for each row, and its logarithm.';

CREATE FUNCTION pref._prf_exp(text[], pref.score_bytes[], float8, boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, value float8, log_value float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$ score_rankings.prf_exp_of_arrays $python$;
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
    AS $python$ score_rankings.expected_rank $python$;
COMMENT ON FUNCTION pref.expected_rank(text, boolean, integer, bigint, float8) IS
    'The expected rank of each row, given that it exists.';

CREATE FUNCTION pref._expected_rank(text[], pref.score_bytes[], boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, expected_rank float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$ score_rankings.expected_rank_of_arrays $python$;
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
    AS $python$ score_rankings.expected_loss $python$;
COMMENT ON FUNCTION pref.expected_loss(text, boolean) IS
    'By how much each row''s score is expected to fall short of the best.';

CREATE FUNCTION pref._expected_loss(text[], pref.score_bytes[], boolean)
    RETURNS TABLE (place integer, expected_loss float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$ score_rankings.expected_loss_of_arrays $python$;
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
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 20 AS $python$ score_rankings.expected_loss_of_model $python$;
COMMENT ON FUNCTION pref.expected_loss(pref.model, float8, bigint) IS
    'By how much each item''s score is expected to fall short of the best, in a model of scores.';

-- A row's chances arrive packed, as multiples of a unit, because unnest is far faster than PL/Python's rows.
CREATE FUNCTION pref._rank_chances(source text, max_rank integer, ascending boolean, samples integer, seed bigint, tolerance float8)
    RETURNS TABLE (id text, unit float8, first_rank integer, last_rank integer, chances text, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 100
    AS $python$ score_rankings.rank_distribution $python$;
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
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$ score_rankings.rank_distribution_of_arrays $python$;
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
    AS $python$ score_rankings.rank_summary $python$;
COMMENT ON FUNCTION pref.rank_summary(text, float8, boolean, integer, bigint, float8) IS
    'The expected rank, SUCRA, chance of being first and central rank interval of each row.';

CREATE FUNCTION pref._rank_summary(text[], pref.score_bytes[], float8, boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, expected_rank float8, sucra float8, p_first float8, rank_low integer, rank_high integer)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$ score_rankings.rank_summary_of_arrays $python$;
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
    AS $python$ score_rankings.knn $python$;
COMMENT ON FUNCTION pref.knn(text, float8[], integer, boolean, integer, bigint, float8) IS
    'The probability that each row is among the k nearest to a point.';

CREATE FUNCTION pref._knn(text[], pref.score_bytes[], float8[], integer, boolean, integer, bigint, float8)
    RETURNS TABLE (place integer, probability float8)
    LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE AS $python$ score_rankings.knn_of_arrays $python$;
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
