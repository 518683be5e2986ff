-- What depends on the view $1 or on its row type. Newer objects come first, since they tend to read older ones.
-- Only a plain view has a name, and the clauses with which to replace it.
WITH dependents AS (
    SELECT DISTINCT classid, objid
    FROM pg_depend, pg_class AS target JOIN pg_type ON pg_type.oid = target.reltype
    WHERE target.oid = to_regclass($1) AND deptype = 'n'
      AND (refclassid, refobjid) IN (('pg_class'::regclass, target.oid), ('pg_type'::regclass, pg_type.oid), ('pg_type'::regclass, typarray))
)
SELECT CASE WHEN rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, ev_class, 0) ELSE pg_describe_object(classid, objid, 0) END,
       coalesce(plain.oid::regclass::text, ''),
       coalesce(plain.relowner::regrole::text, ''),
       coalesce(pg_has_role(plain.relowner, 'USAGE'), false),
       coalesce('WITH (' || array_to_string(plain.reloptions, ', ') || ')', ''),
       -- A list of column aliases, on the view or on a join, goes by position.
       coalesce(ev_action::text ~ (':colnames \([^}]*\)} :eref {[^}]*} :rtekind (2|0 :relid ' || to_regclass($1)::oid || ') '), false)
FROM dependents
LEFT JOIN pg_rewrite ON classid = 'pg_rewrite'::regclass AND pg_rewrite.oid = objid
LEFT JOIN pg_class AS plain ON plain.oid = ev_class AND rulename = '_RETURN' AND plain.relkind = 'v'
WHERE ev_class IS DISTINCT FROM to_regclass($1)
ORDER BY objid DESC
