-- The install script adds these again, in a form that pg_upgrade can restore.
ALTER DOMAIN pref.score DROP CONSTRAINT valid_score;
ALTER DOMAIN pref.location DROP CONSTRAINT valid_location;
