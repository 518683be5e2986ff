-- The text changes when a view's tables are dropped, emptied or restored, and when Postgres restarts, as it does from a backup.
SELECT concat_ws(' ', pg_postmaster_start_time(), 'datasponge.versions'::regclass::oid,
    (SELECT count(*) FROM pg_class WHERE relnamespace = 'views'::regnamespace),
    (SELECT count(*) FROM datasponge.staged), count(*),
    string_agg(generation::text, ' ' ORDER BY generation) FILTER (WHERE files IS DISTINCT FROM datasponge.files(tables || result)))
FROM datasponge.versions
