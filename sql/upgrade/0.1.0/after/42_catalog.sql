-- An entry may have outlived its temporary table, or the type of a column. 0.1.0 could not use those either.
DO $$
DECLARE
    entry record;
    statement text;
BEGIN
    FOR entry IN
        SELECT r.* FROM pref._registrations_of_0_1_0 AS r JOIN pg_catalog.pg_class AS c ON c.oid = r.tbl
        WHERE c.relpersistence <> 't' OR c.relnamespace = pg_catalog.pg_my_temp_schema()
    LOOP
        BEGIN
            PERFORM pref.register(entry.tbl, entry.session, entry.model, entry.voters);
        EXCEPTION WHEN invalid_parameter_value OR undefined_column OR undefined_table THEN
            RAISE WARNING 'register % again: %', entry.tbl, SQLERRM;
            FOR statement IN
                SELECT pref._marking_statements(entry.tbl, array_agg(name), array_agg('unknown weights'::text))
                FROM pref._columns WHERE tbl = entry.tbl AND is_model
            LOOP
                EXECUTE statement;
            END LOOP;
        END;
    END LOOP;
END
$$;

-- Users' views of the table are pointed at the view that takes its place. PostgreSQL lets a script replace only
-- its own objects, so each joins the extension for a moment.
DO $$
DECLARE
    reader record;
BEGIN
    FOR reader IN
        SELECT DISTINCT c.oid::pg_catalog.regclass AS name, c.reloptions
        FROM pg_catalog.pg_depend AS d JOIN pg_catalog.pg_rewrite AS r ON r.oid = d.objid
        JOIN pg_catalog.pg_class AS c ON c.oid = r.ev_class
        WHERE d.classid = 'pg_catalog.pg_rewrite'::pg_catalog.regclass AND c.relkind = 'v'
          AND d.refobjid = 'pref._registrations_of_0_1_0'::pg_catalog.regclass
    LOOP
        EXECUTE pg_catalog.format(
            'ALTER EXTENSION pgpref ADD VIEW %1$s; CREATE OR REPLACE VIEW %1$s %2$s AS %3$s ALTER EXTENSION pgpref DROP VIEW %1$s',
            reader.name, 'WITH (' || pg_catalog.array_to_string(reader.reloptions, ', ') || ')',
            pg_catalog.replace(pg_catalog.pg_get_viewdef(reader.name), '_registrations_of_0_1_0', 'preference_tables')
        );
    END LOOP;
END
$$;
ALTER EXTENSION pgpref DROP TABLE pref._registrations_of_0_1_0;
DROP TABLE pref._registrations_of_0_1_0;
