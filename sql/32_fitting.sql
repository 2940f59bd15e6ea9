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
    'pref.fit_ratings of ballots, as an aggregate; pref.describe reports on the fit.';

CREATE AGGREGATE pref.fit_plackett_luce(ballot pref.ballot, voters float8) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_plackett_luce_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_plackett_luce(pref.ballot, float8) IS
    'pref.fit_ratings of ballots, with each ballot counted voters times.';

CREATE AGGREGATE pref.fit_plackett_luce(ballot pref.ballot, voters float8, components integer) (
    SFUNC = pref._fit_step, STYPE = bigint,
    FINALFUNC = pref._fit_plackett_luce_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_plackett_luce(pref.ballot, float8, integer) IS
    'A mixture of that many Plackett-Luce models, the best of several starts.';

-- Python keeps games too. But a call of PL/Python costs more than all that is done with
-- a game, so the state is text: a handle, then lines of games that wait to be sent together.
CREATE FUNCTION pref._send_games(state text, a text, b text, outcome float8, games float8, features float8[])
    RETURNS text
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL SAFE AS $python$ fitting.send_games $python$;
COMMENT ON FUNCTION pref._send_games IS 'Internal: adds the waiting games and one more to a fit.';

CREATE FUNCTION pref._queue_game(state text, a text, b text, outcome float8, games float8, features float8[])
    RETURNS text LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN CASE
    WHEN octet_length(state) < 3000 AND (a || b) COLLATE "C" NOT LIKE E'%\n%'
        AND outcome IS NOT NULL AND games IS NOT NULL AND features IS NOT NULL
    THEN state || (E'\n' || a || E'\n' || b || E'\n' || encode(float8send(outcome) || CASE
        WHEN cardinality(features) = 0 THEN float8send(games) ELSE float8send(games) || array_send(features)
    END, 'hex'))
    ELSE pref._send_games(state, a, b, outcome, games, features)
END;
COMMENT ON FUNCTION pref._queue_game IS 'Internal: adds a game to those that wait, if it can be written as lines.';

-- PL/pgSQL inlines the expression above, and runs it several times faster than an SQL function would.
CREATE FUNCTION pref._game_step(state text, a text, b text, outcome float8) RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS $$ BEGIN RETURN pref._queue_game(state, a, b, outcome, 1, '{}'); END $$;
COMMENT ON FUNCTION pref._game_step(text, text, text, float8) IS 'Internal: adds a game to a fit.';

CREATE FUNCTION pref._game_step(state text, a text, b text, outcome float8, games float8) RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS $$ BEGIN RETURN pref._queue_game(state, a, b, outcome, games, '{}'); END $$;
COMMENT ON FUNCTION pref._game_step(text, text, text, float8, float8) IS 'Internal: adds a game to a fit.';

CREATE FUNCTION pref._game_step(state text, a text, b text, outcome float8, games float8, features float8[])
    RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    AS $$ BEGIN RETURN pref._queue_game(state, a, b, outcome, games, features); END $$;
COMMENT ON FUNCTION pref._game_step(text, text, text, float8, float8, float8[]) IS 'Internal: adds a game to a fit.';

CREATE FUNCTION pref._fit_bradley_terry_final(state text) RETURNS pref.model
    LANGUAGE plpython3u VOLATILE STRICT PARALLEL SAFE AS $python$ fitting.bradley_terry $python$;
COMMENT ON FUNCTION pref._fit_bradley_terry_final IS 'Internal: the result of fit_bradley_terry.';

CREATE AGGREGATE pref.fit_bradley_terry(a text, b text, outcome float8) (
    SFUNC = pref._game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(text, text, float8) IS
    'pref.fit_ratings of games, as an aggregate. The outcome is a''s share: 1, 0, or 0.5 for a draw.';

CREATE AGGREGATE pref.fit_bradley_terry(a text, b text, outcome float8, games float8) (
    SFUNC = pref._game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(text, text, float8, float8) IS
    'pref.fit_ratings of games, with each row counted games times.';

CREATE AGGREGATE pref.fit_bradley_terry(a text, b text, outcome float8, games float8, features float8[]) (
    SFUNC = pref._game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(text, text, float8, float8, float8[]) IS
    'pref.fit_ratings of games, in which each feature times its coefficient adds to a''s log-odds.';

-- The same for keys that are not text, and for outcomes that are Boolean.
CREATE FUNCTION pref._share(outcome boolean) RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN outcome::integer;
CREATE FUNCTION pref._share(outcome float8) RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN outcome;
COMMENT ON FUNCTION pref._share(boolean) IS 'Internal: an outcome as a number.';
COMMENT ON FUNCTION pref._share(float8) IS 'Internal: an outcome as a number.';

CREATE FUNCTION pref._key_text(key anyelement) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN pg_catalog.pg_typeof(key) OPERATOR(pg_catalog.=) ANY ('{int2,int4,int8,uuid,text,varchar,int4[],int8[],uuid[]}'::pg_catalog.regtype[])
        THEN key::pg_catalog.text ELSE pref._item_text(key) END
$$;
COMMENT ON FUNCTION pref._key_text IS 'Internal: pref._item_text, which is slow, only for the types that need it.';

CREATE FUNCTION pref._keyed_game_step(
    state text, a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray
) RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL SAFE AS $$ BEGIN
    RETURN pref._game_step(state, pref._key_text(a), pref._key_text(b), pref._share(outcome));
END $$;
COMMENT ON FUNCTION pref._keyed_game_step(text, anycompatiblenonarray, anycompatiblenonarray, anynonarray) IS
    'Internal: adds a game to a fit.';

CREATE AGGREGATE pref.fit_bradley_terry(
    a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray
) (
    SFUNC = pref._keyed_game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(anycompatiblenonarray, anycompatiblenonarray, anynonarray) IS
    'pref.fit_bradley_terry, for keys of any type and Boolean outcomes.';

CREATE FUNCTION pref._keyed_game_step(
    state text, a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray, games float8
) RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL SAFE AS $$ BEGIN
    RETURN pref._game_step(state, pref._key_text(a), pref._key_text(b), pref._share(outcome), games);
END $$;
COMMENT ON FUNCTION pref._keyed_game_step(text, anycompatiblenonarray, anycompatiblenonarray, anynonarray, float8) IS
    'Internal: adds a game to a fit.';

CREATE AGGREGATE pref.fit_bradley_terry(
    a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray, games float8
) (
    SFUNC = pref._keyed_game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(anycompatiblenonarray, anycompatiblenonarray, anynonarray, float8) IS
    'pref.fit_bradley_terry, for keys of any type and Boolean outcomes.';

CREATE FUNCTION pref._keyed_game_step(
    state text, a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray, games float8, features float8[]
) RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL SAFE AS $$ BEGIN
    RETURN pref._game_step(state, pref._key_text(a), pref._key_text(b), pref._share(outcome), games, features);
END $$;
COMMENT ON FUNCTION pref._keyed_game_step(text, anycompatiblenonarray, anycompatiblenonarray, anynonarray, float8, float8[]) IS
    'Internal: adds a game to a fit.';

CREATE AGGREGATE pref.fit_bradley_terry(
    a anycompatiblenonarray, b anycompatiblenonarray, outcome anynonarray, games float8, features float8[]
) (
    SFUNC = pref._keyed_game_step, STYPE = text, INITCOND = '',
    FINALFUNC = pref._fit_bradley_terry_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);
COMMENT ON AGGREGATE pref.fit_bradley_terry(anycompatiblenonarray, anycompatiblenonarray, anynonarray, float8, float8[]) IS
    'pref.fit_bradley_terry, for keys of any type and Boolean outcomes.';
