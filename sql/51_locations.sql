CREATE FUNCTION pref._check_location(bytea) RETURNS boolean
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ locations.check_location $python$;
COMMENT ON FUNCTION pref._check_location IS 'Internal: raises an error unless the bytes are a valid location.';

CREATE DOMAIN pref.location AS pref.score_bytes;
ALTER DOMAIN pref.location ADD CONSTRAINT valid_location CHECK (pref._check_location(VALUE)) NOT VALID;
COMMENT ON DOMAIN pref.location IS 'An uncertain point. Any pref.score is also a location, on a line.';

CREATE FUNCTION pref.point(coordinates float8[]) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ locations.point $python$;
COMMENT ON FUNCTION pref.point IS 'A location that is known exactly, in any number of dimensions.';

CREATE FUNCTION pref.box(low float8[], high float8[]) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ locations.box $python$;
COMMENT ON FUNCTION pref.box IS 'A location that is uniform in the rectangle with these corners.';

CREATE FUNCTION pref.disc(center float8[], radius float8) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ locations.disc $python$;
COMMENT ON FUNCTION pref.disc IS 'A location that is uniform in a disc in the plane.';

CREATE FUNCTION pref.round_gaussian(center float8[], sd float8) RETURNS pref.location
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ locations.round_gaussian $python$;
COMMENT ON FUNCTION pref.round_gaussian IS
    'A location in the plane whose coordinates have independent normal errors of one sd.';
