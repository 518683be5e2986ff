-- Gives a mark that changes when the publication $1 is altered or made anew, and its tables.
-- Row filters and column lists came with Postgres 15, so they are read through JSON.
SELECT p.oid || '.' || p.xmin
           || CASE WHEN EXISTS (SELECT FROM pg_publication_rel r
                                WHERE prpubid = p.oid AND jsonb_strip_nulls(to_jsonb(r)) ?| '{prqual,prattrs}')
                   THEN '.filtered' ELSE '' END,
       (SELECT coalesce(json_object_agg(prrelid, json_build_object('name', prrelid::regclass::text, 'entry', r.oid::text)), '{}')
        FROM pg_publication_rel r
        WHERE prpubid = p.oid)
FROM pg_publication p
WHERE p.pubname = $1
