DROP FUNCTION pref._unchecked_score(bytea, bytea);

-- An index that is in byte order still guards its table, and a dump names that order. But the dump of a
-- constraint cannot, so pg_upgrade would take its file to be in the new order.
DO $$
DECLARE
    stale text;
BEGIN
    FOR stale IN
        SELECT DISTINCT attrelid::pg_catalog.regclass::text
        FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_index ON indexrelid OPERATOR(pg_catalog.=) attrelid
        JOIN pg_catalog.pg_type ON pg_type.oid OPERATOR(pg_catalog.=) atttypid
        WHERE 'pref.score_bytes'::pg_catalog.regtype OPERATOR(pg_catalog.=) ANY (ARRAY[atttypid, typbasetype])
    LOOP
        RAISE WARNING 'the index % holds scores or locations in the order of their bytes', stale
            USING HINT = 'Drop it, or its constraint, and create it again. Do so before any pg_upgrade.';
    END LOOP;
END
$$;
