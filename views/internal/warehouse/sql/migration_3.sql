-- A dump that is restored over a running warehouse adds its rows to ours, and a result has no key to
-- refuse them. It adds one here too. pg_dump goes by name, so this table comes after all others.
CREATE TABLE datasponge."~witness" AS SELECT true AS present;

-- Each table's oid and file, and the count of witnesses. TRUNCATE gives a table another file, and a
-- restored dump another oid.
CREATE FUNCTION datasponge.files(tables text[]) RETURNS jsonb STABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT coalesce(jsonb_object_agg(relation::oid, pg_relation_filenode(relation)), '{}')
        FROM unnest(tables) AS name, to_regclass(name) AS relation
        WHERE relation IS NOT NULL
    ) || jsonb_build_object('witnesses', (SELECT count(*) FROM datasponge."~witness"));
END
$$;

-- What datasponge.files gave for tables and result, as we left them.
ALTER TABLE datasponge.versions ADD result text, ADD files jsonb;
UPDATE datasponge.versions SET result = substring(tables[1] FROM '^.*_v[0-9]+_[0-9a-f]{10}_') || 'result';
UPDATE datasponge.versions SET files = datasponge.files(tables || result);
