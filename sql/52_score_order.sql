-- Scores and locations are equal if their bytes are, and sort by their means. Without these operators, the
-- implicit cast would order them as bytes; it stays, since the dumps of older indexes need it. They are in
-- pg_catalog so that every search_path finds them before bytea's.
CREATE FUNCTION pref._compare_any_scores(pref.score_bytes, pref.score_bytes) RETURNS integer
    LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE AS $python$ score_order.compare $python$;
COMMENT ON FUNCTION pref._compare_any_scores IS 'Internal: -1, 0 or 1, by mean and then by bytes.';

-- A mean of -0 is left to Python, since it equals 0.
CREATE FUNCTION pref._starts_with_mean(data bytea) RETURNS boolean
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN octet_length(data) > 8 AND (
        data > float8send($kind$ normal $kind$) AND data < float8send($kind$ normal $kind$) || E'\\xff'
        OR data > float8send($kind$ certain $kind$) AND data < float8send($kind$ certain $kind$) || E'\\xff'
    ) AND (get_byte(data, 8) <> 128 OR substr(data, 9, 8) <> float8send('-0'));
COMMENT ON FUNCTION pref._starts_with_mean IS 'Internal: whether the first parameter of a score is its mean.';

-- Floats sort as their bytes do, but in reverse if either is negative.
CREATE FUNCTION pref._score_order(a pref.score_bytes, b pref.score_bytes) RETURNS integer
    LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE
        WHEN NOT (pref._starts_with_mean(a) AND pref._starts_with_mean(b)) THEN pref._compare_any_scores(a, b)
        ELSE coalesce(nullif(
            CASE WHEN get_byte(a, 8) | get_byte(b, 8) < 128 THEN byteacmp(substr(a, 9, 8), substr(b, 9, 8))
                ELSE byteacmp(substr(b, 9, 8), substr(a, 9, 8)) END, 0
        ), byteacmp(a, b))
    END;
COMMENT ON FUNCTION pref._score_order IS 'Internal: the order of two scores, without Python for normal and certain ones.';

CREATE OPERATOR pg_catalog.<=> (FUNCTION = pref._score_order, LEFTARG = pref.score_bytes, RIGHTARG = pref.score_bytes);
COMMENT ON OPERATOR pg_catalog.<=> (pref.score_bytes, pref.score_bytes) IS 'Internal: the order of two scores.';

-- A sort cannot inline a function, and calls PL/pgSQL several times as fast as SQL. PL/pgSQL looks up names as it
-- runs, and the owner of an index may lack USAGE on pref, so the body names only an operator of pg_catalog.
CREATE FUNCTION pref._compare_scores(a pref.score_bytes, b pref.score_bytes) RETURNS integer
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN a OPERATOR(pg_catalog.<=>) b;
END
$$;
COMMENT ON FUNCTION pref._compare_scores IS 'Internal: below, at or above 0, by mean and then by bytes.';

CREATE FUNCTION pref._score_hash(pref.score_bytes) RETURNS integer
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashvarlena';
CREATE FUNCTION pref._score_long_hash(pref.score_bytes, bigint) RETURNS bigint
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashvarlenaextended';
COMMENT ON FUNCTION pref._score_hash IS 'Internal: the hash of the bytes.';
COMMENT ON FUNCTION pref._score_long_hash IS 'Internal: the hash of the bytes, for partitions.';

-- A comparison may call Python, so = offers joins only hashing.
DO $operators$
DECLARE
    operator record;
BEGIN
    FOR operator IN SELECT * FROM (VALUES
        ('eq', '=', '=', '<>', 'eq', ', HASHES'), ('ne', '<>', '<>', '=', 'neq', ''),
        ('lt', '<', '>', '>=', 'scalarlt', ''), ('le', '<=', '>=', '>', 'scalarle', ''),
        ('gt', '>', '<', '<=', 'scalargt', ''), ('ge', '>=', '<=', '<', 'scalarge', '')
    ) AS operators (name, sign, commutator, negator, estimator, options) LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION pref._score_%1$s(a pref.score_bytes, b pref.score_bytes) RETURNS boolean
                IMMUTABLE STRICT PARALLEL SAFE %7$s;
            CREATE OPERATOR pg_catalog.%2$s (
                FUNCTION = pref._score_%1$s, LEFTARG = pref.score_bytes, RIGHTARG = pref.score_bytes,
                COMMUTATOR = OPERATOR(pg_catalog.%3$s), NEGATOR = OPERATOR(pg_catalog.%4$s),
                RESTRICT = %5$ssel, JOIN = %5$sjoinsel %6$s
            );
            COMMENT ON FUNCTION pref._score_%1$s IS 'Internal: the operator %2$s.';
            COMMENT ON OPERATOR pg_catalog.%2$s (pref.score_bytes, pref.score_bytes) IS
                'Compares scores or locations: by mean, and then by stored bytes.';
        $sql$, operator.name, operator.sign, operator.commutator, operator.negator, operator.estimator,
        operator.options, CASE WHEN operator.name OPERATOR(pg_catalog.=) ANY ('{eq,ne}')
            THEN pg_catalog.format('LANGUAGE internal AS %L', pg_catalog.concat('bytea', operator.name))
            ELSE pg_catalog.format('RETURN pref._compare_scores(a, b) %s 0', operator.sign) END);
    END LOOP;
END
$operators$;

CREATE OPERATOR CLASS pref.score_ops DEFAULT FOR TYPE pref.score_bytes USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 pref._compare_scores(pref.score_bytes, pref.score_bytes);
CREATE OPERATOR CLASS pref.score_ops DEFAULT FOR TYPE pref.score_bytes USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 pref._score_hash(pref.score_bytes), FUNCTION 2 pref._score_long_hash(pref.score_bytes, bigint);
COMMENT ON OPERATOR CLASS pref.score_ops USING btree IS 'Sorts scores and locations by their means.';
COMMENT ON OPERATOR CLASS pref.score_ops USING hash IS 'Groups scores and locations by their stored bytes.';
COMMENT ON OPERATOR FAMILY pref.score_ops USING btree IS 'Holds the operator class of that name.';
COMMENT ON OPERATOR FAMILY pref.score_ops USING hash IS 'Holds the operator class of that name.';

-- PostgreSQL 18 has a min and a max of bytea.
CREATE FUNCTION pref._least_score(a pref.score_bytes, b pref.score_bytes) RETURNS pref.score_bytes
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN least(a, b);
CREATE FUNCTION pref._greatest_score(a pref.score_bytes, b pref.score_bytes) RETURNS pref.score_bytes
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN greatest(a, b);
CREATE AGGREGATE pg_catalog.min(pref.score_bytes) (SFUNC = pref._least_score, STYPE = pref.score_bytes, PARALLEL = SAFE);
CREATE AGGREGATE pg_catalog.max(pref.score_bytes) (SFUNC = pref._greatest_score, STYPE = pref.score_bytes, PARALLEL = SAFE);
COMMENT ON FUNCTION pref._least_score IS 'Internal: the step of min.';
COMMENT ON FUNCTION pref._greatest_score IS 'Internal: the step of max.';
COMMENT ON AGGREGATE pg_catalog.min(pref.score_bytes) IS 'The score with the least mean.';
COMMENT ON AGGREGATE pg_catalog.max(pref.score_bytes) IS 'The score with the greatest mean.';
