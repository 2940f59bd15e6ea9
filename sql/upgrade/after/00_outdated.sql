-- An outdated function that a user's view, index or column calls is handed to the user, as a call of its successor.
-- The rest are dropped. If one of those is still in use, PostgreSQL stops the update and names what uses it.
DO $$
DECLARE
    used record;
    unused text;
BEGIN
    FOR used IN
        SELECT p.oid::regprocedure AS signature, format(
            'CREATE OR REPLACE FUNCTION pref_outdated.%1$I(%2$s) RETURNS %3$s %4$s %5$s PARALLEL %6$s ' || CASE
                WHEN EXISTS (SELECT FROM pg_type WHERE oid = ANY (proargtypes) AND typtype = 'p')  -- polymorphic
                THEN 'LANGUAGE sql AS $body$ SELECT %7$s pref.%1$I(%8$s) $body$' ELSE 'BEGIN ATOMIC SELECT %7$s pref.%1$I(%8$s); END'
            END,
            proname, pg_get_function_arguments(p.oid), pg_get_function_result(p.oid),
            CASE provolatile WHEN 'i' THEN 'IMMUTABLE' WHEN 's' THEN 'STABLE' END, CASE WHEN proisstrict THEN 'STRICT' END,
            CASE proparallel WHEN 's' THEN 'SAFE' ELSE 'UNSAFE' END,
            (
                SELECT string_agg(quote_ident(name), ', ') || ' FROM'
                FROM unnest(proargnames, proargmodes) AS arguments (name, mode) WHERE mode IN ('o', 't')
            ),
            (
                SELECT string_agg(CASE WHEN n = pronargs AND provariadic <> 0 THEN 'VARIADIC $' ELSE '$' END || n, ', ')
                FROM generate_series(1, pronargs) AS n
            )
        ) AS definition
        FROM pg_proc AS p WHERE pronamespace = 'pref_outdated'::regnamespace AND prokind = 'f' AND EXISTS (
            SELECT FROM pg_proc WHERE (pronamespace, proname) = ('pref'::regnamespace, p.proname)
        ) AND EXISTS (
            SELECT FROM pg_depend AS d, pg_identify_object(classid, objid, 0) AS caller
            WHERE (refclassid, refobjid) = ('pg_proc'::regclass, p.oid) AND caller.schema IS DISTINCT FROM 'pref_outdated'
        )
    LOOP
        BEGIN
            EXECUTE used.definition;
            EXECUTE format('ALTER EXTENSION pgpref DROP FUNCTION %s', used.signature);
            RAISE WARNING '% stays for the objects that call it', used.signature
                USING HINT = 'Create them again with the function in the schema pref, and then drop it.';
        EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
            -- Its successor takes other arguments.
        END;
    END LOOP;
    SELECT string_agg(p.oid::regprocedure::text, ', ') INTO unused
    FROM pg_proc AS p JOIN pg_depend ON (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e')
    WHERE pronamespace = 'pref_outdated'::regnamespace;
    EXECUTE coalesce('DROP ROUTINE ' || unused, '');
    ALTER EXTENSION pgpref DROP SCHEMA pref_outdated;
    IF EXISTS (SELECT FROM pg_proc WHERE pronamespace = 'pref_outdated'::regnamespace) THEN
        GRANT USAGE ON SCHEMA pref_outdated TO PUBLIC;
    ELSE
        DROP SCHEMA pref_outdated;
    END IF;
END
$$;
