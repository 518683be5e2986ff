SELECT relname::text, ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = pg_class.oid AND attnum > 0 ORDER BY attnum)
FROM pg_class
WHERE relnamespace = to_regnamespace('views') AND relkind = 'v'
ORDER BY 1
