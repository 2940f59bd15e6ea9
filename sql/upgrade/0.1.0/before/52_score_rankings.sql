DROP FUNCTION pref._rank_arrays, pref._rank_places;
