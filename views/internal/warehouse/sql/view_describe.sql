SELECT relowner::regrole::text, coalesce('WITH (' || array_to_string(reloptions, ', ') || ')', '')
FROM pg_class WHERE oid = to_regclass($1)
