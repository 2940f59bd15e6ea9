-- A score is a run of big-endian float8: its kind, then its parameters. That is exact under any
-- extra_float_digits, and SQL can build it without calling Python. The base type borrows bytea's I/O.
CREATE TYPE pref.score_bytes;
CREATE FUNCTION pref._score_in(cstring) RETURNS pref.score_bytes
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteain';
CREATE FUNCTION pref._score_out(pref.score_bytes) RETURNS cstring
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteaout';
CREATE FUNCTION pref._score_recv(internal) RETURNS pref.score_bytes
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'bytearecv';
CREATE FUNCTION pref._score_send(pref.score_bytes) RETURNS bytea
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteasend';
CREATE TYPE pref.score_bytes (
    INPUT = pref._score_in, OUTPUT = pref._score_out,
    RECEIVE = pref._score_recv, SEND = pref._score_send, LIKE = pg_catalog.bytea
);
CREATE CAST (pref.score_bytes AS pg_catalog.bytea) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (pg_catalog.bytea AS pref.score_bytes) WITHOUT FUNCTION;
COMMENT ON TYPE pref.score_bytes IS 'Internal: the unchecked bytes of a pref.score or pref.location.';
COMMENT ON FUNCTION pref._score_in IS 'Internal: text input.';
COMMENT ON FUNCTION pref._score_out IS 'Internal: text output.';
COMMENT ON FUNCTION pref._score_recv IS 'Internal: binary input.';
COMMENT ON FUNCTION pref._score_send IS 'Internal: binary output.';
COMMENT ON CAST (pref.score_bytes AS pg_catalog.bytea) IS 'The stored bytes of a score or a location.';
COMMENT ON CAST (pg_catalog.bytea AS pref.score_bytes) IS 'Builds a score or a location from its stored bytes.';

CREATE FUNCTION pref._check_score(bytea) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.check_score $python$;
COMMENT ON FUNCTION pref._check_score IS 'Internal: raises an error unless the bytes are a valid score.';

-- Spares the commonest scores a call of Python. The first byte of a float8 holds its sign and, if the rest
-- of it is below 126, shows a size below 1e300. Floats of one sign sort by size as their bytes do.
CREATE FUNCTION pref._is_plain_score(data bytea) RETURNS boolean
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE octet_length(data)
        WHEN 16 THEN get_byte(data, 8) & 127 < 126
            AND data BETWEEN float8send($kind$ certain $kind$) AND float8send($kind$ certain $kind$) || E'\\xff'
        WHEN 24 THEN get_byte(data, 8) & 127 < 126 AND CASE
            WHEN data BETWEEN float8send($kind$ normal $kind$) AND float8send($kind$ normal $kind$) || E'\\xff'
                THEN get_byte(data, 16) < 126
            WHEN data NOT BETWEEN float8send($kind$ uniform $kind$) AND float8send($kind$ uniform $kind$) || E'\\xff'
                THEN false
            WHEN get_byte(data, 16) < 126 THEN get_byte(data, 8) > 127 OR substr(data, 9, 8) <= substr(data, 17)
            ELSE get_byte(data, 16) > 127 AND substr(data, 17) <= substr(data, 9, 8) END
        END;
COMMENT ON FUNCTION pref._is_plain_score IS 'Internal: true only for a valid certain, normal or uniform score.';

-- NOT VALID still checks every new value. It lets an upgrade add the constraint without reading users'
-- tables, and makes pg_upgrade restore it after the cast that it needs.
CREATE DOMAIN pref.score AS pref.score_bytes;
ALTER DOMAIN pref.score ADD CONSTRAINT valid_score
    CHECK (pref._is_plain_score(VALUE) OR pref._check_score(VALUE)) NOT VALID;
COMMENT ON DOMAIN pref.score IS 'The probability distribution of a number. pref.describe shows it.';

CREATE FUNCTION pref.certain(x float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ certain $kind$) || float8send(x))::pref.score;
COMMENT ON FUNCTION pref.certain IS 'A score that is known exactly.';

CREATE FUNCTION pref.uniform(low float8, high float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ uniform $kind$) || float8send(low) || float8send(high))::pref.score;
COMMENT ON FUNCTION pref.uniform IS 'A score that is uniform between two bounds.';

CREATE FUNCTION pref.normal(mean float8, sd float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ normal $kind$) || float8send(mean) || float8send(sd))::pref.score;
COMMENT ON FUNCTION pref.normal IS 'A normal score, such as an estimate with its standard error.';

CREATE FUNCTION pref.triangular(low float8, mode float8, high float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ triangular $kind$) || float8send(low) || float8send(mode) || float8send(high))::pref.score;
COMMENT ON FUNCTION pref.triangular IS 'A score whose density rises from low to mode and falls to high.';

CREATE FUNCTION pref.exponential(rate float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ exponential $kind$) || float8send(rate))::pref.score;
COMMENT ON FUNCTION pref.exponential IS 'An exponential score, with mean 1 / rate.';

CREATE FUNCTION pref.lognormal(mu float8, sigma float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ lognormal $kind$) || float8send(mu) || float8send(sigma))::pref.score;
COMMENT ON FUNCTION pref.lognormal IS 'A score whose logarithm is normal with mean mu and sd sigma.';

CREATE FUNCTION pref.gamma(shape float8, scale float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ gamma $kind$) || float8send(shape) || float8send(scale))::pref.score;
COMMENT ON FUNCTION pref.gamma IS 'A gamma score, with mean shape * scale.';

CREATE FUNCTION pref.beta(a float8, b float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ beta $kind$) || float8send(a) || float8send(b))::pref.score;
COMMENT ON FUNCTION pref.beta IS 'A beta score between 0 and 1, with mean a / (a + b).';

CREATE FUNCTION pref.student_t(df float8, location float8, scale float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ student_t $kind$) || float8send(df) || float8send(location) || float8send(scale))::pref.score;
COMMENT ON FUNCTION pref.student_t IS 'A score of location + scale * t, where t has df degrees of freedom.';

CREATE FUNCTION pref.discrete(points float8[], probabilities float8[]) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.discrete $python$;
COMMENT ON FUNCTION pref.discrete IS 'A score that takes one of the points; the probabilities sum to 1.';

CREATE FUNCTION pref.histogram(edges float8[], weights float8[]) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.histogram $python$;
COMMENT ON FUNCTION pref.histogram IS
    'A score that falls in a bin in proportion to its weight, and is uniform within it.';

CREATE FUNCTION pref.piecewise(breaks float8[], coefficients float8[]) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.piecewise $python$;
COMMENT ON FUNCTION pref.piecewise IS
    'A score whose density on piece i is proportional to the sum of coefficients[i][k] * (x - breaks[i]) ^ (k - 1).';

CREATE FUNCTION pref.from_interval(estimate float8, low float8, high float8, level float8 DEFAULT 0.95) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.from_interval $python$;
COMMENT ON FUNCTION pref.from_interval IS
    'A two-piece normal score whose median is the estimate and whose central interval is [low, high].';

CREATE FUNCTION pref.truncated(score pref.score, low float8, high float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ truncated $kind$) || float8send(low) || float8send(high) || score::bytea)::pref.score;
COMMENT ON FUNCTION pref.truncated IS 'A score, given that it lies in [low, high]. Either bound may be infinite.';

CREATE FUNCTION pref.mixture(scores pref.score[], weights float8[]) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.mixture $python$;
COMMENT ON FUNCTION pref.mixture(pref.score[], float8[]) IS
    'One of the scores, chosen in proportion to its weight.';

CREATE FUNCTION pref.maybe(score pref.score, p float8) RETURNS pref.score
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (float8send($kind$ maybe $kind$) || float8send(p) || score::bytea)::pref.score;
COMMENT ON FUNCTION pref.maybe IS 'The score of a row that exists only with probability p.';

CREATE FUNCTION pref.spline(score pref.score, pieces integer) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.spline $python$;
COMMENT ON FUNCTION pref.spline IS 'An approximation of a score by a piecewise cubic density.';

CREATE FUNCTION pref.discretize(score pref.score, points integer) RETURNS pref.score
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.discretize $python$;
COMMENT ON FUNCTION pref.discretize IS 'An approximation of a score by equally likely points.';

CREATE FUNCTION pref.cdf(score pref.score, x float8) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.cdf $python$;
COMMENT ON FUNCTION pref.cdf IS 'The probability that a score is at most x, given that its row exists.';

CREATE FUNCTION pref.quantile(score pref.score, p float8) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.quantile $python$;
COMMENT ON FUNCTION pref.quantile IS 'The least x at which pref.cdf reaches p.';

CREATE FUNCTION pref.mean(score pref.score) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.mean $python$;
COMMENT ON FUNCTION pref.mean IS 'The mean of a score, given that its row exists.';

CREATE FUNCTION pref.describe(score pref.score_bytes) RETURNS jsonb
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.describe $python$;
COMMENT ON FUNCTION pref.describe(pref.score_bytes) IS 'The kind and parameters of a score or a location.';

-- to_json and to_jsonb use the cast to json.
CREATE FUNCTION pref._score_to_json(pref.score_bytes) RETURNS json
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.describe $python$;
CREATE FUNCTION pref._score_from_json(json) RETURNS pref.score_bytes
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.from_json $python$;
CREATE FUNCTION pref._score_from_jsonb(jsonb) RETURNS pref.score_bytes
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ scores.from_json $python$;
CREATE CAST (pref.score_bytes AS pg_catalog.json) WITH FUNCTION pref._score_to_json(pref.score_bytes);
CREATE CAST (pref.score_bytes AS pg_catalog.jsonb) WITH FUNCTION pref.describe(pref.score_bytes);
CREATE CAST (pg_catalog.json AS pref.score_bytes) WITH FUNCTION pref._score_from_json(json) AS ASSIGNMENT;
CREATE CAST (pg_catalog.jsonb AS pref.score_bytes) WITH FUNCTION pref._score_from_jsonb(jsonb) AS ASSIGNMENT;
COMMENT ON FUNCTION pref._score_to_json IS 'Internal: the cast to json.';
COMMENT ON FUNCTION pref._score_from_json IS 'Internal: the cast from json.';
COMMENT ON FUNCTION pref._score_from_jsonb IS 'Internal: the cast from jsonb.';
COMMENT ON CAST (pref.score_bytes AS pg_catalog.json) IS 'A score or a location, as pref.describe shows it.';
COMMENT ON CAST (pref.score_bytes AS pg_catalog.jsonb) IS 'A score or a location, as pref.describe shows it.';
COMMENT ON CAST (pg_catalog.json AS pref.score_bytes) IS 'Builds a score or a location from its description.';
COMMENT ON CAST (pg_catalog.jsonb AS pref.score_bytes) IS 'Builds a score or a location from its description.';
