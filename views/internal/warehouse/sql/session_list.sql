-- The sessions whose tag begins with $1. A COPY over a slow link waits for its client nearly all the time, but its count grows.
SELECT a.application_name,
       coalesce(a.wait_event_type = 'Client', false),
       pg_catalog.concat_ws(' ', a.state_change, c.bytes_processed),
       coalesce(pg_catalog.now() - a.backend_start, '0'),
       coalesce(pg_catalog.now() - a.state_change, '0'),
       pg_catalog.now()
FROM pg_catalog.pg_stat_activity AS a LEFT JOIN pg_catalog.pg_stat_progress_copy AS c USING (pid)
WHERE a.datname = pg_catalog.current_database() AND a.leader_pid IS NULL AND pg_catalog.starts_with(a.application_name, $1)
