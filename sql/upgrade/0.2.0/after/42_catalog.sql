-- Tables move their marks from comments to constraints. Parents go first, since their children then need none.
-- Views keep their comments, and gain the marks that show if one is replaced.
DO $$
DECLARE
    marked record;
    statement text;
BEGIN
    FOR marked IN
        SELECT tbl, coalesce(array_agg(name) FILTER (WHERE is_kept), '{}') AS names,
            coalesce(array_agg(mark) FILTER (WHERE is_kept), '{}') AS marks
        FROM pref._marks AS m JOIN pg_class AS c ON c.oid = tbl, LATERAL (
            SELECT mark NOT LIKE 'inherited %' OR NOT EXISTS (
                SELECT FROM pg_inherits JOIN pref._marks AS above ON above.tbl = inhparent
                WHERE inhrelid = m.tbl AND above.mark ~ '(voters|unweighted)$'
            )
        ) AS own (is_kept)
        WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT pg_is_other_temp_schema(relnamespace)
        GROUP BY tbl ORDER BY (SELECT count(*) FROM pref._descendants(tbl)) DESC
    LOOP
        FOR statement IN SELECT * FROM pref._marking_statements(marked.tbl, marked.names, marked.marks) LOOP
            EXECUTE statement;
        END LOOP;
    END LOOP;
END
$$;
