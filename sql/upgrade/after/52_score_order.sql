-- Scores sorted by their bytes in 0.1.0, and have sorted by their means since. Arrays, rows, greatest and least take
-- the order of the day, so an index that was built on them then is out of order now. The update to 0.2.0 missed
-- them, and nothing shows whether a database came that way, so every update rebuilds them.
DO $$
DECLARE
    stale regclass;
BEGIN
    FOR stale IN
        WITH RECURSIVE parts (whole, part, nests) AS (
            SELECT oid, typbasetype, false FROM pg_type WHERE typtype = 'd'
            UNION ALL SELECT oid, typelem, true FROM pg_type WHERE typelem <> 0
            UNION ALL SELECT reltype, atttypid, true FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
            UNION ALL SELECT unnest(ARRAY[rngtypid, rngmultitypid]), rngsubtype, true FROM pg_range
        ), holders (type, is_nested) AS (
            SELECT 'pref.score_bytes'::regtype::oid, false
            UNION SELECT whole, is_nested OR nests FROM holders JOIN parts ON part = type WHERE whole <> 0
        )
        SELECT indexrelid FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
        WHERE relkind = 'i' AND relpersistence <> 't' AND indisvalid AND indexrelid IN (
            -- Its keys hold scores. GIN stores the elements of an array as its keys.
            SELECT indexrelid FROM pg_index JOIN pg_attribute ON attrelid = indexrelid JOIN holders ON type = atttypid
            WHERE is_nested OR indkey[attnum - 1] = 0
            UNION ALL
            SELECT indexrelid FROM pg_index JOIN pg_attribute ON attrelid = indrelid JOIN holders ON type = atttypid
            WHERE is_nested AND attnum = ANY (indkey)
            UNION ALL
            -- Its expressions or its condition may compare scores.
            SELECT indexrelid FROM pg_index JOIN pg_depend ON (classid, objid) = ('pg_class'::regclass, indexrelid)
            JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid) JOIN holders ON type = atttypid
            WHERE num_nonnulls(indexprs, indpred) > 0
        )
    LOOP
        EXECUTE format('REINDEX INDEX %s', stale);
    END LOOP;
END
$$;
