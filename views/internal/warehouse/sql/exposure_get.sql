-- $1 is the versioned view, $2 its table, $3 the promoted view and $4 the view's bare name.
-- A view is ours if it reads what ours would.
WITH reads AS (
    SELECT ev_class AS view, refobjid AS relation
    FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
    WHERE ev_class IN (to_regclass($1), to_regclass($3)) AND refclassid = 'pg_class'::regclass AND refobjid <> ev_class
)
SELECT EXISTS (SELECT FROM reads WHERE view = to_regclass($1) AND relation = to_regclass($2)),
       to_regclass($3) IS NOT NULL,
       coalesce((SELECT min(relname::text) FROM reads JOIN pg_class ON oid = relation
                 WHERE view = to_regclass($3) AND relnamespace = to_regnamespace('views')
                   AND substring(relname FROM '^(.*)_v[0-9]+$') = $4), '')
