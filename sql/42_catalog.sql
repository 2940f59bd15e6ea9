-- A registration is kept as marks at the end of the comments of its columns, as in [pgpref: voters]. A comment
-- is all that every kind of relation can carry, and it follows its column through renames, drops and the dump
-- of a single table. The marks are:
--   model                                    the chosen model
--   listed sessions, session N               on the model, that the session columns are listed; the Nth of them
--   voters, unweighted                       the column of weights; on the model, that there is none
--   inherited voters, inherited unweighted   the same, from a parent or from the table that was copied
--   unknown weights                          on the model of a copy that left the weights behind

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

CREATE VIEW pref._marks AS
    SELECT attrelid::regclass AS tbl, attname::text COLLATE "default" AS name, mark COLLATE "default"
    FROM pg_description JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid),
        string_to_table(substring(description FROM '[[]pgpref: ([a-z0-9, ]*)]'), ', ') AS mark
    WHERE classoid = 'pg_class'::regclass AND objsubid > 0;
COMMENT ON VIEW pref._marks IS 'Internal: the marks in the comments of columns.';

CREATE VIEW pref.preference_tables AS
    SELECT
        tbl,
        CASE WHEN bool_or(mark = 'listed sessions' OR mark LIKE 'session %') THEN
            coalesce(array_agg(name ORDER BY length(mark), mark) FILTER (WHERE mark LIKE 'session %'), '{}')
        END AS session,
        min(name) FILTER (WHERE mark = 'model') AS model,
        min(CASE mark WHEN 'voters' THEN name WHEN 'unweighted' THEN '' END) AS voters
    FROM pref._marks WHERE mark NOT LIKE 'inherited %' AND mark <> 'unknown weights' GROUP BY tbl;
COMMENT ON VIEW pref.preference_tables IS 'What pref.register has recorded. NULL means the default.';
GRANT SELECT ON TABLE pref._columns, pref._marks, pref.preference_tables TO PUBLIC;
GRANT INSERT ON TABLE pref.preference_tables TO PUBLIC;

CREATE FUNCTION pref._weight_marks(relation regclass) RETURNS TABLE (name text, mark text)
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE
BEGIN ATOMIC
    SELECT m.name, replace(m.mark, 'inherited ', '')
    FROM pref._marks AS m, array_position(
        ARRAY['voters', 'unweighted', 'inherited voters', 'inherited unweighted', 'unknown weights'], m.mark
    ) AS place
    WHERE m.tbl = relation AND place > 0 ORDER BY (place + 1) / 2 FETCH FIRST ROW WITH TIES;
END;
COMMENT ON FUNCTION pref._weight_marks IS 'Internal: the marks that decide a table''s weights: its own, before inherited ones.';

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

CREATE FUNCTION pref._change_mark(tbl regclass, name text, mark text, wanted boolean) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    command text := format('COMMENT ON COLUMN %s.%I IS ', tbl, name);
    note text := (SELECT col_description(tbl, attnum) FROM pg_attribute WHERE attrelid = tbl AND attname = name);
    marks text[] := array_remove(string_to_array(substring(note FROM '[[]pgpref: ([a-z0-9, ]*)]'), ', '), mark);
BEGIN
    note := nullif(regexp_replace(note, ' ?[[]pgpref: [a-z0-9, ]*]', '', 'g'), '');
    marks := coalesce(marks, '{}') || CASE WHEN wanted THEN ARRAY[mark] END;
    EXECUTE command || quote_literal(concat_ws(' ', note, format('[pgpref: %s]', array_to_string(marks, ', '))));
    -- Had the brackets gone in one step, pref._keep_marks would have put them back.
    IF marks = '{}' THEN
        EXECUTE command || quote_nullable(note);
    END IF;
END
$$;
COMMENT ON FUNCTION pref._change_mark IS 'Internal: adds or removes a mark, and keeps the rest of the comment.';

-- Children carry their own marks, so that they keep their weights when they are detached or dumped alone.
CREATE FUNCTION pref._inherit_weights(relation regclass, only_new boolean DEFAULT false) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    parent oid;
    missing record;
BEGIN
    FOREACH parent IN ARRAY ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = relation) || relation::oid LOOP
        FOR missing IN
            SELECT inhrelid AS child, w.name, 'inherited ' || w.mark AS mark
            FROM pref._weight_marks(parent) AS w, pg_inherits
            WHERE inhparent = parent AND relation IN (parent, inhrelid) AND (NOT only_new OR age(pg_inherits.xmin) <= 0)
              AND w.mark <> 'unknown weights' AND NOT EXISTS (
                SELECT FROM pref._marks AS m
                WHERE (m.tbl, m.name, m.mark) = (inhrelid, w.name, 'inherited ' || w.mark) OFFSET 0
            )
        LOOP
            PERFORM pref._change_mark(missing.child, missing.name, missing.mark, true);
            PERFORM pref._inherit_weights(missing.child);
        END LOOP;
    END LOOP;
END
$$;
COMMENT ON FUNCTION pref._inherit_weights IS
    'Internal: passes weights from a table''s parents to it, and on to its children; perhaps only by links that this transaction made.';

CREATE FUNCTION pref._check_registration(relation regclass, session text[], model text, voters text) RETURNS void
    LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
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
        SELECT name FROM unnest(array_remove(session || model || nullif(voters, ''), NULL)) AS name
        WHERE name <> ALL (names) LIMIT 1
    );
    IF unknown IS NOT NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('%s has no column "%s"', relation, unknown),
            HINT = format('Its columns are %s.', array_to_string(names, ', '));
    ELSIF cardinality(models) = 0 OR model <> ALL (models) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has no pref.model column%s', relation, ' "' || model || '"');
    ELSIF model IS NULL AND cardinality(models) > 1 AND num_nonnulls(session, voters) > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has several pref.model columns', relation),
            HINT = format('Choose one, as in model => %L.', models[1]);
    ELSIF EXISTS (SELECT FROM pref._columns WHERE tbl = relation AND name = voters AND NOT is_number) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('voters column "%s" must hold numbers', voters);
    ELSIF session && models OR cardinality(session) > (SELECT count(DISTINCT c) FROM unnest(session) AS c) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'session must name each column once, and no model';
    END IF;
END
$$;
COMMENT ON FUNCTION pref._check_registration IS 'Internal: lets only a table''s owner register it, with its own columns.';

CREATE FUNCTION pref.register(tbl regclass, session text[] DEFAULT NULL, model text DEFAULT NULL, voters text DEFAULT NULL)
    RETURNS void LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_variable
DECLARE
    chosen text := coalesce(model, (SELECT min(c.name) FROM pref._columns AS c WHERE c.tbl = tbl AND c.is_model));
BEGIN
    PERFORM pref._check_registration(tbl, session, model, voters);
    -- Concurrent calls for one table take turns.
    PERFORM pg_advisory_xact_lock('pref.preference_tables'::regclass::integer, tbl::integer);
    PERFORM pref._change_mark(member, m.name, m.mark, false)
    FROM pref._descendants(tbl) AS member, LATERAL (SELECT * FROM pref._marks AS m WHERE m.tbl = member OFFSET 0) AS m
    WHERE CASE WHEN m.mark LIKE 'inherited %' THEN member <> tbl ELSE member = tbl AND m.mark <> 'unknown weights' END;
    PERFORM pref._change_mark(tbl, name, mark, true) FROM (
        VALUES
            (model, 'model'),
            (nullif(voters, ''), 'voters'),
            (chosen, CASE WHEN voters = '' THEN 'unweighted' END),
            (chosen, CASE WHEN session IS NOT NULL THEN 'listed sessions' END)
        UNION ALL
        SELECT name, 'session ' || place FROM unnest(session) WITH ORDINALITY AS listed (name, place)
    ) AS marks (name, mark);
    PERFORM pref._inherit_weights(member) FROM pref._descendants(tbl) AS member;
END
$$;
COMMENT ON FUNCTION pref.register IS
    'Says which columns of a table are its session columns, its model and its weights. An empty voters means no weights.';

CREATE FUNCTION pref._record_registration() RETURNS trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pref.register(NEW.tbl, NEW.session, NEW.model, NEW.voters);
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
        'name', c.relname, 'sql_name', c.oid::regclass::text, 'kind', c.relkind,
        'columns', ARRAY(SELECT to_json(a) FROM pref._columns AS a WHERE tbl = c.oid ORDER BY attnum),
        'registered', (SELECT json_build_array(session, model, voters) FROM pref.preference_tables WHERE tbl = c.oid),
        'weight_marks', ARRAY(SELECT json_build_array(name, mark) FROM pref._weight_marks(c.oid)),
        'children', ARRAY(SELECT inhrelid::bigint FROM pg_inherits WHERE inhparent = c.oid),
        'definition', (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN')
    ) FROM pg_class AS c WHERE c.oid = relation AND c.relkind IN ('r', 'p', 'v', 'm', 'f');
END
$$;
COMMENT ON FUNCTION pref._relation_facts IS 'Internal: what it takes to trace a relation''s rows and weights.';

-- This runs for every query, so it reads little: catalog rows get a new xmin or ctid when they change.
CREATE FUNCTION pref._lineage_version(relations oid[]) RETURNS SETOF text
    LANGUAGE sql STABLE CALLED ON NULL INPUT PARALLEL SAFE
BEGIN ATOMIC
    SELECT string_agg(concat(
        ARRAY(SELECT (d.xmin, d.ctid) FROM pg_description AS d WHERE d.objoid = relation),
        ARRAY(SELECT (a.xmin, a.ctid) FROM pg_attribute AS a WHERE a.attrelid = relation AND a.attnum > 0),
        ARRAY(SELECT (r.xmin, r.ctid) FROM pg_rewrite AS r WHERE r.ev_class = relation),
        ARRAY(SELECT i.inhrelid FROM pg_inherits AS i WHERE i.inhparent = relation)
    ), ';') FROM unnest(relations) AS relation;
END;
COMMENT ON FUNCTION pref._lineage_version IS 'Internal: a text that changes with the marks, columns, definitions and children of these relations.';
