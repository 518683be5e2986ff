-- The clock is what now() gave this batch, so that its result can be checked later.
UPDATE datasponge.versions
SET loaded = true, progress = $3::jsonb || jsonb_build_object('clock', now()), position = $4, failure = $5, tables = $6
WHERE name = $1 AND version = $2
