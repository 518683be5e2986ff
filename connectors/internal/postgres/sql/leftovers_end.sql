-- Tells those of the sessions $1 that are still there to end, and counts them.
SELECT count(pg_terminate_backend(pid))
FROM pg_stat_activity
WHERE pid || ' ' || backend_start = ANY ($1::text[])
