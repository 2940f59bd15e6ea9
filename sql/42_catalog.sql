-- Columns are kept by name, since their numbers do not survive a dump; event triggers follow renames and drops.
CREATE TABLE pref.preference_tables (
    tbl regclass PRIMARY KEY,
    session text[],
    model text,
    voters text
);
COMMENT ON TABLE pref.preference_tables IS 'What pref.register has recorded. NULL means the default.';
SELECT pg_catalog.pg_extension_config_dump('pref.preference_tables', $$
    WHERE EXISTS (
        SELECT FROM pg_catalog.pg_class AS c
        WHERE c.oid OPERATOR(pg_catalog.=) tbl AND c.relpersistence OPERATOR(pg_catalog.<>) 't'
    )
$$);
-- Anyone may insert, which a restore needs, and a trigger checks the row. UPDATE or DELETE would also
-- let anyone lock the table, and row security would stop an ordinary role's pg_dump.
GRANT SELECT, INSERT ON pref.preference_tables TO PUBLIC;

CREATE FUNCTION pref._base_type(type oid) RETURNS oid
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (
        WITH RECURSIVE chain (oid, base) AS (
            SELECT 0::oid, type
            UNION ALL
            SELECT t.oid, t.typbasetype FROM chain JOIN pg_type AS t ON t.oid = chain.base
        )
        SELECT oid FROM chain WHERE base = 0
    );
COMMENT ON FUNCTION pref._base_type IS 'Internal: the type under any domains.';

CREATE FUNCTION pref._check_registration() RETURNS trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation pg_class := (SELECT c FROM pg_class AS c WHERE c.oid = NEW.tbl);
    types jsonb := (
        SELECT coalesce(jsonb_object_agg(attname, pref._base_type(atttypid)::regtype), '{}')
        FROM pg_attribute WHERE attrelid = NEW.tbl AND attnum > 0 AND NOT attisdropped
    );
    models text[] := ARRAY(SELECT key FROM jsonb_each_text(types) WHERE value = 'pref.model_text');
    named text[];
    unknown text;
BEGIN
    IF relation.oid IS NULL OR relation.relkind NOT IN ('r', 'p', 'v', 'm', 'f') THEN
        RAISE undefined_table USING MESSAGE = format('%s is not a table or a view', coalesce(NEW.tbl::text, 'NULL'));
    ELSIF NOT pg_has_role(relation.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('only the owner of %s may register it', NEW.tbl);
    ELSIF array_ndims(NEW.session) > 1 OR num_nulls(VARIADIC NEW.session) > 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'session must be a flat list of column names';
    END IF;
    named := array_remove(NEW.session || NEW.model || NEW.voters, NULL);
    unknown := (SELECT name FROM unnest(named) AS name WHERE NOT types ? name LIMIT 1);
    IF unknown IS NOT NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('%s has no column "%s"', NEW.tbl, unknown),
            HINT = format('Its columns are %s.', (
                SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute
                WHERE attrelid = NEW.tbl AND attnum > 0 AND NOT attisdropped
            ));
    ELSIF cardinality(models) = 0 OR NEW.model <> ALL (models) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has no pref.model column%s', NEW.tbl, ' "' || NEW.model || '"');
    ELSIF NEW.model IS NULL AND cardinality(models) > 1 AND num_nonnulls(NEW.session, NEW.voters) > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has several pref.model columns', NEW.tbl),
            HINT = format('Choose one, as in model => %L.', models[1]);
    ELSIF types ->> NEW.voters NOT IN ('smallint', 'integer', 'bigint', 'numeric') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('voters column "%s" must hold integers', NEW.voters);
    ELSIF NEW.session && models OR cardinality(NEW.session) > (SELECT count(DISTINCT c) FROM unnest(NEW.session) AS c) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'session must name each column once, and no model';
    END IF;
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION pref._check_registration IS 'Internal: lets only a table''s owner register it, with its own columns.';

-- Temporary tables vanish without an event trigger, so their entries are swept up here.
CREATE FUNCTION pref._replace_registration() RETURNS trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_RELID <> 'pref.preference_tables'::regclass THEN
        RAISE insufficient_privilege USING MESSAGE = 'this trigger function belongs to pref.preference_tables';
    END IF;
    -- Concurrent calls for one table take turns.
    PERFORM pg_advisory_xact_lock(TG_RELID::integer, NEW.tbl::integer);
    DELETE FROM pref.preference_tables WHERE tbl = NEW.tbl;
    DELETE FROM pref.preference_tables WHERE tbl IN (
        SELECT tbl FROM pref.preference_tables
        WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = tbl) FOR UPDATE SKIP LOCKED
    );
    RETURN CASE WHEN num_nonnulls(NEW.session, NEW.model, NEW.voters) > 0 THEN NEW END;
END
$$;
COMMENT ON FUNCTION pref._replace_registration IS 'Internal: removes the entry that a new one replaces.';
REVOKE ALL ON FUNCTION pref._replace_registration FROM PUBLIC;

-- Triggers fire in the order of their names.
CREATE TRIGGER check_registration BEFORE INSERT ON pref.preference_tables
    FOR EACH ROW EXECUTE FUNCTION pref._check_registration();
CREATE TRIGGER replace_registration BEFORE INSERT ON pref.preference_tables
    FOR EACH ROW EXECUTE FUNCTION pref._replace_registration();
COMMENT ON TRIGGER check_registration ON pref.preference_tables IS 'Checks ownership and columns.';
COMMENT ON TRIGGER replace_registration ON pref.preference_tables IS 'Makes a new entry replace the old one.';

CREATE FUNCTION pref.register(tbl regclass, session text[] DEFAULT NULL, model text DEFAULT NULL, voters text DEFAULT NULL)
    RETURNS void LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
BEGIN ATOMIC
    INSERT INTO pref.preference_tables VALUES (tbl, session, model, voters);
END;
COMMENT ON FUNCTION pref.register IS
    'Says which columns of a table are its session columns, its model and its count of voters.';

CREATE FUNCTION pref._forget_dropped() RETURNS event_trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    dropped record;
BEGIN
    FOR dropped IN
        SELECT objid, objsubid, address_names[3] AS name FROM pg_event_trigger_dropped_objects()
        WHERE classid = 'pg_class'::regclass AND objid IN (SELECT tbl FROM pref.preference_tables)
    LOOP
        DELETE FROM pref.preference_tables WHERE tbl = dropped.objid AND (dropped.objsubid = 0 OR model = dropped.name);
        UPDATE pref.preference_tables SET session = array_remove(session, dropped.name), voters = nullif(voters, dropped.name)
        WHERE tbl = dropped.objid;
    END LOOP;
END
$$;
COMMENT ON FUNCTION pref._forget_dropped IS 'Internal: takes dropped tables and columns out of pref.preference_tables.';

-- The event does not give the old name, but it is the one registered name that the table has lost.
CREATE FUNCTION pref._follow_renamed() RETURNS event_trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    renamed record;
BEGIN
    FOR renamed IN
        WITH RECURSIVE affected (relation, name) AS (
            SELECT objid, attname::text FROM pg_event_trigger_ddl_commands()
            JOIN pg_attribute ON (attrelid, attnum) = (objid, objsubid) WHERE classid = 'pg_class'::regclass
            UNION
            SELECT inhrelid, name FROM affected JOIN pg_inherits ON inhparent = relation
        )
        SELECT tbl, lost, name FROM affected JOIN pref.preference_tables ON tbl = relation, unnest(session || model || voters) AS lost
        WHERE lost NOT IN (SELECT attname::text FROM pg_attribute WHERE attrelid = tbl)
    LOOP
        UPDATE pref.preference_tables SET
            session = array_replace(session, renamed.lost, renamed.name),
            model = CASE model WHEN renamed.lost THEN renamed.name ELSE model END,
            voters = CASE voters WHEN renamed.lost THEN renamed.name ELSE voters END
        WHERE tbl = renamed.tbl;
    END LOOP;
END
$$;
COMMENT ON FUNCTION pref._follow_renamed IS 'Internal: carries a renamed column into pref.preference_tables.';
REVOKE ALL ON FUNCTION pref._forget_dropped, pref._follow_renamed FROM PUBLIC;

CREATE EVENT TRIGGER pgpref_forget_dropped ON sql_drop EXECUTE FUNCTION pref._forget_dropped();
CREATE EVENT TRIGGER pgpref_follow_renamed ON ddl_command_end
    WHEN TAG IN ('ALTER TABLE', 'ALTER VIEW', 'ALTER MATERIALIZED VIEW', 'ALTER FOREIGN TABLE')
    EXECUTE FUNCTION pref._follow_renamed();
COMMENT ON EVENT TRIGGER pgpref_forget_dropped IS 'Keeps pref.preference_tables in step with DROP.';
COMMENT ON EVENT TRIGGER pgpref_follow_renamed IS 'Keeps pref.preference_tables in step with RENAME COLUMN.';
