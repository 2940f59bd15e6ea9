CREATE FUNCTION pref.segments(model pref.model)
    RETURNS TABLE (segment integer, weight float8, model pref.model, component integer)
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE ROWS 3 AS $python$ segments.segments $python$;
COMMENT ON FUNCTION pref.segments IS 'The components of a mixture, largest first. After given, their weights allow for the evidence.';
