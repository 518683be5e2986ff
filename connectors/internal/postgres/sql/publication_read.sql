-- Gives a mark that changes when the publication $1 is altered or made anew, and its tables.
SELECT p.oid || '.' || p.xmin,
       (SELECT coalesce(json_object_agg(prrelid, json_build_object('name', prrelid::regclass::text, 'entry', r.oid::text)), '{}')
        FROM pg_publication_rel r
        WHERE prpubid = p.oid)
FROM pg_publication p
WHERE p.pubname = $1
