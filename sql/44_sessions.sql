-- What rewritten queries call. Views store the calls of _reference, _item_text, _has_room,
-- _require_shards and the aggregates, so those keep their signatures and formats.

CREATE FUNCTION pref._reference(label json, inline_bytes integer) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF pg_catalog.octet_length(label::pg_catalog.text) OPERATOR(pg_catalog.<=) inline_bytes THEN
        RETURN label;
    END IF;
    RETURN pg_catalog.to_json(pg_catalog.left(pg_catalog.encode(
        pg_catalog.sha256(pg_catalog.convert_to(label::pg_catalog.text, pg_catalog.getdatabaseencoding())), 'base64'
    ), 27));
END
$$;
COMMENT ON FUNCTION pref._reference IS 'Internal: a short label itself, or the digest of a long one as a JSON string.';

CREATE FUNCTION pref._item_text(value anyelement) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = 'UTC' SET extra_float_digits = 1 SET bytea_output = hex
    AS 'SELECT value::pg_catalog.text';
COMMENT ON FUNCTION pref._item_text IS 'Internal: the text form of a key, whatever the settings.';

CREATE FUNCTION pref._has_room(characters bigint) RETURNS boolean
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$ sessions.has_room $python$;
COMMENT ON FUNCTION pref._has_room IS 'Internal: stops a query whose labels have outgrown pref.max_memory.';

-- Unnamed arguments are cheaper to pass to PL/Python, as is the hash of a token.
-- These three are immutable only taken together.
CREATE FUNCTION pref._remember_question(bigint, json) RETURNS void
    -- Restricted, so that PERFORM runs it in the calling process (leader or worker) even if parallel plans are forced.
    LANGUAGE plpython3u STABLE STRICT PARALLEL RESTRICTED AS $python$ sessions.remember $python$;
COMMENT ON FUNCTION pref._remember_question IS 'Internal: keeps a question in this process, under a token.';

CREATE FUNCTION pref._remembered_probability(pref.model_text, bigint, text) RETURNS float8
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$ sessions.probability $python$;
COMMENT ON FUNCTION pref._remembered_probability IS 'Internal: the exact answer for one session, or NULL for an unknown token.';

CREATE FUNCTION pref._remembered_estimate(pref.model_text, bigint, text, float8, float8, bigint) RETURNS float8[]
    LANGUAGE plpython3u STABLE STRICT PARALLEL SAFE AS $python$ sessions.estimate $python$;
COMMENT ON FUNCTION pref._remembered_estimate IS 'Internal: an estimate for one row, or NULL for an unknown token.';

-- PL/pgSQL passes the question by pointer, so it is copied into Python once and not for every row.
CREATE FUNCTION pref._infer_step(tally point, model pref.model_text, voters float8, token uuid, question json, binding text)
    RETURNS point LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 100 AS $$
DECLARE
    p pg_catalog.float8 := pref._remembered_probability(model, pg_catalog.uuid_hash_extended(token, 0), binding);
BEGIN
    IF p IS NOT NULL AND voters OPERATOR(pg_catalog.=) 1::pg_catalog.float8 THEN
        RETURN pg_catalog.point(pref._either(tally[0], p), tally[1] OPERATOR(pg_catalog.+) p);
    ELSIF model IS NULL THEN
        RETURN CASE WHEN voters IS NULL THEN pg_catalog.point(1, 0) ELSE tally END;
    ELSIF p IS NULL THEN
        PERFORM pref._remember_question(pg_catalog.uuid_hash_extended(token, 0), question);
        p := pref._remembered_probability(model, pg_catalog.uuid_hash_extended(token, 0), binding);
        ASSERT p IS NOT NULL, 'the question was not remembered';
    END IF;
    RETURN pref._tally_step(tally, p, voters);
END
$$;
COMMENT ON FUNCTION pref._infer_step IS 'Internal: infers one row and adds it to a tally. NULL for both model and voters is a certain answer.';

-- One aggregate gives both figures, so that each session is inferred once.
CREATE AGGREGATE pref._infer(model pref.model_text, voters float8, token uuid, question json, binding text) (
    SFUNC = pref._infer_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref._infer(pref.model_text, float8, uuid, json, text) IS
    'Internal: the chance that a query holds in any of these sessions and the expected number, as a point.';

CREATE FUNCTION pref._weighted_step(
    tally point, model pref.model_text, voters float8, weight float8, token uuid, question json, binding text
) RETURNS point LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 100 AS $$
DECLARE
    own pg_catalog.point := pref._infer_step(pg_catalog.point(tally[0], 0), model, voters, token, question, binding);
BEGIN
    RETURN pg_catalog.point(own[0], tally[1] OPERATOR(pg_catalog.+) pref._times_weight(own[1], weight));
END
$$;
COMMENT ON FUNCTION pref._weighted_step IS 'Internal: infers one row, and weighs what it adds to the expected sessions.';

CREATE AGGREGATE pref._infer(model pref.model_text, voters float8, weight float8, token uuid, question json, binding text) (
    SFUNC = pref._weighted_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref._infer(pref.model_text, float8, float8, uuid, json, text) IS 'Internal: pref._infer with weights.';

CREATE FUNCTION pref._session_estimate(
    model pref.model_text, token uuid, question json, binding text, voters float8, tolerance float8, seed bigint,
    OUT probability float8, OUT expected_sessions float8, OUT sampled boolean
) LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 100 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hash bigint := uuid_hash_extended(token, 0);
    estimate float8[] := CASE WHEN voters IS NULL THEN '{1}'::float8[] WHEN model IS NULL THEN '{0}'
        ELSE pref._remembered_estimate(model, hash, binding, voters, tolerance, seed) END;
BEGIN
    IF estimate IS NULL THEN
        PERFORM pref._remember_question(hash, question);
        estimate := pref._remembered_estimate(model, hash, binding, voters, tolerance, seed);
        ASSERT estimate IS NOT NULL, 'the question was not remembered';
    END IF;
    probability := coalesce(estimate[2], pref._any_voter(estimate[1], coalesce(voters, 1)));
    expected_sessions := pref._weighted(estimate[1], coalesce(voters, 0));
    sampled := estimate[2] IS NOT NULL;
END
$$;
COMMENT ON FUNCTION pref._session_estimate IS
    'Internal: the tally of one row, sampled if it is past the budget. NULL voters are a certain answer.';

-- postgres_fdw ships no call with a text parameter, whose collation might differ on the shard. The planner
-- charges the same for the call on either server, so a true cost would only hide the saving in rows sent.
CREATE FUNCTION pref._shard_step(tally point, model pref.model_text, voters float8, token uuid, question json, binding bytea)
    RETURNS point LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
    RETURN pref._infer_step(tally, model, voters, token, question, pg_catalog.convert_from(binding, 'UTF8'));
END
$$;
COMMENT ON FUNCTION pref._shard_step IS 'Internal: infers one row of a shard and adds it to a tally.';

CREATE AGGREGATE pref._infer_on_shard(model pref.model_text, voters float8, token uuid, question json, binding bytea) (
    SFUNC = pref._shard_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref._infer_on_shard(pref.model_text, float8, uuid, json, bytea) IS
    'Internal: pref._infer in a form that postgres_fdw ships.';

CREATE FUNCTION pref._weighted_shard_step(
    tally point, model pref.model_text, voters float8, weight float8, token uuid, question json, binding bytea
) RETURNS point LANGUAGE plpgsql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 1 AS $$
BEGIN
    RETURN pref._weighted_step(tally, model, voters, weight, token, question, pg_catalog.convert_from(binding, 'UTF8'));
END
$$;
COMMENT ON FUNCTION pref._weighted_shard_step IS 'Internal: infers one weighted row of a shard and adds it to a tally.';

CREATE AGGREGATE pref._infer_on_shard(
    model pref.model_text, voters float8, weight float8, token uuid, question json, binding bytea
) (SFUNC = pref._weighted_shard_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge, PARALLEL = SAFE);
COMMENT ON AGGREGATE pref._infer_on_shard(pref.model_text, float8, float8, uuid, json, bytea) IS
    'Internal: pref._infer_on_shard with weights.';

CREATE FUNCTION pref._require_shards(tbl regclass, shards regclass[]) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    actual regclass[] := pref._shards(tbl);
BEGIN
    IF actual @> shards AND actual <@ shards THEN
        RETURN true;
    END IF;
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('the shards of %s, or the rights to read them, have changed since this query was rewritten', tbl),
        HINT = 'Rewrite the query, or create its view again.';
END
$$;
COMMENT ON FUNCTION pref._require_shards IS 'Internal: stops a rewritten query that would miss a shard or get around row security.';
