CREATE FUNCTION pref._type_names(types oid[]) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN ARRAY(
        SELECT (SELECT concat(typnamespace::regnamespace, '.', typname) FROM pg_type WHERE oid = base)
        FROM unnest(types) WITH ORDINALITY AS given (type, place), pref._base_type(type) AS base ORDER BY place
    );
COMMENT ON FUNCTION pref._type_names IS 'Internal: the qualified names of the types under any domains.';

-- Catalogs are read under the caller's snapshot, while functions such as pg_relation_filenode give what is true now.
-- Only a table that is read has one of these two locks: the table that CREATE TABLE AS is filling has neither.
CREATE FUNCTION pref._rewritten_tables() RETURNS SETOF regclass
    LANGUAGE plpgsql STABLE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
        SELECT DISTINCT l.relation::regclass FROM pg_locks AS l
        WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND l.mode IN ('AccessShareLock', 'RowShareLock')
          AND pg_relation_filenode(l.relation) IS NOT NULL
          AND pg_index_has_property(l.relation, 'clusterable') IS NULL  -- it is no index
          AND NOT EXISTS (
              SELECT FROM pg_class AS c
              WHERE c.oid = l.relation AND c.relfilenode IN (0, pg_relation_filenode(l.relation)) OFFSET 0
          );
END
$$;
COMMENT ON FUNCTION pref._rewritten_tables IS
    'Internal: the tables that this transaction has read, and whose storage is newer than the snapshot.';

CREATE FUNCTION pref._keeps_old_rows(tbl regclass) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    root regclass := pg_partition_root(tbl);
    has_rows boolean;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = tbl) THEN
        -- A new partition hides nothing, unless it has taken the place of another.
        RETURN EXISTS (SELECT FROM pg_class WHERE oid = root) AND NOT EXISTS (
            SELECT FROM pref._descendants(root) AS member WHERE pg_partition_root(member) IS DISTINCT FROM root
        );
    END IF;
    -- TRUNCATE and ALTER TABLE leave no older row in sight. VACUUM FULL, CLUSTER and REFRESH do.
    EXECUTE format('SELECT EXISTS (SELECT FROM ONLY %s WHERE age(xmin) > 0)', tbl) INTO has_rows;
    RETURN has_rows;
EXCEPTION WHEN insufficient_privilege OR object_not_in_prerequisite_state THEN
    RETURN false;
END
$$;
COMMENT ON FUNCTION pref._keeps_old_rows IS 'Internal: whether the snapshot can be shown to lose nothing by a table''s new storage.';

-- PL/Python sends statements, and reads errors, as UTF-8 in any database. Only parameters and results are recoded,
-- so these run a statement that is given as a parameter, and report errors in ASCII.
CREATE FUNCTION pref._raise_in_ascii(code text, message text, detail text, hint text) RETURNS void
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE USING ERRCODE = code, COLUMN = 'hex',
        MESSAGE = encode(convert_to(json_build_array(message, detail, hint)::text, 'UTF8'), 'hex');
END
$$;
COMMENT ON FUNCTION pref._raise_in_ascii IS 'Internal: raises an error in a form that Python can read in any encoding.';

CREATE FUNCTION pref._open_cursor(statement text, arguments text[]) RETURNS refcursor
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE AS $$
DECLARE
    opened pg_catalog.refcursor;
    detail pg_catalog.text;
    hint pg_catalog.text;
BEGIN
    OPEN opened NO SCROLL FOR EXECUTE statement USING arguments;
    RETURN opened;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    PERFORM pref._raise_in_ascii(SQLSTATE, SQLERRM, detail, hint);
END
$$;
COMMENT ON FUNCTION pref._open_cursor IS 'Internal: opens a cursor on a statement.';

CREATE FUNCTION pref._fetch_row(opened refcursor) RETURNS record
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE AS $$
DECLARE
    fetched pg_catalog.record;
    detail pg_catalog.text;
    hint pg_catalog.text;
BEGIN
    FETCH opened INTO fetched;
    IF FOUND THEN
        RETURN fetched;
    END IF;
    RETURN NULL;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    PERFORM pref._raise_in_ascii(SQLSTATE, SQLERRM, detail, hint);
END
$$;
COMMENT ON FUNCTION pref._fetch_row IS 'Internal: the next row of a cursor, or NULL.';

CREATE FUNCTION pref._close_cursor(opened refcursor) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE AS $$
BEGIN
    CLOSE opened;
END
$$;
COMMENT ON FUNCTION pref._close_cursor IS 'Internal: closes a cursor.';
