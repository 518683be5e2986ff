-- The numbers of the columns of table $2 that view $1 uses. System columns are negative.
SELECT refobjsubid
FROM pg_depend JOIN pg_rewrite ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
WHERE ev_class = $1::text::regclass AND refclassid = 'pg_class'::regclass AND refobjid = $2::text::regclass
