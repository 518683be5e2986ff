-- The statements that give the role $1 the tables whose names start with $2. It must own the copies and the state,
-- since ANALYZE works out an index's expressions as the owner. A new owner for the result would have to wait for readers.
SELECT statement
FROM pg_class,
     LATERAL (SELECT CASE WHEN relname = $2 || 'result' THEN ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']
                          WHEN starts_with(relname, $2 || 'inbox') THEN ARRAY['SELECT', 'DELETE'] END) AS granted (rights),
     LATERAL (SELECT format('ALTER TABLE %s OWNER TO %I', oid::regclass, $1::text) WHERE rights IS NULL AND relowner <> $1::regrole
              UNION ALL
              SELECT format('GRANT %s ON %s TO %I', privilege, oid::regclass, $1) FROM unnest(rights) AS privilege
              WHERE NOT has_table_privilege($1::regrole, oid, privilege)) AS statements (statement)
WHERE relnamespace = 'datasponge'::regnamespace AND relkind IN ('r', 'v') AND starts_with(relname, $2)
ORDER BY oid
