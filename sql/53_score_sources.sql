CREATE FUNCTION pref._note_id(id text) RETURNS boolean
    LANGUAGE plpython3u VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE AS $python$ score_sources.note_id $python$;
COMMENT ON FUNCTION pref._note_id IS 'Internal: notes the row whose score is being built, where an error cannot undo it.';

CREATE FUNCTION pref._equal_ids(ids text[], groups integer[], type oid, collation_of_ids regcollation) RETURNS text[]
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    equal text[];
BEGIN
    EXECUTE format(
        'SELECT ARRAY[min(id COLLATE "C"), max(id COLLATE "C")] FROM unnest($1, $2) AS given (id, grp) '
        'GROUP BY grp, (id COLLATE %s)::%s HAVING min(id COLLATE "C") <> max(id COLLATE "C") LIMIT 1',
        collation_of_ids, format_type(type, -1)
    ) INTO equal USING ids, groups;
    RETURN equal;
EXCEPTION WHEN undefined_function OR cannot_coerce OR feature_not_supported OR syntax_error THEN
    RETURN NULL;  -- The type has no equality or cannot be read back, so its text is all there is to compare.
END
$$;
COMMENT ON FUNCTION pref._equal_ids IS 'Internal: two different texts that stand for one id in one group.';
