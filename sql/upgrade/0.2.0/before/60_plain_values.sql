-- The install script adds these again, as assignment casts.
DROP CAST (jsonb AS pref.model_text);
DROP CAST (jsonb AS pref.ballot_text);
DROP CAST (jsonb AS pref.event_text);
