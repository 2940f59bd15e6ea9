ALTER FUNCTION pref.positions(pref.model) RENAME TO _all_positions;
ALTER FUNCTION pref.pairwise(pref.model) RENAME TO _exact_pairwise;
