-- The functions that run for each row qualify their operators, because SET search_path would be slower.
-- They also steer clear of underflow, which PostgreSQL reports as an error. The SQL functions are not
-- strict, so that they are inlined.

CREATE FUNCTION pref._either(a float8, b float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN b < 1e-290 THEN a + b WHEN b >= 1 THEN 1 ELSE a + b * (1 - a) END;
COMMENT ON FUNCTION pref._either IS 'Internal: the chance of either of two independent events.';

CREATE FUNCTION pref._weighted(p float8, voters float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN voters >= 1 OR voters = 0 THEN p * voters WHEN p < 1e-323::float8 / voters THEN 0 ELSE p * voters END;
COMMENT ON FUNCTION pref._weighted IS 'Internal: a product that may underflow.';

-- 1 - (1 - p)^n, with atanh and tanh standing in for log1p and expm1 so that a small p keeps its digits.
-- A root would blow up the rounding error of a p that is really 1: (1e-16)^0.1 is 0.025.
CREATE FUNCTION pref._any_voter(p float8, voters float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE
        WHEN voters = 1 THEN p
        WHEN voters < 1e-150 OR p < 1e-150 THEN pref._weighted(p, voters)
        WHEN p >= 0.999999999999 AND (voters < 1 OR p >= 1) THEN 1
        ELSE 2 / (1 + 1 / tanh(voters * CASE WHEN p < 0.5 THEN atanh(p / (2 - p)) ELSE ln(1 - p) / -2 END))
    END;
COMMENT ON FUNCTION pref._any_voter IS 'Internal: the chance that any of several like sessions matches.';

-- A sum of probabilities may pass 1 by rounding.
CREATE FUNCTION pref._are_sessions(p float8, voters float8) RETURNS boolean
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN p >= 0 AND p <= 1.000000001 AND voters >= 0 AND voters < 1e19;
COMMENT ON FUNCTION pref._are_sessions IS 'Internal: whether these are a probability and a weight.';

CREATE FUNCTION pref._reject_sessions(p float8, voters float8) RETURNS float8
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pref._are_sessions(p, 1) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('voters must be at least 0 and below 1e19, not %s', voters);
    END IF;
    RAISE invalid_parameter_value USING MESSAGE = format('a probability must be from 0 to 1, not %s', p);
END
$$;
COMMENT ON FUNCTION pref._reject_sessions IS 'Internal: says what is wrong with a probability or a weight.';

CREATE FUNCTION pref._voters(voters float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN pref._are_sessions(0, voters) THEN voters ELSE pref._reject_sessions(0, voters) END;
COMMENT ON FUNCTION pref._voters IS 'Internal: a count of voters, once it is checked.';

CREATE FUNCTION pref._reject_weight(weight float8) RETURNS float8
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE invalid_parameter_value USING MESSAGE = format('weight must be at least 0 and below 1e19, not %s', weight);
END
$$;
COMMENT ON FUNCTION pref._reject_weight IS 'Internal: says what is wrong with a weight.';

CREATE FUNCTION pref._times_weight(sessions float8, weight float8) RETURNS float8
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE
        WHEN weight IS NULL THEN 0
        WHEN pref._are_sessions(0, weight) THEN pref._weighted(sessions, weight) ELSE pref._reject_weight(weight)
    END;
COMMENT ON FUNCTION pref._times_weight IS 'Internal: sessions times a weight, once it is checked. A NULL weight adds nothing.';

-- A tally is the point (chance that any session matches, expected number that do).
CREATE FUNCTION pref._tally_step(tally point, p float8, voters float8) RETURNS point
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    any_voter pg_catalog.float8;
BEGIN
    IF NOT pref._are_sessions(p, voters) THEN
        PERFORM pref._reject_sessions(p, voters);
    END IF;
    any_voter := pref._any_voter(p, voters);
    RETURN pg_catalog.point(
        pref._either(tally[0], any_voter), tally[1] OPERATOR(pg_catalog.+) pref._weighted(p, voters)
    );
END
$$;
COMMENT ON FUNCTION pref._tally_step IS 'Internal: adds sessions to a tally.';

CREATE FUNCTION pref._tally_merge(a point, b point) RETURNS point
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN pg_catalog.point(pref._either(a[0], b[0]), a[1] OPERATOR(pg_catalog.+) b[1]);
END
$$;
COMMENT ON FUNCTION pref._tally_merge IS 'Internal: joins the tallies of different sessions.';

CREATE AGGREGATE pref._pool(tally point) (
    SFUNC = pref._tally_merge, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref._pool(point) IS 'Internal: one tally from those of different sessions.';

CREATE FUNCTION pref._any_of_step(tally point, p float8) RETURNS point
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF pref._are_sessions(p, 1) THEN
        RETURN pg_catalog.point(pref._either(tally[0], p), 0);
    END IF;
    PERFORM pref._reject_sessions(p, 1);
END
$$;
COMMENT ON FUNCTION pref._any_of_step IS 'Internal: adds one session to the state of any_of.';

CREATE FUNCTION pref._any_of_final(tally point) RETURNS float8
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN tally[0];
COMMENT ON FUNCTION pref._any_of_final IS 'Internal: the result of any_of.';

CREATE AGGREGATE pref.any_of(p float8) (
    SFUNC = pref._any_of_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge,
    FINALFUNC = pref._any_of_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.any_of(float8) IS 'The probability that any of these independent events holds.';

CREATE AGGREGATE pref.any_of(p float8, voters float8) (
    SFUNC = pref._tally_step, STYPE = point, INITCOND = '(0,0)', COMBINEFUNC = pref._tally_merge,
    FINALFUNC = pref._any_of_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.any_of(float8, float8) IS
    'The probability that any of these independent events holds, where each row stands for that many voters, perhaps a fraction.';
