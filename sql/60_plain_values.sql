-- What lets an application pass its own values without a cast.

-- ORMs give a parameter the type of the column as they know it. The domain then checks the value, as it does any input.
DO $casts$
DECLARE
    stored text;
    plain text;
BEGIN
    FOREACH stored IN ARRAY ARRAY['model_text', 'ballot_text', 'event_text', 'score_bytes'] LOOP
        FOREACH plain IN ARRAY ARRAY['text', 'varchar'] LOOP
            EXECUTE pg_catalog.format($sql$
                CREATE CAST (pg_catalog.%1$s AS pref.%2$s) WITH INOUT AS ASSIGNMENT;
                COMMENT ON CAST (pg_catalog.%1$s AS pref.%2$s) IS 'Reads the stored form, as an application sends it.';
            $sql$, plain, stored);
        END LOOP;
    END LOOP;
    -- Each of these has a cast from jsonb, whose function is named because pg_upgrade restores casts later.
    FOREACH stored IN ARRAY ARRAY['model', 'ballot', 'event'] LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION pref._%1$s_from_json(value json) RETURNS pref.%1$s_text
                LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN pref._%1$s_from_jsonb(value::jsonb);
            CREATE CAST (json AS pref.%1$s_text) WITH FUNCTION pref._%1$s_from_json(json) AS ASSIGNMENT;
            COMMENT ON FUNCTION pref._%1$s_from_json IS 'Internal: the cast from json.';
            COMMENT ON CAST (json AS pref.%1$s_text) IS 'Reads the stored form, as an application sends it.';
        $sql$, stored);
    END LOOP;
END
$casts$;

-- An item is text. The routines below take a key of any other type by its text.
CREATE FUNCTION pref.above(better anycompatiblenonarray, VARIADIC worse anycompatiblearray) RETURNS pref.event
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    AS 'BEGIN RETURN pref.above(VARIADIC pref._key_text(pg_catalog.array_prepend(better, worse))::pg_catalog.text[]); END';
COMMENT ON FUNCTION pref.above(anycompatiblenonarray, anycompatiblearray) IS 'pref.above, for keys that are not text.';

CREATE FUNCTION pref.in_top(item anynonarray, k integer) RETURNS pref.event
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    AS 'BEGIN RETURN pref.in_top(pref._key_text(item), k); END';
COMMENT ON FUNCTION pref.in_top(anynonarray, integer) IS 'pref.in_top, for a key that is not text.';

CREATE FUNCTION pref._keyed_ballot_step(state text[], item anynonarray, rank anycompatiblenonarray, unranked text)
    RETURNS text[] LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE
    AS 'BEGIN RETURN pref._ballot_step(state, pref._key_text(item), rank::pg_catalog.numeric, unranked); END';
COMMENT ON FUNCTION pref._keyed_ballot_step IS 'Internal: the step of ballot_agg, for any key and any number.';

CREATE AGGREGATE pref.ballot_agg(item anynonarray, rank anycompatiblenonarray, unranked text) (
    SFUNC = pref._keyed_ballot_step, STYPE = text[], FINALFUNC = pref._ballot_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.ballot_agg(anynonarray, anycompatiblenonarray, text) IS
    'pref.ballot_agg, for keys that are not text or ranks that are floats.';

CREATE FUNCTION pref._keyed_model_step(handle bigint, item anynonarray, score pref.score) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS 'BEGIN RETURN pref._model_add(handle, pref._key_text(item), pref._score_send(score), false); END';
CREATE FUNCTION pref._keyed_model_step(handle bigint, item anynonarray, score pref.score, ascending boolean) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS 'BEGIN RETURN pref._model_add(handle, pref._key_text(item), pref._score_send(score), ascending); END';
COMMENT ON FUNCTION pref._keyed_model_step(bigint, anynonarray, pref.score) IS 'Internal: the step of model_agg, for any key.';
COMMENT ON FUNCTION pref._keyed_model_step(bigint, anynonarray, pref.score, boolean) IS
    'Internal: the step of model_agg, for any key.';

CREATE AGGREGATE pref.model_agg(item anynonarray, score pref.score) (
    SFUNC = pref._keyed_model_step, STYPE = bigint, SSPACE = 10000, FINALFUNC = pref._model_final, PARALLEL = SAFE
);
CREATE AGGREGATE pref.model_agg(item anynonarray, score pref.score, ascending boolean) (
    SFUNC = pref._keyed_model_step, STYPE = bigint, SSPACE = 10000, FINALFUNC = pref._model_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.model_agg(anynonarray, pref.score) IS 'pref.model_agg, for keys that are not text.';
COMMENT ON AGGREGATE pref.model_agg(anynonarray, pref.score, boolean) IS 'pref.model_agg, for keys that are not text.';

CREATE FUNCTION pref._keyed_draws_step(handle bigint, draw bigint, item anynonarray, value float8) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS 'BEGIN RETURN pref._draws_step(handle, draw, pref._key_text(item), value); END';
CREATE FUNCTION pref._keyed_draws_step(handle bigint, draw bigint, item anynonarray, value float8, ascending boolean)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS 'BEGIN RETURN pref._draws_step(handle, draw, pref._key_text(item), value, ascending); END';
COMMENT ON FUNCTION pref._keyed_draws_step(bigint, bigint, anynonarray, float8) IS 'Internal: the step of draws_agg, for any key.';
COMMENT ON FUNCTION pref._keyed_draws_step(bigint, bigint, anynonarray, float8, boolean) IS
    'Internal: the step of draws_agg, for any key.';

CREATE AGGREGATE pref.draws_agg(draw bigint, item anynonarray, value float8) (
    SFUNC = pref._keyed_draws_step, STYPE = bigint, SSPACE = 100000, FINALFUNC = pref._draws_final, PARALLEL = SAFE
);
CREATE AGGREGATE pref.draws_agg(draw bigint, item anynonarray, value float8, ascending boolean) (
    SFUNC = pref._keyed_draws_step, STYPE = bigint, SSPACE = 100000, FINALFUNC = pref._draws_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.draws_agg(bigint, anynonarray, float8) IS 'pref.draws_agg, for keys that are not text.';
COMMENT ON AGGREGATE pref.draws_agg(bigint, anynonarray, float8, boolean) IS 'pref.draws_agg, for keys that are not text.';

-- PostgreSQL takes a parameter without a type for text, so this also gets stored ballots and events.
CREATE FUNCTION pref.given(model pref.model, event text, labels jsonb DEFAULT '{}') RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ plain_values.given $python$;
COMMENT ON FUNCTION pref.given(pref.model, text, jsonb) IS 'The model conditioned on an event.';
