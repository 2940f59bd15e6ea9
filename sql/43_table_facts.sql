-- A shard is read directly, which would get around the privileges and row security of its parent.
CREATE FUNCTION pref._shards(tbl regclass) RETURNS regclass[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (
        SELECT array_agg(c.oid::regclass ORDER BY c.oid) FILTER (WHERE c.relkind <> 'p')
        FROM pg_class AS c
        WHERE c.oid = ANY (tbl::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(tbl)))
        HAVING bool_or(c.relkind = 'f') AND bool_and(
            NOT c.relrowsecurity AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE')
            AND (c.relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid))
        )
    );
COMMENT ON FUNCTION pref._shards IS
    'Internal: the leaves of a table, if any is foreign and reading them is the same as reading the table.';

CREATE FUNCTION pref._table_facts(tbl regclass) RETURNS json
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN json_build_object(
        'oid', c.oid, 'kind', c.relkind, 'schema', n.nspname, 'name', c.relname,
        'columns', (
            SELECT json_agg(json_build_array(
                a.attname, tn.nspname, t.typname, t.typcategory,
                CASE WHEN EXISTS (
                    SELECT FROM pg_operator WHERE (oprname, oprleft, oprright, oprnamespace) = ('=', t.oid, t.oid, tn.oid)
                ) THEN tn.nspname ELSE 'pg_catalog' END,
                (
                    SELECT json_build_array(cn.nspname, collname) FROM pg_collation AS l, pg_namespace AS cn
                    WHERE l.oid = a.attcollation AND NOT collisdeterministic AND cn.oid = collnamespace
                )
            ) ORDER BY a.attnum)
            FROM pg_attribute AS a, pref._base_type(a.atttypid) AS base, pg_type AS t, pg_namespace AS tn
            WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND t.oid = base AND tn.oid = t.typnamespace
        ),
        -- An index says nothing of the rows of inheriting tables, nor of equality under another collation or operator class.
        'keys', (
            SELECT json_agg(key.names)
            FROM pg_index AS i, LATERAL (
                SELECT json_agg(a.attname) AS names, count(*) AS found
                FROM generate_series(0, i.indnkeyatts - 1) AS k JOIN pg_attribute AS a
                ON (a.attrelid, a.attnum, a.attcollation) = (c.oid, i.indkey[k], i.indcollation[k])
                JOIN pg_opclass AS o ON o.oid = i.indclass[k] AND o.opcdefault AND NOT EXISTS (
                    SELECT FROM pg_opclass AS own
                    WHERE own.opcdefault AND own.opcintype = pref._base_type(a.atttypid) AND own.opcintype <> o.opcintype
                )
            ) AS key
            WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indimmediate AND i.indpred IS NULL
              AND key.found = i.indnkeyatts AND (c.relkind = 'p' OR NOT c.relhassubclass)
        ),
        'shards', (
            SELECT json_agg(json_build_array(sn.nspname, s.relname) ORDER BY s.oid)
            FROM pg_class AS s JOIN pg_namespace AS sn ON sn.oid = s.relnamespace
            WHERE s.oid = ANY ((SELECT pref._shards(c.oid))::oid[])
        )
    ) FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace WHERE c.oid = _table_facts.tbl;
END
$$;
COMMENT ON FUNCTION pref._table_facts IS 'Internal: what a query needs to know about a table.';

-- This runs for every query, so it reads little: catalog rows get a new xmin or ctid when they change.
-- Only what users create, whose OIDs start at 16384, can be renamed.
CREATE FUNCTION pref._tables_version(names text[]) RETURNS TABLE (version text, small boolean)
    LANGUAGE sql STABLE PARALLEL RESTRICTED
BEGIN ATOMIC
    SELECT
        string_agg(concat(
            c.oid, c.xmin, c.ctid, c.relhassubclass, c.relnamespace::regnamespace,
            ARRAY(
                SELECT concat(
                    a.xmin, a.ctid, CASE WHEN a.atttypid >= 16384 THEN a.atttypid::regtype END,
                    CASE WHEN a.attcollation >= 16384 THEN a.attcollation::regcollation END
                ) FROM pg_attribute AS a WHERE a.attrelid = c.oid AND a.attnum > 0
            ),
            CASE WHEN c.relhasindex THEN ARRAY(SELECT (i.indexrelid, i.indisvalid) FROM pg_index AS i WHERE i.indrelid = c.oid) END,
            CASE WHEN c.relkind IN ('p', 'f') THEN pref._shards(c.oid) END
        ), ';'),
        bool_and(
            c.relkind IN ('r', 'm') AND NOT c.relhassubclass
            AND pg_relation_size(c.oid) < pg_size_bytes(current_setting('min_parallel_table_scan_size'))
        )
    FROM unnest(names) AS name
    LEFT JOIN LATERAL (SELECT *, xmin, ctid FROM pg_class WHERE oid = to_regclass(name) OFFSET 0) AS c ON true;
END;
COMMENT ON FUNCTION pref._tables_version IS
    'Internal: a text that changes with the facts about these tables, and whether none is worth a parallel scan.';

CREATE FUNCTION pref._usable_tables() RETURNS TABLE (schema name, name name, visible boolean)
    LANGUAGE sql STABLE PARALLEL RESTRICTED
BEGIN ATOMIC
    SELECT n.nspname, c.relname, pg_table_is_visible(c.oid)
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname NOT IN ('pg_catalog', 'information_schema', 'pref')
      AND has_schema_privilege(n.oid, 'USAGE')
    LIMIT 10000;
END;
COMMENT ON FUNCTION pref._usable_tables IS 'Internal: the names that a misspelt one is compared with.';
