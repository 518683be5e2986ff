-- Says whether the backend $1 makes any other wait. If so and $2 is true, it ends that backend.
SELECT CASE WHEN NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND $1 = ANY (pg_blocking_pids(pid))) THEN false
            WHEN $2 THEN pg_terminate_backend($1)
            ELSE true END
