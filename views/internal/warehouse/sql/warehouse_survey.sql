-- The text changes when a view's tables are dropped, emptied or restored, and when Postgres restarts, as it does from a backup.
-- It also does when a role's gate comes or goes, and when our right to make roles does.
SELECT concat_ws(' ', pg_postmaster_start_time(), 'datasponge.versions'::regclass::oid,
    (SELECT count(*) FROM pg_class WHERE relnamespace = 'views'::regnamespace),
    (SELECT sum(proowner::bigint) FROM pg_proc WHERE pronamespace = 'datasponge'::regnamespace),
    (SELECT ROW(rolsuper, rolcreaterole, rolinherit) FROM pg_roles WHERE rolname = current_user),
    (SELECT count(*) FROM datasponge.staged), count(*),
    string_agg(generation::text, ' ' ORDER BY generation) FILTER (WHERE files IS DISTINCT FROM datasponge.files(tables || result)))
FROM datasponge.versions
