SELECT has_schema_privilege($1::name, 'views', 'USAGE') AND bool_and(has_table_privilege($1::name, view, 'SELECT'))
FROM unnest($2::text[]) AS view
