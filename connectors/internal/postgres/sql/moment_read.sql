-- Any role may read pg_locks, where each open transaction holds a lock on its own id.
-- When it began is hidden from plain roles, so it is known by that id alone.
SELECT now(),
       extract(epoch FROM (now() AT TIME ZONE reset_val) - (now() AT TIME ZONE 'UTC'))::float8,
       (SELECT coalesce(jsonb_object_agg(id, prepared), '{}')
        FROM (SELECT l.virtualxid, false
              FROM pg_locks l
              JOIN pg_stat_activity a USING (pid)
              WHERE l.locktype = 'virtualxid' AND l.granted AND a.datname = current_database()
                AND a.usesysid IS NOT NULL AND coalesce(a.application_name, '') !~ '^datasponge($| capture )'
              UNION ALL
              SELECT 'prepared ' || transaction, true
              FROM pg_prepared_xacts
              WHERE database = current_database()) AS open (id, prepared))
FROM pg_settings
WHERE name = 'TimeZone'
