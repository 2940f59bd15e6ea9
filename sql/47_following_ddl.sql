-- Event triggers that keep the marks of 42_catalog.sql with their rows. They mark only what the command made
-- or changed. They run with their owner's rights, so that a role that may not use pgpref can still make tables.

CREATE FUNCTION pref._restore_marks(tbl regclass, attnum integer, name text, marks text[]) RETURNS void
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT pref._change_mark(tbl, name, mark, true) FROM unnest(marks) AS mark
    WHERE (SELECT coalesce(col_description(tbl, attnum), '') NOT LIKE '%[pgpref: %');
END;
COMMENT ON FUNCTION pref._restore_marks IS 'Internal: marks a column whose comment has no marks.';

-- Being stable, this still sees the comment as it was before the command.
CREATE FUNCTION pref._keep_marks() RETURNS event_trigger
    LANGUAGE plpgsql STABLE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    command record;
BEGIN
    FOR command IN
        SELECT objid, objsubid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass AND objsubid > 0
    LOOP
        PERFORM pref._restore_marks(command.objid, command.objsubid, name, array_agg(mark))
        FROM pref._marks JOIN pref._columns USING (tbl, name)
        WHERE tbl = command.objid AND attnum = command.objsubid GROUP BY name;
    END LOOP;
END
$$;
COMMENT ON FUNCTION pref._keep_marks IS 'Internal: carries a column''s marks into its new comment.';

CREATE EVENT TRIGGER pgpref_keep_marks ON ddl_command_end WHEN TAG IN ('COMMENT') EXECUTE FUNCTION pref._keep_marks();
COMMENT ON EVENT TRIGGER pgpref_keep_marks IS 'Keeps a registration through COMMENT ON COLUMN.';

CREATE FUNCTION pref._follow_inheritance() RETURNS event_trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    PERFORM pref._inherit_weights(objid, only_new => true) FROM (
        SELECT DISTINCT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass
    ) AS changed;
END
$$;
COMMENT ON FUNCTION pref._follow_inheritance IS 'Internal: gives a new partition or child the weights of its parent.';

CREATE EVENT TRIGGER pgpref_follow_inheritance ON ddl_command_end
    WHEN TAG IN ('CREATE TABLE', 'ALTER TABLE', 'CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE', 'CREATE SCHEMA')
    EXECUTE FUNCTION pref._follow_inheritance();
COMMENT ON EVENT TRIGGER pgpref_follow_inheritance IS 'Passes weights to new partitions and children.';

-- A trigger cannot see the query of CREATE TABLE AS. What it read is what is locked and has been read since it began.
CREATE FUNCTION pref._reads_of(relation oid) RETURNS bigint
    LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
    RETURN pg_stat_get_xact_numscans(relation) + pg_stat_get_xact_blocks_fetched(relation);
COMMENT ON FUNCTION pref._reads_of IS 'Internal: a count that grows whenever this process reads a table.';

-- The counts are a stack, since the query may call a function that makes a table too.
CREATE FUNCTION pref._before_copy() RETURNS event_trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    PERFORM set_config('pref.reads', concat(
        coalesce(jsonb_object_agg(objid, pref._reads_of(objid)), '{}'), ';', current_setting('pref.reads', true)
    ), true) FROM pg_depend
    WHERE (refclassid, refobjid, classid) = ('pg_type'::regclass, 'pref.model'::regtype, 'pg_class'::regclass)
      AND pref._reads_of(objid) > 0;
END
$$;
COMMENT ON FUNCTION pref._before_copy IS 'Internal: notes how much has been read of each preference table.';

CREATE FUNCTION pref._marks_of_copy(copy oid, locked oid[], scanned oid[]) RETURNS TABLE (name text, mark text)
    LANGUAGE plpython3u STABLE STRICT PARALLEL UNSAFE AS $python$ following_ddl.marks_of_copy $python$;
COMMENT ON FUNCTION pref._marks_of_copy IS 'Internal: the weights that a new table takes from the tables that it was made from.';

CREATE FUNCTION pref._follow_copy() RETURNS event_trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    stack text := current_setting('pref.reads', true);
    copy oid := (SELECT objid FROM pg_event_trigger_ddl_commands() WHERE object_type = 'table' LIMIT 1);
    reads jsonb;
    is_counted boolean;
    locked oid[];
    scanned oid[];
BEGIN
    PERFORM set_config('pref.reads', substr(stack, strpos(stack, ';') + 1), true);
    IF NOT EXISTS (SELECT FROM pref._columns WHERE tbl = copy AND is_model) THEN
        RETURN;
    END IF;
    reads := nullif(split_part(stack, ';', 1), '');
    -- This process counts no reads WITH NO DATA, nor where it leaves the work to others.
    is_counted := pg_relation_size(copy) > 0 AND current_setting('track_counts')::boolean
        AND current_setting('parallel_leader_participation')::boolean
        AND coalesce(current_setting('debug_parallel_query', true), current_setting('force_parallel_mode', true)) = 'off';
    SELECT
        array_agg(c.oid) FILTER (WHERE EXISTS (SELECT FROM pref._columns WHERE tbl = c.oid AND is_model OFFSET 0)),
        array_agg(c.oid) FILTER (
            WHERE relkind = 'f' OR NOT is_counted OR pref._reads_of(c.oid) > coalesce((reads -> c.oid::text)::bigint, 0)
        )
    INTO locked, scanned FROM pg_class AS c
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'pref'::regnamespace)
      AND c.oid <> copy AND c.oid = ANY (ARRAY(
        SELECT relation FROM pg_locks
        WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode IN ('AccessShareLock', 'RowShareLock')
    ));
    PERFORM pref._change_mark(copy, name, mark, true) FROM pref._marks_of_copy(copy, locked, scanned);
END
$$;
COMMENT ON FUNCTION pref._follow_copy IS 'Internal: gives a table made by CREATE TABLE AS the weights of what it read.';

CREATE EVENT TRIGGER pgpref_before_copy ON ddl_command_start
    WHEN TAG IN ('CREATE TABLE AS', 'SELECT INTO') EXECUTE FUNCTION pref._before_copy();
CREATE EVENT TRIGGER pgpref_follow_copy ON ddl_command_end
    WHEN TAG IN ('CREATE TABLE AS', 'SELECT INTO') EXECUTE FUNCTION pref._follow_copy();
COMMENT ON EVENT TRIGGER pgpref_before_copy IS 'Notes what had been read before CREATE TABLE AS.';
COMMENT ON EVENT TRIGGER pgpref_follow_copy IS 'Passes weights to a table made by CREATE TABLE AS.';

-- Bulk loads often set session_replication_role, which would silence the triggers.
ALTER EVENT TRIGGER pgpref_keep_marks ENABLE ALWAYS;
ALTER EVENT TRIGGER pgpref_follow_inheritance ENABLE ALWAYS;
ALTER EVENT TRIGGER pgpref_before_copy ENABLE ALWAYS;
ALTER EVENT TRIGGER pgpref_follow_copy ENABLE ALWAYS;

REVOKE ALL ON FUNCTION pref._keep_marks, pref._follow_inheritance, pref._before_copy, pref._follow_copy FROM PUBLIC;
