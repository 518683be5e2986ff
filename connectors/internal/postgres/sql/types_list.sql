-- Describes the types in $1, and all that they are made of.
WITH RECURSIVE used (oid) AS (
    SELECT unnest($1::oid[])
    UNION
    SELECT part
    FROM used
    JOIN pg_type t USING (oid),
    LATERAL (SELECT t.typbasetype
             UNION ALL SELECT t.typelem
             UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
             UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0) AS parts (part)
)
SELECT t.oid, t.typname, t.typtype::text, t.typbasetype, format_type(t.typbasetype, t.typtypmod),
       coalesce((SELECT e.oid FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid), 0),
       ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
       (SELECT json_agg(json_build_object(
                   'name', attname, 'number', attnum, 'type', atttypid::bigint,
                   'spelling', format_type(atttypid, atttypmod), 'collation', attcollation::bigint) ORDER BY attnum)
        FROM pg_attribute
        WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped),
       coalesce((SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)), 0),
       coalesce((SELECT md5(string_agg(xmin::text, ',' ORDER BY oid)) FROM pg_enum WHERE enumtypid = t.oid), '')
FROM used
JOIN pg_type t USING (oid)
