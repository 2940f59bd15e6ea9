CREATE FUNCTION pref.sparkline(heights float8[], width int DEFAULT NULL) RETURNS text
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ pictures.sparkline $python$;
COMMENT ON FUNCTION pref.sparkline IS
    'One bar per value, from 0 to the largest. With a width, neighbours are averaged into that many bars.';
