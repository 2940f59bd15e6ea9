CREATE FUNCTION pref.resample(voters float8, key text, replicate bigint) RETURNS float8
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ resampling.weight $python$;
COMMENT ON FUNCTION pref.resample IS
    'A Bayesian bootstrap weight: gamma with mean and variance voters, fixed by the key and the replicate.';
