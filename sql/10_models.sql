CREATE FUNCTION pref._check_model(pref.model_text) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.check $python$;
COMMENT ON FUNCTION pref._check_model IS 'Internal: raises an error unless the text is a valid model.';

CREATE DOMAIN pref.model AS pref.model_text CONSTRAINT valid_model CHECK (pref._check_model(VALUE));
COMMENT ON DOMAIN pref.model IS 'A probability distribution over the rankings of a set of items.';

CREATE FUNCTION pref.mallows(ranking text[], phi float8) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.mallows $python$;
COMMENT ON FUNCTION pref.mallows IS
    'A Mallows model: each pair out of the reference order multiplies the probability by phi (0 to 1).';

CREATE FUNCTION pref.generalized_mallows(ranking text[], phis float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.generalized_mallows $python$;
COMMENT ON FUNCTION pref.generalized_mallows IS 'A Mallows model in which each item is inserted with its own phi.';

CREATE FUNCTION pref.rim(ranking text[], insertion float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.rim $python$;
COMMENT ON FUNCTION pref.rim IS
    'A repeated insertion model: row i of the square matrix holds the i insertion probabilities of item i, then zeros.';

CREATE FUNCTION pref.plackett_luce(items text[], worths float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.plackett_luce $python$;
COMMENT ON FUNCTION pref.plackett_luce IS
    'A Plackett-Luce model: each rank goes to a remaining item in proportion to its worth.';

CREATE FUNCTION pref.items(model pref.model) RETURNS text[]
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.items $python$;
COMMENT ON FUNCTION pref.items(pref.model) IS 'The items of a model, in its reference order.';

CREATE FUNCTION pref.describe(model pref.model) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN model::pg_catalog.text::pg_catalog.jsonb;
COMMENT ON FUNCTION pref.describe(pref.model) IS 'The kind and parameters of a model and, if it was fitted, a report on the fit.';
