CREATE FUNCTION pref.fit_prf(
    source text, preferred_ids text[], max_rank integer DEFAULT NULL, ascending boolean DEFAULT false,
    OUT weights float8[], OUT distance float8
) LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$ score_learning.fit_prf $python$;
COMMENT ON FUNCTION pref.fit_prf IS
    'Falling weights under which pref.prf orders some rows as given, and the share of their pairs left reversed.';

CREATE FUNCTION pref.fit_prf_exp(
    source text, preferred_ids text[], ascending boolean DEFAULT false, OUT alpha float8, OUT distance float8
) LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000
    AS $python$ score_learning.fit_prf_exp $python$;
COMMENT ON FUNCTION pref.fit_prf_exp IS
    'The alpha under which pref.prf_exp orders some rows as given, and the share of their pairs left reversed.';

CREATE FUNCTION pref.approximate_prf(weights float8[], terms integer)
    RETURNS TABLE (alpha float8, coefficient float8, error float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$ score_learning.approximate_prf $python$;
COMMENT ON FUNCTION pref.approximate_prf(float8[], integer) IS
    'Terms whose sum of coefficient * alpha ^ rank is within error of the weight of every rank. Ranks past the array weigh 0.';

CREATE FUNCTION pref.approximate_prf(weights float8[], terms integer, max_rank integer)
    RETURNS TABLE (alpha float8, coefficient float8, error float8)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$ score_learning.approximate_prf $python$;
COMMENT ON FUNCTION pref.approximate_prf(float8[], integer, integer) IS
    'Terms whose sum of coefficient * alpha ^ rank is within error of the weight of every rank up to max_rank.';
