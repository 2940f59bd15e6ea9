CREATE FUNCTION pref._prob(pref.model, text, text, float8, bigint) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_language.prob $python$;
COMMENT ON FUNCTION pref._prob(pref.model, text, text, float8, bigint) IS 'Internal: pref.prob with its labels as JSON text.';

-- Once this is inlined, constant labels are turned into text when the query is planned, not for each row.
CREATE FUNCTION pref.prob(
    model pref.model, event text, labels jsonb DEFAULT '{}', tolerance float8 DEFAULT 0, seed bigint DEFAULT 0
) RETURNS float8
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN pref._prob(model, event, labels::text, tolerance, seed);
COMMENT ON FUNCTION pref.prob(pref.model, text, jsonb, float8, bigint) IS
    'The probability of an event, exact unless it has a tolerance. labels maps each label to an array of items.';

CREATE FUNCTION pref._prob(pref.model, text, text) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ event_language.lenient_prob $python$;
COMMENT ON FUNCTION pref._prob(pref.model, text, text) IS 'Internal: pref._lenient_prob with its labels as JSON text.';

-- A row that 0.1.0 took must still restore, so quoted items and constants are not checked. Any other event
-- inlines just as pref.prob does, and its index goes on serving that function.
CREATE FUNCTION pref._lenient_prob(model pref.model, event text, labels jsonb DEFAULT '{}') RETURNS float8
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN event COLLATE "C" ~ '[''$]|[0-9][[:space:]]*[<>=!]+[-+[:space:]]*[0-9]'
        THEN pref._prob(model, event, labels::text)
        ELSE pref._prob(model, event, labels::text, 0, 0) END;
COMMENT ON FUNCTION pref._lenient_prob IS 'Internal: the pref.prob that objects created under 0.1.0 call.';
