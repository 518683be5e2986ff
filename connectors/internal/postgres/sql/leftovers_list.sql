-- Lists our role's other sessions named $1. The start tells a session from a later one with its pid.
SELECT pid || ' ' || backend_start
FROM pg_stat_activity
WHERE application_name = $1 AND usename = session_user AND datname = current_database() AND pid <> pg_backend_pid()
