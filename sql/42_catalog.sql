-- A registration is a set of marks on columns. A table keeps each as a CHECK constraint that is always true, named
-- as in pgpref_voters, which follows its column through renames and every kind of dump. A view has no constraints,
-- so it keeps them at the end of the columns' comments, as in [pgpref: voters]. The marks are:
--   model                                    the chosen model
--   listed sessions, session N               on the model, that the session columns are listed; the Nth of them
--   voters, weight                           the columns of counts and of weights
--   unweighted, no weight                    on the model, that there are no counts; that there are no weights
--   has voters, has weight                   on the model, to show if that column is dropped or its comment replaced
-- Tables that 0.2.0 copied, and its dumps, may also have:
--   inherited voters, inherited unweighted   the marks of the original
--   unknown weights                          on the model of a copy that left the counts behind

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

CREATE VIEW pref._columns AS
    SELECT
        attrelid::regclass AS tbl, attnum, attname::text COLLATE "default" AS name,
        base = 'pref.model_text'::regtype AS is_model, base = 'pref.ballot_text'::regtype AS is_ballot,
        base = ANY ('{int2,int4,int8,numeric,float4,float8}'::regtype[]) AS is_number
    FROM pg_attribute, pref._base_type(atttypid) AS base WHERE attnum > 0 AND NOT attisdropped;
COMMENT ON VIEW pref._columns IS 'Internal: every column, and whether it can be a model, a ballot or a weight.';

-- Only what users create has an OID of 16384 or more.
CREATE VIEW pref._marks AS
    SELECT attrelid::regclass AS tbl, attname::text COLLATE "default" AS name, mark COLLATE "default", constraint_name
    FROM (
        SELECT conrelid, conkey[1], replace(rtrim(substr(conname, 8), '_'), '_', ' '), conname
        FROM pg_constraint WHERE conname LIKE 'pgpref\_%' AND contype = 'c' AND conislocal
        UNION ALL
        SELECT objoid, objsubid, mark, NULL
        FROM pg_description, string_to_table(substring(description FROM '[[]pgpref: ([a-z0-9, ]*)]'), ', ') AS mark
        WHERE classoid = 'pg_class'::regclass AND objoid >= 16384 AND objsubid > 0 AND description LIKE '%[pgpref: %'
    ) AS marks (relation, place, mark, constraint_name)
    JOIN pg_attribute ON (attrelid, attnum) = (relation, place)
    WHERE mark ~ '^(model|listed sessions|session [0-9]+|(inherited )?(voters|unweighted)|(no )?weight|has (voters|weight)|unknown weights)$';
COMMENT ON VIEW pref._marks IS 'Internal: the marks of columns, from constraints and from comments.';

CREATE VIEW pref.preference_tables AS
    SELECT
        tbl,
        CASE WHEN bool_or(mark = 'listed sessions' OR mark LIKE 'session %') THEN
            coalesce(array_agg(name ORDER BY length(mark), mark) FILTER (WHERE mark LIKE 'session %'), '{}')
        END AS session,
        min(name) FILTER (WHERE mark = 'model') AS model,
        min(CASE mark WHEN 'voters' THEN name WHEN 'unweighted' THEN '' END) AS voters,
        min(CASE mark WHEN 'weight' THEN name WHEN 'no weight' THEN '' END) AS weight
    FROM (SELECT DISTINCT tbl, name, mark FROM pref._marks) AS marks
    WHERE mark !~ '^(inherited|has|unknown) ' GROUP BY tbl;
COMMENT ON VIEW pref.preference_tables IS 'What pref.register has recorded. NULL means the default.';
GRANT SELECT ON TABLE pref._columns, pref._marks, pref.preference_tables TO PUBLIC;
GRANT INSERT ON TABLE pref.preference_tables TO PUBLIC;

CREATE FUNCTION pref._descendants(relation regclass) RETURNS SETOF regclass
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5
BEGIN ATOMIC
    WITH RECURSIVE family (member) AS (
        SELECT relation::oid
        UNION
        SELECT unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = member)) FROM family
    )
    SELECT member::regclass FROM family;
END;
COMMENT ON FUNCTION pref._descendants IS 'Internal: a table, with its partitions and children at any depth.';

-- Marks that are in place cost no statement, and so no lock.
CREATE FUNCTION pref._marking_statements(relation regclass, names text[], marks text[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off
    SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    is_view boolean := (SELECT relkind IN ('v', 'm') FROM pg_class WHERE oid = relation);
    family oid[] := ARRAY(SELECT pref._descendants(relation));
    model text := coalesce(
        names[array_position(marks, 'model')], (SELECT min(name) FROM pref._columns WHERE tbl = relation AND is_model)
    );
    changes text[] := '{}';
    missing record;
    free text;
BEGIN
    SELECT names || array_agg(model), marks || array_agg('has ' || mark) INTO names, marks
    FROM unnest(marks) AS mark WHERE mark IN ('voters', 'weight') AND model IS NOT NULL;
    RETURN QUERY
        SELECT format('COMMENT ON COLUMN %s.%I IS %L', relation, attname, wanted)
        FROM pg_attribute, col_description(relation, attnum) AS note, nullif(concat_ws(
            ' ', nullif(regexp_replace(note, ' ?[[]pgpref: [a-z0-9, ]*]', '', 'g'), ''),
            (SELECT '[pgpref: ' || string_agg(mark, ', ') || ']' FROM unnest(names, marks) AS w (name, mark) WHERE name = attname AND is_view)
        ), '') AS wanted
        WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND wanted IS DISTINCT FROM note;
    IF is_view THEN
        RETURN;
    END IF;
    changes := ARRAY(
        SELECT format('DROP CONSTRAINT %I', constraint_name) FROM pref._marks
        WHERE tbl = relation AND constraint_name IS NOT NULL AND (name, mark) NOT IN (SELECT * FROM unnest(names, marks))
    );
    FOR missing IN
        SELECT * FROM unnest(names, marks) AS wanted (name, mark)
        EXCEPT SELECT name, mark FROM pref._marks WHERE tbl = relation AND constraint_name IS NOT NULL
    LOOP
        -- PostgreSQL would merge it with a parent's or a child's constraint of the same name.
        free := 'pgpref_' || replace(missing.mark, ' ', '_');
        WHILE EXISTS (
            SELECT FROM pg_constraint WHERE conname = free::name AND conrelid = ANY (family)
              AND CASE WHEN conrelid = relation THEN coninhcount > 0 ELSE conislocal END
        ) LOOP
            free := free || '_';
        END LOOP;
        changes := changes || format('ADD CONSTRAINT %I CHECK (true OR %I IS NULL)', free, missing.name);
    END LOOP;
    IF changes <> '{}' THEN
        RETURN QUERY SELECT format('ALTER TABLE %s %s', relation, array_to_string(changes, ', '));
    END IF;
END
$$;
COMMENT ON FUNCTION pref._marking_statements IS 'Internal: the statements that leave a relation with just these marks.';

CREATE FUNCTION pref._check_registration(relation regclass, session text[], model text, voters text, weight text)
    RETURNS void LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
    SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    facts pg_class := (SELECT c FROM pg_class AS c WHERE c.oid = relation);
    names text[] := ARRAY(SELECT name FROM pref._columns WHERE tbl = relation ORDER BY attnum);
    models text[] := ARRAY(SELECT name FROM pref._columns WHERE tbl = relation AND is_model ORDER BY attnum);
    unknown text;
BEGIN
    IF facts.oid IS NULL OR facts.relkind NOT IN ('r', 'p', 'v', 'm', 'f') THEN
        RAISE undefined_table USING MESSAGE = format('%s is not a table or a view', coalesce(relation::text, 'NULL'));
    ELSIF NOT pg_has_role(facts.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('only the owner of %s may register it', relation);
    ELSIF array_ndims(session) > 1 OR num_nulls(VARIADIC session) > 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'session must be a flat list of column names';
    END IF;
    unknown := (
        SELECT name FROM unnest(array_remove(session || model || nullif(voters, '') || nullif(weight, ''), NULL)) AS name
        WHERE name <> ALL (names) LIMIT 1
    );
    IF unknown IS NOT NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('%s has no column "%s"', relation, unknown),
            HINT = format('Its columns are %s.', array_to_string(names, ', '));
    ELSIF cardinality(models) = 0 OR model <> ALL (models) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has no pref.model column%s', relation, ' "' || model || '"');
    ELSIF model IS NULL AND cardinality(models) > 1 AND num_nonnulls(session, voters, weight) > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has several pref.model columns', relation),
            HINT = format('Choose one, as in model => %L.', models[1]);
    ELSIF EXISTS (SELECT FROM pref._columns WHERE tbl = relation AND name IN (voters, weight) AND NOT is_number) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'voters and weight must name columns of numbers';
    ELSIF nullif(voters, '') = weight THEN
        RAISE invalid_parameter_value USING MESSAGE = 'voters and weight must name different columns';
    ELSIF session && models OR cardinality(session) > (SELECT count(DISTINCT c) FROM unnest(session) AS c) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'session must name each column once, and no model';
    END IF;
END
$$;
COMMENT ON FUNCTION pref._check_registration IS 'Internal: lets only a table''s owner register it, with its own columns.';

CREATE FUNCTION pref._registering_statements(relation regclass, session text[], model text, voters text, weight text)
    RETURNS SETOF text LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    chosen text := coalesce(model, (SELECT min(name) FROM pref._columns WHERE tbl = relation AND is_model));
BEGIN
    PERFORM pref._check_registration(relation, session, model, voters, weight);
    RETURN QUERY
        SELECT pref._marking_statements(relation, coalesce(array_agg(name), '{}'), coalesce(array_agg(mark), '{}')) FROM (
            VALUES
                (model, 'model'),
                (nullif(voters, ''), 'voters'),
                (nullif(weight, ''), 'weight'),
                (chosen, CASE WHEN voters = '' THEN 'unweighted' END),
                (chosen, CASE WHEN weight = '' THEN 'no weight' END),
                (chosen, CASE WHEN session IS NOT NULL THEN 'listed sessions' END)
            UNION ALL
            SELECT name, 'session ' || place FROM unnest(session) WITH ORDINALITY AS listed (name, place)
            UNION ALL
            SELECT name, mark FROM pref._marks WHERE tbl = relation AND voters IS NULL AND mark ~ '^(inherited|unknown)'
        ) AS marks (name, mark) WHERE name IS NOT NULL AND mark IS NOT NULL;
END
$$;
COMMENT ON FUNCTION pref._registering_statements IS 'Internal: the statements that record a registration.';

-- The statements run under the caller's search_path, which is what the database's event triggers expect.
CREATE FUNCTION pref.register(
    tbl regclass, session text[] DEFAULT NULL, model text DEFAULT NULL, voters text DEFAULT NULL, weight text DEFAULT NULL
) RETURNS void LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE AS $$
DECLARE
    statement pg_catalog.text;
BEGIN
    -- Concurrent calls for one table take turns.
    PERFORM pg_catalog.pg_advisory_xact_lock('pref.preference_tables'::pg_catalog.regclass::integer, tbl::integer);
    FOR statement IN SELECT * FROM pref._registering_statements(tbl, session, model, voters, weight) LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION pref.register IS
    'Says which columns of a table are its session columns, its model, its voters and its weight. An empty name means none.';

CREATE FUNCTION pref._record_registration() RETURNS trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
BEGIN
    PERFORM pref.register(NEW.tbl, NEW.session, NEW.model, NEW.voters, NEW.weight);
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION pref._record_registration IS 'Internal: registers the table that a new entry names.';

-- The dumps of 0.1.0 register their tables by copying rows into the view.
CREATE TRIGGER record_registration INSTEAD OF INSERT ON pref.preference_tables
    FOR EACH ROW EXECUTE FUNCTION pref._record_registration();
COMMENT ON TRIGGER record_registration ON pref.preference_tables IS 'Turns a new entry into marks on columns.';

CREATE FUNCTION pref._relation_facts(relation oid) RETURNS json
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off
    SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN json_build_object(
        'name', c.relname, 'sql_name', c.oid::regclass::text, 'kind', c.relkind, 'owner', c.relowner::bigint,
        'columns', ARRAY(SELECT to_json(a) FROM pref._columns AS a WHERE tbl = c.oid ORDER BY attnum),
        'registered', (SELECT json_build_array(session, model, voters, weight) FROM pref.preference_tables WHERE tbl = c.oid),
        'marks', ARRAY(SELECT json_build_array(name, mark) FROM pref._marks WHERE tbl = c.oid),
        'parents', ARRAY(SELECT inhparent::bigint FROM pg_inherits WHERE inhrelid = c.oid),
        'children', ARRAY(SELECT inhrelid::bigint FROM pg_inherits WHERE inhparent = c.oid),
        'definition', (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN')
    ) FROM pg_class AS c WHERE c.oid = relation AND c.relkind IN ('r', 'p', 'v', 'm', 'f');
END
$$;
COMMENT ON FUNCTION pref._relation_facts IS 'Internal: what it takes to trace a relation''s rows and weights.';

CREATE FUNCTION pref._registered_weights(reader oid, role text) RETURNS TABLE (relation oid, name text)
    LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off
    SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
        SELECT c.oid, m.name FROM pref._marks AS m JOIN pg_class AS c ON c.oid = tbl
        WHERE mark IN (role, 'inherited ' || role) AND NOT pg_is_other_temp_schema(relnamespace)
          AND has_any_column_privilege(reader, c.oid, 'SELECT')
        ORDER BY c.oid;
END
$$;
COMMENT ON FUNCTION pref._registered_weights IS 'Internal: the registered counts, or weights, that a role could have copied.';

-- This runs for every query, so it reads little: catalog rows get a new xmin or ctid when they change.
CREATE FUNCTION pref._lineage_version(relations oid[]) RETURNS SETOF text
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE
BEGIN ATOMIC
    SELECT string_agg(concat(
        ARRAY(SELECT (d.xmin, d.ctid) FROM pg_description AS d WHERE d.objoid = relation),
        ARRAY(SELECT (k.xmin, k.ctid) FROM pg_constraint AS k WHERE k.conrelid = relation),
        ARRAY(SELECT i.inhparent FROM pg_inherits AS i WHERE i.inhrelid = relation),
        ARRAY(SELECT (a.xmin, a.ctid) FROM pg_attribute AS a WHERE a.attrelid = relation AND a.attnum > 0),
        ARRAY(SELECT (r.xmin, r.ctid) FROM pg_rewrite AS r WHERE r.ev_class = relation),
        ARRAY(SELECT i.inhrelid FROM pg_inherits AS i WHERE i.inhparent = relation)
    ), ';') || ARRAY(
        -- Any registered table may be the original of one of these. Views are left out: their marks have no index.
        SELECT (k.oid, (SELECT a.attname FROM pg_attribute AS a WHERE (a.attrelid, a.attnum) = (k.conrelid, k.conkey[1])))
        FROM pg_constraint AS k
        WHERE k.conname LIKE 'pgpref\_%' AND k.conislocal AND k.conname ~ '^pgpref_(inherited_)?(voters|weight)'
    )::text FROM unnest(relations) AS relation;
END;
COMMENT ON FUNCTION pref._lineage_version IS 'Internal: a text that changes with the marks, columns, definitions and relatives of these relations.';
