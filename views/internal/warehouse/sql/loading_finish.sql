WITH unmarked AS (
    DELETE FROM datasponge.loading WHERE name = $1 AND version = $2
)
SELECT coalesce(jsonb_agg(ARRAY[input, partition, next_offset]), '[]')
FROM datasponge.staged WHERE name = $1 AND version = $2
