-- Says what the role lacks to read each table in $1, a JSON array of schema, name and columns.
SELECT format('%I', n.nspname), format('%I.%I', n.nspname, c.relname), format('%I', current_user),
       has_schema_privilege(n.oid, 'USAGE'),
       NOT EXISTS (SELECT FROM unnest(wanted.columns) AS col WHERE NOT has_column_privilege(c.oid, col, 'SELECT')),
       row_security_active(c.oid)
FROM json_to_recordset($1) AS wanted (schema name, name name, columns text[])
JOIN pg_namespace n ON n.nspname = wanted.schema
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = wanted.name
ORDER BY 2
