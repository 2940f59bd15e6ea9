-- A source is a query, run with the caller's rights and search_path, or else parallel arrays.
-- A rule is a name, or else the points of the first ranks.

CREATE FUNCTION pref.head_to_head(
    source text
) RETURNS TABLE (better text, worse text, voters float8)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 100
    AS $python$ elections.head_to_head $python$;
COMMENT ON FUNCTION pref.head_to_head(text) IS
    'How many voters put each item above each other one.';

CREATE FUNCTION pref.head_to_head(
    ballots pref.ballot[], voters float8[] DEFAULT NULL, weights float8[] DEFAULT NULL
) RETURNS TABLE (better text, worse text, voters float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 100
    AS $python$ elections.head_to_head_of_arrays $python$;
COMMENT ON FUNCTION pref.head_to_head(pref.ballot[], float8[], float8[]) IS
    'How many voters put each item above each other one.';

CREATE FUNCTION pref.tally(
    source text, rule text, seats integer DEFAULT 1, seed bigint DEFAULT 0
) RETURNS TABLE (round integer, item text, votes float8, status text, tie_break text, quota float8)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 100
    AS $python$ elections.tally $python$;
COMMENT ON FUNCTION pref.tally(text, text, integer, bigint) IS
    'The count of ballots, round by round: instant-runoff, stv, schulze, ranked-pairs, copeland or a positional rule.';

CREATE FUNCTION pref.tally(
    ballots pref.ballot[], voters float8[], rule text,
    seats integer DEFAULT 1, seed bigint DEFAULT 0, weights float8[] DEFAULT NULL
) RETURNS TABLE (round integer, item text, votes float8, status text, tie_break text, quota float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 100
    AS $python$ elections.tally_of_arrays $python$;
COMMENT ON FUNCTION pref.tally(pref.ballot[], float8[], text, integer, bigint, float8[]) IS
    'The count of ballots, round by round: instant-runoff, stv, schulze, ranked-pairs, copeland or a positional rule.';

CREATE FUNCTION pref.tally(
    source text, points float8[], seats integer DEFAULT 1, seed bigint DEFAULT 0
) RETURNS TABLE (round integer, item text, votes float8, status text, tie_break text, quota float8)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 100
    AS $python$ elections.tally $python$;
COMMENT ON FUNCTION pref.tally(text, float8[], integer, bigint) IS
    'The count of ballots, with these points for the first ranks.';

CREATE FUNCTION pref.tally(
    ballots pref.ballot[], voters float8[], points float8[],
    seats integer DEFAULT 1, seed bigint DEFAULT 0, weights float8[] DEFAULT NULL
) RETURNS TABLE (round integer, item text, votes float8, status text, tie_break text, quota float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 100
    AS $python$ elections.tally_of_arrays $python$;
COMMENT ON FUNCTION pref.tally(pref.ballot[], float8[], float8[], integer, bigint, float8[]) IS
    'The count of ballots, with these points for the first ranks.';

CREATE FUNCTION pref.win_chances(
    source text, rule text,
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 10
    AS $python$ elections.win_chances $python$;
COMMENT ON FUNCTION pref.win_chances(text, text, bigint, integer, float8, bigint) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences.';

CREATE FUNCTION pref.win_chances(
    ballots pref.ballot[], voters float8[], rule text,
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0,
    weights float8[] DEFAULT NULL, clusters text[] DEFAULT NULL
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$ elections.win_chances_of_ballots $python$;
COMMENT ON FUNCTION pref.win_chances(pref.ballot[], float8[], text, bigint, integer, float8, bigint, float8[], text[]) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences, from a poll.';

CREATE FUNCTION pref.win_chances(
    models pref.model[], voters float8[], rule text,
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0,
    weights float8[] DEFAULT NULL
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$ elections.win_chances_of_models $python$;
COMMENT ON FUNCTION pref.win_chances(pref.model[], float8[], text, bigint, integer, float8, bigint, float8[]) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences, from models.';

CREATE FUNCTION pref.win_chances(
    source text, points float8[],
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u STABLE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10000 ROWS 10
    AS $python$ elections.win_chances $python$;
COMMENT ON FUNCTION pref.win_chances(text, float8[], bigint, integer, float8, bigint) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences.';

CREATE FUNCTION pref.win_chances(
    ballots pref.ballot[], voters float8[], points float8[],
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0,
    weights float8[] DEFAULT NULL, clusters text[] DEFAULT NULL
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$ elections.win_chances_of_ballots $python$;
COMMENT ON FUNCTION pref.win_chances(pref.ballot[], float8[], float8[], bigint, integer, float8, bigint, float8[], text[]) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences, from a poll.';

CREATE FUNCTION pref.win_chances(
    models pref.model[], voters float8[], points float8[],
    electorate bigint DEFAULT NULL, seats integer DEFAULT 1, tolerance float8 DEFAULT 0.01, seed bigint DEFAULT 0,
    weights float8[] DEFAULT NULL
) RETURNS TABLE (item text, probability float8, share_low float8, share_high float8)
    LANGUAGE plpython3u IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10000 ROWS 10
    AS $python$ elections.win_chances_of_models $python$;
COMMENT ON FUNCTION pref.win_chances(pref.model[], float8[], float8[], bigint, integer, float8, bigint, float8[]) IS
    'Each item''s chance of election, and a 95% interval for its share of first preferences, from models.';
