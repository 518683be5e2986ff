SELECT table_schema, table_name, column_name, data_type, column_type, is_nullable = 'YES', COALESCE(extra, ''),
       COALESCE(character_maximum_length, 0), COALESCE(numeric_precision, 0), COALESCE(numeric_scale, datetime_precision, 0),
       COALESCE(character_set_name, ''), COALESCE(collation_name, '')
FROM information_schema.columns
WHERE {scope}
ORDER BY ordinal_position
