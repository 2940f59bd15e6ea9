-- The state of these aggregates is a handle for ballots that the process keeps in Python. They are
-- therefore never split between workers, and never window functions. The handle keeps its released name, ticket.
CREATE FUNCTION pref._fit_step(ticket bigint, ballot pref.ballot) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ fitting.step $python$;
COMMENT ON FUNCTION pref._fit_step(bigint, pref.ballot) IS 'Internal: adds a ballot to a fit.';

CREATE FUNCTION pref._fit_step(ticket bigint, ballot pref.ballot, voters float8) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ fitting.step $python$;
COMMENT ON FUNCTION pref._fit_step(bigint, pref.ballot, float8) IS 'Internal: adds a ballot to a fit.';

CREATE FUNCTION pref._fit_step(ticket bigint, ballot pref.ballot, voters float8, components integer) RETURNS bigint
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ fitting.step $python$;
COMMENT ON FUNCTION pref._fit_step(bigint, pref.ballot, float8, integer) IS 'Internal: adds a ballot to a fit.';

CREATE FUNCTION pref._fit_mallows_final(ticket bigint) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ fitting.mallows $python$;
COMMENT ON FUNCTION pref._fit_mallows_final IS 'Internal: the result of fit_mallows.';

CREATE AGGREGATE pref.fit_mallows(ballot pref.ballot) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_mallows_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_mallows(pref.ballot) IS
    'The Mallows model of greatest likelihood; pref.describe reports on the fit.';

CREATE AGGREGATE pref.fit_mallows(ballot pref.ballot, voters float8) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_mallows_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_mallows(pref.ballot, float8) IS
    'The Mallows model of greatest likelihood, with each ballot counted voters times.';

CREATE AGGREGATE pref.fit_mallows(ballot pref.ballot, voters float8, components integer) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_mallows_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_mallows(pref.ballot, float8, integer) IS
    'A mixture of that many Mallows models, fitted by expectation-maximisation with restarts.';

CREATE FUNCTION pref._fit_plackett_luce_final(ticket bigint) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ fitting.plackett_luce $python$;
COMMENT ON FUNCTION pref._fit_plackett_luce_final IS 'Internal: the result of fit_plackett_luce.';

CREATE AGGREGATE pref.fit_plackett_luce(ballot pref.ballot) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_plackett_luce_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_plackett_luce(pref.ballot) IS
    'The Plackett-Luce model of greatest likelihood; pref.describe reports on the fit.';

CREATE AGGREGATE pref.fit_plackett_luce(ballot pref.ballot, voters float8) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_plackett_luce_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_plackett_luce(pref.ballot, float8) IS
    'The Plackett-Luce model of greatest likelihood, with each ballot counted voters times.';

CREATE AGGREGATE pref.fit_plackett_luce(ballot pref.ballot, voters float8, components integer) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_plackett_luce_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_plackett_luce(pref.ballot, float8, integer) IS
    'A mixture of that many Plackett-Luce models, the best of several starts.';
