CREATE FUNCTION pref._rating_estimates(model pref.model, level float8, reference text[])
    RETURNS TABLE (item text, rating float8, se float8, low float8, high float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 30 AS $python$ leaderboards.estimates $python$;
COMMENT ON FUNCTION pref._rating_estimates IS 'Internal: the columns of pref.ratings that need no draws.';

CREATE FUNCTION pref._rating_ranks(model pref.model, level float8, tolerance float8, seed bigint) RETURNS float8[]
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ leaderboards.ranks $python$;
COMMENT ON FUNCTION pref._rating_ranks IS 'Internal: p_first, rank_low and rank_high for each item of a fitted model.';

-- The ranks cost far more than the rest. As a WITH query they are drawn only if one of their columns is read.
CREATE FUNCTION pref.ratings(
    model pref.model, level float8 DEFAULT 0.95, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0,
    reference text[] DEFAULT NULL
) RETURNS TABLE (
    item text, rating float8, se float8, low float8, high float8, p_first float8, rank_low integer, rank_high integer
) LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 30
BEGIN ATOMIC
    WITH ranks AS MATERIALIZED (SELECT pref._rating_ranks(model, level, tolerance, seed) AS cells OFFSET 0)
    SELECT e.item, e.rating, e.se, e.low, e.high,
           (SELECT cells[e.place][1] FROM ranks),
           (SELECT cells[e.place][2]::integer FROM ranks),
           (SELECT cells[e.place][3]::integer FROM ranks)
    FROM pref._rating_estimates(model, level, reference) WITH ORDINALITY AS e (item, rating, se, low, high, place);
END;
COMMENT ON FUNCTION pref.ratings IS
    'The leaderboard of a fitted model, best first: log worths less their mean, with intervals for them and for the ranks.';

CREATE FUNCTION pref.coefficients(model pref.model)
    RETURNS TABLE (feature integer, coefficient float8, se float8, name text)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 3 AS $python$ leaderboards.coefficients $python$;
COMMENT ON FUNCTION pref.coefficients IS 'What one unit of each feature adds to the log-odds of a game, or to the log worth of an entry.';

CREATE FUNCTION pref.strengths(model pref.model) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ leaderboards.strengths $python$;
COMMENT ON FUNCTION pref.strengths IS
    'A model of the order of the true ratings. The fitted model itself describes the next game.';

CREATE FUNCTION pref.forecast(model pref.model, a text, b text, features jsonb DEFAULT '{}')
    RETURNS TABLE (win float8, draw float8, loss float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 1 AS $python$ leaderboards.forecast $python$;
COMMENT ON FUNCTION pref.forecast(pref.model, text, text, jsonb) IS
    'The chances that a wins, draws and loses one game against b, allowing for the uncertainty of the ratings.';

CREATE FUNCTION pref.forecast(model pref.model, a text[], b text[], features jsonb DEFAULT '{}')
    RETURNS TABLE (win float8, draw float8, loss float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 1 AS $python$ leaderboards.forecast $python$;
COMMENT ON FUNCTION pref.forecast(pref.model, text[], text[], jsonb) IS 'The same for two teams.';

CREATE FUNCTION pref._history(model pref.model) RETURNS TABLE (item text, epoch float8, rating float4, se float4)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ leaderboards.history $python$;
COMMENT ON FUNCTION pref._history IS 'Internal: pref.history, with times in seconds.';

CREATE FUNCTION pref.history(model pref.model) RETURNS TABLE (item text, at timestamptz, rating float8, se float8)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT item, to_timestamp(epoch), rating::float8, se::float8 FROM pref._history(model);
END;
COMMENT ON FUNCTION pref.history IS 'The course of each rating, in a model that was fitted over time.';

CREATE FUNCTION pref.rank_sets(
    model pref.model, level float8 DEFAULT 0.95, simultaneous boolean DEFAULT true, seed bigint DEFAULT 0
) RETURNS TABLE (item text, rank integer, rank_low integer, rank_high integer)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE COST 10000 ROWS 30 AS $python$ leaderboards.sets_of_ranks $python$;
COMMENT ON FUNCTION pref.rank_sets IS
    'Confidence sets for the true ranks of estimates, which hold for all items at once unless simultaneous is false.';

CREATE FUNCTION pref.replicates(model pref.model, n integer, seed bigint DEFAULT 0)
    RETURNS TABLE (replicate integer, model pref.model)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ leaderboards.replicates $python$;
COMMENT ON FUNCTION pref.replicates IS
    'n models that could be the true one, given a fit. Percentiles of any answer over them are its margin of error.';
