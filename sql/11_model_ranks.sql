-- A row of a table arrives as an array of integers, which SQL reads far faster than floats or rows.
CREATE FUNCTION pref._unpacked(cell bigint) RETURNS float8
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN (cell >> 10)::float8 * 0.5::float8 ^ (52 + (cell & 1023))::float8;
COMMENT ON FUNCTION pref._unpacked IS 'Internal: the probability that a cell of a table stands for.';

CREATE FUNCTION pref._positions(model pref.model, max_rank integer, tolerance float8, seed bigint)
    RETURNS TABLE (item text, cells text)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 10 AS $python$ model_ranks.positions $python$;
COMMENT ON FUNCTION pref._positions IS 'Internal: pref.positions, with one row per item.';

CREATE FUNCTION pref.positions(
    model pref.model, max_rank integer DEFAULT NULL, tolerance float8 DEFAULT 0, seed bigint DEFAULT 0
) RETURNS TABLE (item text, rank integer, probability float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT item, rank, pref._unpacked(cell) FROM (
        SELECT item, generate_series(1, cardinality(cells)) AS rank, unnest(cells) AS cell FROM (
            SELECT item, cells::bigint[]
            FROM pref._positions(model, coalesce(max_rank, 2147483647), tolerance, seed) OFFSET 0
        ) AS packed
    ) AS unnested;
END;
COMMENT ON FUNCTION pref.positions IS
    'The probability of each item at each rank, up to max_rank. With a tolerance, it is sampled if that is cheaper.';

CREATE FUNCTION pref._pairwise(model pref.model, tolerance float8, seed bigint) RETURNS TABLE (item text, cells text)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 10 AS $python$ model_ranks.pairwise $python$;
COMMENT ON FUNCTION pref._pairwise IS 'Internal: pref.pairwise, with one row per item.';

CREATE FUNCTION pref.pairwise(model pref.model, tolerance float8 DEFAULT 0, seed bigint DEFAULT 0)
    RETURNS TABLE (better text, worse text, probability float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT better, worse, pref._unpacked(cell) FROM (
        SELECT t.item AS better, unnest(items) AS worse, unnest(t.cells::bigint[]) AS cell
        FROM pref.items(model) AS items, pref._pairwise(model, tolerance, seed) AS t
    ) AS unnested WHERE better <> worse;
END;
COMMENT ON FUNCTION pref.pairwise IS 'For each two different items, the probability that one is ranked above the other.';

CREATE FUNCTION pref._all_positions(model pref.model) RETURNS TABLE (item text, rank integer, probability float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT item, rank, probability FROM pref.positions(model);
END;
COMMENT ON FUNCTION pref._all_positions IS 'Internal: pref.positions, as views from version 0.1.0 hold it.';

CREATE FUNCTION pref._exact_pairwise(model pref.model) RETURNS TABLE (better text, worse text, probability float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT better, worse, probability FROM pref.pairwise(model);
END;
COMMENT ON FUNCTION pref._exact_pairwise IS 'Internal: pref.pairwise, as views from version 0.1.0 hold it.';

CREATE FUNCTION pref.top_k(model pref.model, k integer, tolerance float8 DEFAULT 0, seed bigint DEFAULT 0)
    RETURNS TABLE (item text, probability float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 20 AS $python$ model_ranks.top_k $python$;
COMMENT ON FUNCTION pref.top_k(pref.model, integer, float8, bigint) IS
    'The probability that each item of a model is among the first k.';

CREATE FUNCTION pref.rank_summary(
    model pref.model, level float8 DEFAULT 0.95, tolerance float8 DEFAULT 0, seed bigint DEFAULT 0
) RETURNS TABLE (item text, expected_rank float8, sucra float8, p_first float8, rank_low integer, rank_high integer)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 20 AS $python$ model_ranks.rank_summary $python$;
COMMENT ON FUNCTION pref.rank_summary(pref.model, float8, float8, bigint) IS
    'The expected rank, SUCRA, chance of being first and central rank interval of each item of a model.';

CREATE FUNCTION pref.top_matchings(model pref.model, pattern text, labels jsonb DEFAULT '{}')
    RETURNS TABLE (matching jsonb, probability float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 20 AS $python$ model_ranks.top_matchings $python$;
COMMENT ON FUNCTION pref.top_matchings IS
    'Each choice of an item per label, with the probability that it is the highest match of the pattern.';

CREATE FUNCTION pref.joint_positions(
    model pref.model, terms text[], labels jsonb DEFAULT '{}', event text DEFAULT NULL
) RETURNS TABLE (positions integer[], probability float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ model_ranks.joint_positions $python$;
COMMENT ON FUNCTION pref.joint_positions(pref.model, text[], jsonb, text) IS
    'The probability of each combination of ranks, such as first(a) and last(b), together with the event if one is given.';
