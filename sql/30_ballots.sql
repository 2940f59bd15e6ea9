CREATE FUNCTION pref._check_ballot(pref.ballot_text) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ ballots.check $python$;
COMMENT ON FUNCTION pref._check_ballot IS 'Internal: raises an error unless the text is a valid ballot.';

CREATE DOMAIN pref.ballot AS pref.ballot_text CONSTRAINT valid_ballot CHECK (pref._check_ballot(VALUE));
COMMENT ON DOMAIN pref.ballot IS 'What one voter said: a full, truncated or tied ranking, or pairwise choices.';

CREATE FUNCTION pref.ballot(ranking text[], unranked text) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ ballots.ballot $python$;
COMMENT ON FUNCTION pref.ballot IS
    'A ballot from items, best first. Items left out are worse (unranked is ''last'') or unseen (''unknown'').';

CREATE FUNCTION pref.pairs(better text[], worse text[]) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ ballots.pairs $python$;
COMMENT ON FUNCTION pref.pairs IS 'A ballot from pairwise choices: each better[i] is preferred to worse[i].';

CREATE FUNCTION pref.among(ballot pref.ballot, items text[]) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ ballots.among $python$;
COMMENT ON FUNCTION pref.among(pref.ballot, text[]) IS 'What a ballot says of the listed items alone.';

CREATE FUNCTION pref.describe(ballot pref.ballot) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN ballot::pg_catalog.text::pg_catalog.jsonb;
COMMENT ON FUNCTION pref.describe(pref.ballot) IS 'The ranking or the pairs of a ballot.';

CREATE FUNCTION pref._ballot_final(state text[]) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ ballots.from_rows $python$;
COMMENT ON FUNCTION pref._ballot_final IS 'Internal: the result of ballot_agg.';

CREATE FUNCTION pref._ballot_set_aside(state text[]) RETURNS text[]
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ ballots.set_aside $python$;
COMMENT ON FUNCTION pref._ballot_set_aside IS 'Internal: keeps the rows of a long ballot in Python.';

-- Each step copies the state, so it is kept short.
CREATE FUNCTION pref._ballot_step(state text[], item text, rank numeric, unranked text) RETURNS text[]
    LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $$
BEGIN
    IF pg_catalog.cardinality(state) OPERATOR(pg_catalog.>) 600 THEN
        state := pref._ballot_set_aside(state);
    END IF;
    RETURN pg_catalog.array_cat(state, ARRAY[item, rank::pg_catalog.text, unranked]);
END
$$;
COMMENT ON FUNCTION pref._ballot_step IS 'Internal: adds a row to the state of ballot_agg.';

CREATE AGGREGATE pref.ballot_agg(item text, rank numeric, unranked text) (
    SFUNC = pref._ballot_step, STYPE = text[], FINALFUNC = pref._ballot_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.ballot_agg(text, numeric, text) IS
    'A ballot from one row per item. Equal ranks are a tie, gaps are fine, and a NULL rank is unranked.';

-- to_json and to_jsonb look for the cast to json.
CREATE FUNCTION pref._ballot_json(pref.ballot_text) RETURNS json
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN $1::text::json;
CREATE FUNCTION pref._ballot_jsonb(pref.ballot_text) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN $1::text::jsonb;
CREATE FUNCTION pref._ballot_from_jsonb(jsonb) RETURNS pref.ballot_text
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ ballots.from_json $python$;
CREATE CAST (pref.ballot_text AS json) WITH FUNCTION pref._ballot_json(pref.ballot_text);
CREATE CAST (pref.ballot_text AS jsonb) WITH FUNCTION pref._ballot_jsonb(pref.ballot_text);
CREATE CAST (jsonb AS pref.ballot_text) WITH FUNCTION pref._ballot_from_jsonb(jsonb) AS ASSIGNMENT;
COMMENT ON FUNCTION pref._ballot_json IS 'Internal: the cast to json.';
COMMENT ON FUNCTION pref._ballot_jsonb IS 'Internal: the cast to jsonb.';
COMMENT ON FUNCTION pref._ballot_from_jsonb IS 'Internal: the cast from jsonb.';
COMMENT ON CAST (pref.ballot_text AS json) IS 'The stored form of a ballot.';
COMMENT ON CAST (pref.ballot_text AS jsonb) IS 'The stored form of a ballot.';
COMMENT ON CAST (jsonb AS pref.ballot_text) IS 'A ballot from its stored form.';

CREATE FUNCTION pref.marked_ballot(
    marks text[], skip text[] DEFAULT '{}', stop text[] DEFAULT '{}', max_skips integer DEFAULT NULL
) RETURNS pref.ballot
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ ballots.marked_ballot $python$;
COMMENT ON FUNCTION pref.marked_ballot IS
    'A ballot as cast. Blanks, repeats and marks in skip are passed over. A mark in stop ends it, as do more than max_skips skipped ranks in a row.';
