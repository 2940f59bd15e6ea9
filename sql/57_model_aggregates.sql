-- The state of these aggregates is a handle for rows that the process keeps in Python.
CREATE FUNCTION pref._model_add(handle bigint, item text, score bytea, ascending boolean) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ model_aggregates.add_score $python$;
COMMENT ON FUNCTION pref._model_add IS 'Internal: adds the bytes of a score to the state of model_agg.';

CREATE FUNCTION pref._model_step(handle bigint, item text, score pref.score) RETURNS bigint
    LANGUAGE sql VOLATILE PARALLEL SAFE RETURN pref._model_add(handle, item, pref._score_send(score), false);
COMMENT ON FUNCTION pref._model_step(bigint, text, pref.score) IS 'Internal: adds a row to model_agg.';

CREATE FUNCTION pref._model_step(handle bigint, item text, score pref.score, ascending boolean) RETURNS bigint
    LANGUAGE sql VOLATILE PARALLEL SAFE RETURN pref._model_add(handle, item, pref._score_send(score), ascending);
COMMENT ON FUNCTION pref._model_step(bigint, text, pref.score, boolean) IS 'Internal: adds a row to model_agg.';

CREATE FUNCTION pref._model_final(handle bigint) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ model_aggregates.of_scores $python$;
COMMENT ON FUNCTION pref._model_final IS 'Internal: the result of model_agg.';

CREATE AGGREGATE pref.model_agg(item text, score pref.score) (
    SFUNC = pref._model_step, STYPE = bigint, SSPACE = 10000, FINALFUNC = pref._model_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.model_agg(text, pref.score) IS
    'The model that orders items by independent scores, highest first. Ties fall at random.';

CREATE AGGREGATE pref.model_agg(item text, score pref.score, ascending boolean) (
    SFUNC = pref._model_step, STYPE = bigint, SSPACE = 10000, FINALFUNC = pref._model_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.model_agg(text, pref.score, boolean) IS
    'The model that orders items by independent scores, lowest first if ascending.';

CREATE FUNCTION pref._draws_step(handle bigint, draw bigint, item text, value float8) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ model_aggregates.add_value $python$;
COMMENT ON FUNCTION pref._draws_step(bigint, bigint, text, float8) IS 'Internal: adds a row to draws_agg.';

CREATE FUNCTION pref._draws_step(handle bigint, draw bigint, item text, value float8, ascending boolean)
    RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ model_aggregates.add_value $python$;
COMMENT ON FUNCTION pref._draws_step(bigint, bigint, text, float8, boolean) IS 'Internal: adds a row to draws_agg.';

CREATE FUNCTION pref._draws_final(handle bigint) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ model_aggregates.of_draws $python$;
COMMENT ON FUNCTION pref._draws_final IS 'Internal: the result of draws_agg.';

CREATE AGGREGATE pref.draws_agg(draw bigint, item text, value float8) (
    SFUNC = pref._draws_step, STYPE = bigint, SSPACE = 100000, FINALFUNC = pref._draws_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.draws_agg(bigint, text, float8) IS
    'The model that picks one of the draws, and orders items by their values in it, highest first.';

CREATE AGGREGATE pref.draws_agg(draw bigint, item text, value float8, ascending boolean) (
    SFUNC = pref._draws_step, STYPE = bigint, SSPACE = 100000, FINALFUNC = pref._draws_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.draws_agg(bigint, text, float8, boolean) IS
    'The model that picks one of the draws, and orders items by their values in it, lowest first if ascending.';
