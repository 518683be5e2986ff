-- The clock is what now() gave this batch, so that its result can be checked later.
-- A table that we did not make anew keeps its noted file, in case it was emptied during this batch.
UPDATE datasponge.versions
SET loaded = true, progress = $3::jsonb || jsonb_build_object('clock', now()), position = $4, failure = $5, tables = $6,
    files = (SELECT jsonb_object_agg(key, coalesce(files -> key, value)) FROM jsonb_each(datasponge.files($6::text[] || result)))
WHERE name = $1 AND version = $2
