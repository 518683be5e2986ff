SELECT array_agg(oid::regclass::text) FILTER (WHERE relkind = 'r' AND starts_with(relname, $1 || 'stage')),
       array_agg(oid::regclass::text) FILTER (WHERE relkind = 'v'),
       array_agg(oid::regclass::text) FILTER (WHERE relkind = 'r' AND NOT starts_with(relname, $1 || 'stage'))
FROM pg_class
WHERE relnamespace = to_regnamespace('datasponge') AND starts_with(relname, $1) AND relname <> $1 || 'result'
