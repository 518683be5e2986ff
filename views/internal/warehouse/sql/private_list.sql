SELECT array_agg(oid::regclass::text) FILTER (WHERE relkind = 'v'),
       array_agg(oid::regclass::text) FILTER (WHERE relkind = 'r')
FROM pg_class
WHERE relnamespace = to_regnamespace('datasponge') AND starts_with(relname, $1) AND relname <> $1 || 'result'
