-- Gives the replica identity of each table in $1, or else of its partitions. It locks none of them.
WITH RECURSIVE family (root, member) AS (
    SELECT oid, oid FROM unnest($1::oid[]) AS oid
    UNION
    SELECT root, inhrelid FROM family JOIN pg_inherits ON inhparent = member
)
SELECT root, m.oid::regclass::text, m.oid <> root AND NOT m.relispartition, m.relkind = 'r' AND m.relpersistence = 'p',
       m.relreplident = 'f', identity.columns, coalesce(identity.generated, false)
FROM family
JOIN pg_class m ON m.oid = member AND m.relkind <> 'p',
LATERAL (SELECT array_agg(a.attname::text), bool_or(a.attgenerated <> '')
         FROM pg_attribute a
         WHERE a.attrelid = m.oid AND a.attnum > 0 AND NOT a.attisdropped
           AND (m.relreplident = 'f' OR EXISTS (
               SELECT FROM pg_index i
               WHERE i.indrelid = m.oid AND i.indisvalid AND i.indimmediate
                 AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
                 AND CASE m.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END))
        ) AS identity (columns, generated)
ORDER BY 1, 2
