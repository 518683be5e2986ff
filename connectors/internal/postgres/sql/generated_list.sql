-- Lists the generated columns of the table $1, each with its expression and the columns that this reads.
-- Before Postgres 15 the dependencies are the column's own, and since then its expression's.
SELECT a.attname, format('(%s)::%s', pg_get_expr(e.adbin, e.adrelid), format_type(a.atttypid, a.atttypmod)),
       (SELECT coalesce(json_object_agg(i.attname, format_type(i.atttypid, i.atttypmod)
                   || CASE WHEN i.attcollation <> 0 THEN ' COLLATE ' || i.attcollation::regcollation ELSE '' END), '{}')
        FROM pg_depend d
        JOIN pg_attribute i ON i.attrelid = d.refobjid AND i.attnum = d.refobjsubid AND i.attgenerated = ''
        WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = a.attrelid
          AND (d.classid, d.objid, d.objsubid) IN (('pg_attrdef'::regclass, e.oid, 0), ('pg_class'::regclass, a.attrelid, a.attnum)))
FROM pg_attribute a
JOIN pg_attrdef e ON e.adrelid = a.attrelid AND e.adnum = a.attnum
WHERE a.attrelid = $1 AND a.attgenerated <> '' AND NOT a.attisdropped
  -- The log does not say which partition a row is in. Without the column, a change has its table reconciled.
  AND NOT EXISTS (SELECT FROM pg_partition_tree(a.attrelid) AS part
                  JOIN pg_attribute own ON own.attrelid = part.relid AND own.attname = a.attname
                  JOIN pg_attrdef d ON d.adrelid = own.attrelid AND d.adnum = own.attnum
                  WHERE pg_get_expr(d.adbin, d.adrelid) <> pg_get_expr(e.adbin, e.adrelid))
ORDER BY a.attnum
