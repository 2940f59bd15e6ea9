-- Only the bodies of other functions called these, which now take the hash of a token.
DROP FUNCTION pref._remember_question(uuid, json);
DROP FUNCTION pref._remembered_probability(pref.model_text, uuid, text);
DROP FUNCTION pref._remembered_estimate(pref.model_text, uuid, text, float8, float8, bigint);
