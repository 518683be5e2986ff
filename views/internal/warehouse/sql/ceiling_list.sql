SELECT offsets FROM datasponge.ceilings
WHERE name = $1 AND version = $2 AND expires > now() AND NOT pg_try_advisory_xact_lock_shared(holder)
