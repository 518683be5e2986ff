SELECT t.table_schema, t.table_name, t.table_type = 'SYSTEM VERSIONED', COALESCE(t.engine, ''),
       COALESCE(t.table_rows, 0), COALESCE(CAST(t.create_time AS CHAR), '')
FROM information_schema.tables t
WHERE t.table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND {scope}
