-- Lists the tables, or only the one that $1 and $2 name. It locks none of them.
WITH RECURSIVE chosen AS (
    SELECT c.oid, n.nspname, c.relname, c.relkind
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence <> 't'
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
      AND ($1::name = '' OR n.nspname = $1 AND c.relname = $2::name)
), family (root, member, attached_by) AS (
    SELECT oid, oid, '' FROM chosen
    UNION
    SELECT root, inhrelid, attached_by || '@' || pg_inherits.xmin FROM family JOIN pg_inherits ON inhparent = member
), storage AS (
    SELECT root, count(*) AS members,
           -- A rewrite, a TRUNCATE and a partition that comes, goes or comes back all show here.
           md5(string_agg(m.oid || ':' || m.relfilenode || attached_by, ',' ORDER BY m.oid, attached_by)) AS files,
           sum(greatest(m.reltuples, pg_stat_get_live_tuples(m.oid), 0)) FILTER (WHERE m.relkind <> 'p') AS rows
    FROM family
    JOIN pg_class m ON m.oid = member
    GROUP BY root
)
SELECT t.oid, t.nspname, t.relname,
       -- A virtual column's expression can change with no rewrite.
       s.files || coalesce((SELECT md5(string_agg(e.oid::text, ',' ORDER BY e.oid))
                            FROM pg_attrdef e
                            JOIN pg_attribute ON attrelid = e.adrelid AND attnum = e.adnum AND attgenerated <> ''
                            WHERE e.adrelid = t.oid), '')
       -- Rows may have shared a key that was dropped and made again. A REINDEX keeps the constraint.
               || coalesce((SELECT '#' || min(oid::bigint) FROM pg_constraint
                            WHERE conrelid = t.oid AND conindid = key.indexrelid AND contype IN ('p', 'u')), ''),
       coalesce(s.rows, 0)::bigint,
       (SELECT coalesce(json_agg(json_build_object(
                   'name', attname, 'number', attnum, 'type', atttypid::bigint,
                   'spelling', format_type(atttypid, atttypmod), 'collation', attcollation::bigint) ORDER BY attnum), '[]')
        FROM pg_attribute
        WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped),
       key.columns, coalesce(NOT key.indimmediate, false),
       (SELECT coalesce(min(d.refobjsubid), 0)
        FROM pg_depend d
        JOIN pg_sequence q ON q.seqrelid = d.objid AND q.seqincrement > 0
        WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = t.oid AND d.classid = 'pg_class'::regclass)
FROM chosen t
JOIN storage s ON s.root = t.oid
-- No index is unique across a table and those that inherit from it.
LEFT JOIN LATERAL (
    SELECT (i.indkey::int2[])[0:i.indnkeyatts - 1] AS columns, i.indimmediate, i.indexrelid
    FROM pg_index i
    WHERE i.indrelid = t.oid AND (t.relkind = 'p' OR s.members = 1)
      AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
      AND NOT EXISTS (SELECT FROM pg_attribute
                      WHERE attrelid = t.oid AND attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1]) AND NOT attnotnull)
    ORDER BY i.indisprimary DESC, i.indisreplident DESC, i.indexrelid
    LIMIT 1
) AS key ON true
ORDER BY 2, 3
