-- Names each collation in $1 as provider:locale. The catalog's columns differ
-- between releases, so they are read through JSON.
SELECT c.oid,
       CASE provider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END
           || CASE WHEN c.collisdeterministic THEN '' ELSE '-nondeterministic' END || ':' || locale
FROM pg_collation c, pg_database d,
LATERAL (SELECT CASE c.collprovider WHEN 'd' THEN to_jsonb(d) ELSE to_jsonb(c) END) AS raw (fields),
LATERAL (SELECT coalesce(fields ->> 'datlocprovider', fields ->> 'collprovider'),
                coalesce(fields ->> 'datlocale', fields ->> 'daticulocale', fields ->> 'datcollate',
                         fields ->> 'colllocale', fields ->> 'colliculocale', fields ->> 'collcollate')) AS parts (provider, locale)
WHERE c.oid = ANY ($1::oid[]) AND d.datname = current_database()
