-- Generations follow the clock, so that none comes round again after a drop or the loss of the warehouse.
WITH unstaged AS (
    DELETE FROM datasponge.staged WHERE name = $1 AND version = $2
), marked AS (
    INSERT INTO datasponge.loading VALUES ($1, $2) ON CONFLICT DO NOTHING
)
INSERT INTO datasponge.versions AS v (name, version, spec, generation, fingerprint, label, loaded, progress, failure, tables, result, files)
VALUES ($1, $2, $3, extract(epoch FROM clock_timestamp()) * 1000000, $4, $5, false, $6, '', $7, $8, datasponge.files($7::text[] || $8::text))
ON CONFLICT (name, version) DO UPDATE
SET spec = excluded.spec, generation = greatest(excluded.generation, v.generation + 1),
    fingerprint = excluded.fingerprint, label = excluded.label, loaded = false,
    progress = excluded.progress, position = NULL, failure = '', tables = excluded.tables,
    result = excluded.result, files = excluded.files
RETURNING generation
