SELECT loaded, failure <> '', progress,
       (SELECT coalesce(jsonb_agg(ARRAY[input, partition, next_offset]), '[]')
        FROM datasponge.staged WHERE name = $1 AND version = $2),
       loaded OR EXISTS (SELECT FROM datasponge.loading WHERE name = $1 AND version = $2)
FROM datasponge.versions
WHERE name = $1 AND version = $2 AND generation = $3 AND fingerprint = $4
FOR NO KEY UPDATE
