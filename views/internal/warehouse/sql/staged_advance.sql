-- Moves each partition from low to high if it is at low, where having no row means 0.
-- Returns whether the generation is current, and how many partitions moved.
WITH asked AS (
    SELECT * FROM unnest($5::integer[], $6::integer[], $7::bigint[], $8::bigint[]) AS asked (input, partition, low, high)
), generation AS (
    SELECT FROM datasponge.versions WHERE name = $1 AND version = $2 AND generation = $3 AND fingerprint = $4
), moved AS (
    INSERT INTO datasponge.staged AS s
    SELECT $1, $2, input, partition, high
    FROM asked
    WHERE EXISTS (SELECT FROM generation)
      AND (low = 0 OR (input, partition) IN (SELECT input, partition FROM datasponge.staged WHERE name = $1 AND version = $2))
    ORDER BY input, partition
    ON CONFLICT (name, version, input, partition) DO UPDATE
    SET next_offset = excluded.next_offset
    WHERE s.next_offset = (SELECT low FROM asked WHERE input = s.input AND partition = s.partition)
    RETURNING 1
)
SELECT EXISTS (SELECT FROM generation), (SELECT count(*) FROM moved)
