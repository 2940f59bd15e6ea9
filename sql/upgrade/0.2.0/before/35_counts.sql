ALTER FUNCTION pref.marked_ballot(text[], text[], text[]) RENAME TO _marked_ballot;
