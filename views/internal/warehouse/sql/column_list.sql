-- No rows if the relation does not exist.
SELECT attname::text, format_type(atttypid, atttypmod),
       CASE WHEN attcollation IN (0, typcollation) THEN '' ELSE attcollation::regcollation::text END
FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
ORDER BY attnum
