-- Indexes on scores and locations move from bytea's operator classes to their own. The dump of a constraint
-- cannot name a class, so pg_upgrade would misread one that stayed. Changing the class in place keeps
-- whatever depends on the index.
DO $$
DECLARE
    stale record;
BEGIN
    FOR stale IN
        SELECT indexrelid, relkind, string_agg(coalesce(own.oid, class)::text, ' ' ORDER BY place) AS classes,
            array_agg(own.oid IS NOT NULL ORDER BY place) AS moved
        FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
        CROSS JOIN unnest(indclass::oid[]) WITH ORDINALITY AS classes (class, place)
        JOIN pg_opclass AS used ON used.oid = class
        JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[place - 1])
            OR indkey[place - 1] = 0 AND (attrelid, attnum) = (indexrelid, place)
        LEFT JOIN pg_opclass AS own ON own.opcintype = 'pref.score_bytes'::regtype AND own.opcmethod = relam
            AND used.opcname = 'bytea_ops' AND own.opcintype IN (
                WITH RECURSIVE bases (type) AS (
                    VALUES (atttypid) UNION SELECT typbasetype FROM pg_type JOIN bases ON oid = type
                ) TABLE bases)
        WHERE relpersistence <> 't'
        GROUP BY indexrelid, relkind HAVING count(own.oid) > 0
    LOOP
        UPDATE pg_index SET indclass = stale.classes::oidvector WHERE indexrelid = stale.indexrelid;
        UPDATE pg_constraint SET conexclop = ARRAY(
            SELECT CASE WHEN moved THEN '=(pref.score_bytes, pref.score_bytes)'::regoperator::oid ELSE used END
            FROM unnest(conexclop, stale.moved) AS operators (used, moved)
        ) WHERE conindid = stale.indexrelid AND contype = 'x';
        IF stale.relkind = 'i' THEN
            EXECUTE format('REINDEX INDEX %s', stale.indexrelid::regclass);
        END IF;
    END LOOP;
END
$$;
