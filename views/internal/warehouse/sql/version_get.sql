-- $4 is the result and its view, which a query that has only ever failed does not have.
SELECT generation, fingerprint, label, loaded,
       (SELECT coalesce(jsonb_agg(ARRAY[input, partition, next_offset]), '[]')
        FROM datasponge.staged WHERE name = $1 AND version = $2),
       progress, position, failure
FROM datasponge.versions
WHERE name = $1 AND version = $2 AND spec ->> 'id' = $3
  AND (loaded OR EXISTS (SELECT FROM datasponge.loading WHERE name = $1 AND version = $2))
  AND NOT EXISTS (
      SELECT FROM unnest(tables || CASE WHEN loaded AND failure = '' THEN $4::text[] END) AS needed
      WHERE to_regclass(needed) IS NULL)
