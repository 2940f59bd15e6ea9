-- As for the other fits, Python keeps the games. But a call of PL/Python costs more than all that is done with
-- a game, so the state is text: a handle, then lines of games that wait to be sent together.
CREATE FUNCTION pref._send_games(state text, a text, b text, outcome float8, games float8, features float8[])
    RETURNS text
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ fitting.send_games $python$;
COMMENT ON FUNCTION pref._send_games IS 'Internal: adds the waiting games and one more to a fit.';

CREATE FUNCTION pref._queue_game(state text, a text, b text, outcome float8, games float8, features float8[])
    RETURNS text LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN CASE
    WHEN octet_length(state) < 3000 AND (a || b) COLLATE "C" NOT LIKE E'%\n%'
        AND outcome IS NOT NULL AND games IS NOT NULL AND features IS NOT NULL
    THEN state || (E'\n' || a || E'\n' || b || E'\n' || encode(float8send(outcome) || CASE
        WHEN cardinality(features) = 0 THEN float8send(games) ELSE float8send(games) || array_send(features)
    END, 'hex'))
    ELSE pref._send_games(state, a, b, outcome, games, features)
END;
COMMENT ON FUNCTION pref._queue_game IS 'Internal: adds a game to those that wait, if it can be written as lines.';

-- PL/pgSQL inlines the expression above, and runs it several times faster than an SQL function would.
CREATE FUNCTION pref._game_step(state text, a text, b text, outcome float8) RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS $$ BEGIN RETURN pref._queue_game(state, a, b, outcome, 1, '{}'); END $$;
COMMENT ON FUNCTION pref._game_step(text, text, text, float8) IS 'Internal: adds a game to a fit.';

CREATE FUNCTION pref._game_step(state text, a text, b text, outcome float8, games float8) RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS $$ BEGIN RETURN pref._queue_game(state, a, b, outcome, games, '{}'); END $$;
COMMENT ON FUNCTION pref._game_step(text, text, text, float8, float8) IS 'Internal: adds a game to a fit.';

CREATE FUNCTION pref._game_step(state text, a text, b text, outcome float8, games float8, features float8[])
    RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS $$ BEGIN RETURN pref._queue_game(state, a, b, outcome, games, features); END $$;
COMMENT ON FUNCTION pref._game_step(text, text, text, float8, float8, float8[]) IS 'Internal: adds a game to a fit.';

CREATE FUNCTION pref._fit_bradley_terry_final(state text) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ fitting.bradley_terry $python$;
COMMENT ON FUNCTION pref._fit_bradley_terry_final IS 'Internal: the result of fit_bradley_terry.';

CREATE AGGREGATE pref.fit_bradley_terry(a text, b text, outcome float8) (
    SFUNC = pref._game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(text, text, float8) IS
    'A Plackett-Luce model of games. The outcome is a''s share: 1, 0, or 0.5 for a draw.';

CREATE AGGREGATE pref.fit_bradley_terry(a text, b text, outcome float8, games float8) (
    SFUNC = pref._game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(text, text, float8, float8) IS
    'A Plackett-Luce model of games, with each row counted games times.';

CREATE AGGREGATE pref.fit_bradley_terry(a text, b text, outcome float8, games float8, features float8[]) (
    SFUNC = pref._game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(text, text, float8, float8, float8[]) IS
    'A Plackett-Luce model of games, in which each feature times its coefficient adds to a''s log-odds.';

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

CREATE FUNCTION pref.coefficients(model pref.model) RETURNS TABLE (feature integer, coefficient float8, se float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 3 AS $python$ leaderboards.coefficients $python$;
COMMENT ON FUNCTION pref.coefficients IS 'What one unit of each feature of fit_bradley_terry adds to the log-odds.';

CREATE FUNCTION pref.strengths(model pref.model) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ leaderboards.strengths $python$;
COMMENT ON FUNCTION pref.strengths IS
    'A model of the order of the true ratings. The fitted model itself describes the next game.';

CREATE FUNCTION pref.resample(voters float8, key text, replicate bigint) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ resampling.weight $python$;
COMMENT ON FUNCTION pref.resample IS
    'A Bayesian bootstrap weight: gamma with mean and variance voters, fixed by the key and the replicate.';

CREATE FUNCTION pref._bootstrap_step(
    state bigint, a text, b text, outcome float8, games float8, key text, replicates integer
) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ fitting.bootstrap_step $python$;
COMMENT ON FUNCTION pref._bootstrap_step(bigint, text, text, float8, float8, text, integer) IS
    'Internal: adds a game to a bootstrap.';

CREATE FUNCTION pref._bootstrap_step(
    state bigint, a text, b text, outcome float8, games float8, key text, replicates integer, features float8[]
) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ fitting.bootstrap_step $python$;
COMMENT ON FUNCTION pref._bootstrap_step(bigint, text, text, float8, float8, text, integer, float8[]) IS
    'Internal: adds a game to a bootstrap.';

CREATE FUNCTION pref._bootstrap_final(state bigint) RETURNS pref.model[]
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ fitting.bootstrap $python$;
COMMENT ON FUNCTION pref._bootstrap_final IS 'Internal: the result of bootstrap_bradley_terry.';

CREATE AGGREGATE pref.bootstrap_bradley_terry(
    a text, b text, outcome float8, games float8, key text, replicates integer
) (
    SFUNC = pref._bootstrap_step, STYPE = bigint,
    FINALFUNC = pref._bootstrap_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.bootstrap_bradley_terry(text, text, float8, float8, text, integer) IS
    'An array of models. Number r is the fit of the games with the weights resample(games, key, r).';

CREATE AGGREGATE pref.bootstrap_bradley_terry(
    a text, b text, outcome float8, games float8, key text, replicates integer, features float8[]
) (
    SFUNC = pref._bootstrap_step, STYPE = bigint,
    FINALFUNC = pref._bootstrap_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.bootstrap_bradley_terry(text, text, float8, float8, text, integer, float8[]) IS
    'An array of models, each the fit of the games and their features with the weights of one replicate.';
