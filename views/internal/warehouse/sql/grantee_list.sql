-- The roles that were granted SELECT on the view $1, or on some of its columns.
SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(grantee)::text END
FROM pg_class, LATERAL (SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = pg_class.oid) AS parts (acl), aclexplode(acl)
WHERE pg_class.oid = to_regclass($1) AND privilege_type = 'SELECT' AND grantee <> relowner
ORDER BY 1
