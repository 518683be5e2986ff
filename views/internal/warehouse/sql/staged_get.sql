SELECT (SELECT coalesce(jsonb_agg(ARRAY[input, partition, next_offset]), '[]')
        FROM datasponge.staged WHERE name = $1 AND version = $2)
FROM datasponge.versions
WHERE name = $1 AND version = $2 AND generation = $3
