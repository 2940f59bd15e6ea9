ALTER FUNCTION pref.prob(pref.model, text, jsonb) RENAME TO _lenient_prob;
