-- Others' open transactions whose snapshot may be older than the table $1, which they would then find empty.
-- The table's row type dates its creation. Autovacuum has no user.
SELECT virtualxid, pid
FROM pg_stat_activity JOIN pg_locks USING (pid), pg_type AS created
WHERE created.typrelid = to_regclass($1) AND age(created.xmin) BETWEEN 0 AND age(backend_xmin)
  AND datname = current_database() AND usesysid IS NOT NULL
  AND NOT (usename = session_user AND starts_with(application_name, 'datasponge:'))
  AND locktype = 'virtualxid' AND virtualxid = virtualtransaction
