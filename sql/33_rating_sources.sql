CREATE FUNCTION pref.fit_ratings(
    source text, features text[] DEFAULT '{}', prior_sd float8 DEFAULT NULL, drift float8 DEFAULT NULL,
    components integer DEFAULT 1
) RETURNS TABLE (model pref.model, grp text)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 100000 ROWS 1
    AS $python$ rating_sources.fit_ratings $python$;
COMMENT ON FUNCTION pref.fit_ratings IS
    'Ratings with their covariance, from games, ballots or entries that may be weighted, clustered and dated.';
