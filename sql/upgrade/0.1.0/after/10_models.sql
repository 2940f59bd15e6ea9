DROP FUNCTION pref._table(pref.model, boolean);
