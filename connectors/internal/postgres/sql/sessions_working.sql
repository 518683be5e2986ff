-- Lists those of the backends $1 that are not waiting for their client, or for log to send to it.
SELECT pid::bigint
FROM pg_stat_activity
WHERE pid = ANY ($1::bigint[]) AND usename = session_user AND coalesce(wait_event_type, '') NOT IN ('Client', 'Activity')
