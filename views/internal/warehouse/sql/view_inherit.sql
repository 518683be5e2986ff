-- The statements that give the new view $2 the grants and comments of the view $1, for the columns that both have.
-- They first take back what default privileges gave it.
WITH parts AS (
    SELECT NULL::name AS attname, relacl AS acl, obj_description(oid, 'pg_class') AS remark
    FROM pg_class WHERE oid = $1::text::regclass
    UNION ALL
    SELECT attname, old.attacl, col_description(old.attrelid, old.attnum)
    FROM pg_attribute AS old JOIN pg_attribute AS new USING (attname)
    WHERE old.attrelid = $1::text::regclass AND new.attrelid = $2::text::regclass
)
SELECT statement FROM (
    SELECT 1, format('REVOKE ALL ON %s FROM %s', $2, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM pg_class, aclexplode(relacl)
    WHERE oid = $2::text::regclass AND grantee <> relowner
    UNION
    SELECT 2, format('GRANT %s %s ON %s TO %s%s', privilege_type, '(' || quote_ident(attname) || ')', $2,
                     CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                     CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM parts, aclexplode(acl)
    UNION
    SELECT 3, format('COMMENT ON %s IS %L', coalesce('COLUMN ' || $2 || '.' || quote_ident(attname), 'VIEW ' || $2), remark)
    FROM parts WHERE remark IS NOT NULL
) AS statements (step, statement)
ORDER BY step
