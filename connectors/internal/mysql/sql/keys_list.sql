-- The last column says whether the index is in the order of this part's whole value.
SELECT table_schema, table_name, index_name, COALESCE(column_name, ''), sub_part IS NULL AND collation <=> 'A'
FROM information_schema.statistics
WHERE non_unique = 0 AND {scope}
ORDER BY seq_in_index
