CREATE FUNCTION pref.given(model pref.model, ballot pref.ballot) RETURNS pref.model
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ evidence.given_ballot $python$;
COMMENT ON FUNCTION pref.given(pref.model, pref.ballot) IS 'The model conditioned on a ballot.';

CREATE FUNCTION pref.log_likelihood(model pref.model, ballot pref.ballot) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ evidence.log_likelihood $python$;
COMMENT ON FUNCTION pref.log_likelihood(pref.model, pref.ballot) IS
    'The logarithm of the probability that a ranking agrees with the ballot; -Infinity if none can.';

CREATE FUNCTION pref.log_likelihood(model pref.model, ballot pref.ballot, tolerance float8, seed bigint DEFAULT 0)
    RETURNS float8 LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ evidence.log_likelihood $python$;
COMMENT ON FUNCTION pref.log_likelihood(pref.model, pref.ballot, float8, bigint) IS
    'The same logarithm to within a tolerance, by sampling if that is cheaper.';
