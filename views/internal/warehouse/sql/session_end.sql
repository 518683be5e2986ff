-- Ends our own user's sessions with the tags $1, unless the time $2 has passed.
SELECT pg_catalog.pg_terminate_backend(pid)
FROM pg_catalog.pg_stat_activity
WHERE datname = pg_catalog.current_database() AND usename = session_user AND leader_pid IS NULL
  AND application_name = ANY ($1) AND pg_catalog.clock_timestamp() < $2
