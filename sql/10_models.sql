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

CREATE FUNCTION pref.joint_normal(items text[], means float8[], covariance float8[], ascending boolean DEFAULT false)
    RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.joint_normal $python$;
COMMENT ON FUNCTION pref.joint_normal IS
    'The model that orders items by correlated normal scores, highest first. The covariance may be singular.';

CREATE FUNCTION pref.mixture(models pref.model[], weights float8[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.mixture $python$;
COMMENT ON FUNCTION pref.mixture(pref.model[], float8[]) IS
    'A mixture of models over the same items. The weights are relative.';

CREATE FUNCTION pref.among(model pref.model, items text[]) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.among $python$;
COMMENT ON FUNCTION pref.among(pref.model, text[]) IS
    'The order of the listed items alone, with ranks counted among them. A fit keeps its uncertainty.';

CREATE FUNCTION pref.items(model pref.model) RETURNS text[]
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.items $python$;
COMMENT ON FUNCTION pref.items(pref.model) IS 'The items of a model, in its reference order.';

CREATE FUNCTION pref.describe(model pref.model) RETURNS jsonb
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.describe $python$;
COMMENT ON FUNCTION pref.describe(pref.model) IS
    'The kind and parameters of a model; also the report of a fit, and the updated weights of a conditioned mixture.';

CREATE FUNCTION pref.likelihood(model pref.model, ranking text[]) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.likelihood $python$;
COMMENT ON FUNCTION pref.likelihood IS 'The probability of one full ranking.';

CREATE FUNCTION pref.sample(model pref.model, n integer, seed bigint DEFAULT 0) RETURNS SETOF text[]
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.sample $python$;
COMMENT ON FUNCTION pref.sample IS 'n random rankings. The same seed gives the same rankings.';

-- to_json and to_jsonb look for the cast to json.
CREATE FUNCTION pref._model_json(pref.model_text) RETURNS json
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN $1::text::json;
CREATE FUNCTION pref._model_jsonb(pref.model_text) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN $1::text::jsonb;
CREATE FUNCTION pref._model_from_jsonb(jsonb) RETURNS pref.model_text
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ models.from_json $python$;
CREATE CAST (pref.model_text AS json) WITH FUNCTION pref._model_json(pref.model_text);
CREATE CAST (pref.model_text AS jsonb) WITH FUNCTION pref._model_jsonb(pref.model_text);
CREATE CAST (jsonb AS pref.model_text) WITH FUNCTION pref._model_from_jsonb(jsonb) AS ASSIGNMENT;
COMMENT ON FUNCTION pref._model_json IS 'Internal: the cast to json.';
COMMENT ON FUNCTION pref._model_jsonb IS 'Internal: the cast to jsonb.';
COMMENT ON FUNCTION pref._model_from_jsonb IS 'Internal: the cast from jsonb.';
COMMENT ON CAST (pref.model_text AS json) IS 'The stored form of a model.';
COMMENT ON CAST (pref.model_text AS jsonb) IS 'The stored form of a model.';
COMMENT ON CAST (jsonb AS pref.model_text) IS 'A model from its stored form.';
