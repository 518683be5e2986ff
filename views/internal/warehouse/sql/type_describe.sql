SELECT format_type(oid, modifier), format_type(oid, NULL), typtype = 'e', typnamespace <> 'pg_catalog'::regnamespace
FROM unnest($1::oid[], $2::integer[]) WITH ORDINALITY AS asked (oid, modifier, position)
JOIN pg_type USING (oid)
ORDER BY position
