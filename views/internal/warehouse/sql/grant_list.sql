-- The statements that give the views $1, once made anew, the grants that they have now.
SELECT format('GRANT %s ON %s TO %s%s', privilege_type, oid::regclass,
              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
              CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
FROM unnest($1::text[]) AS view JOIN pg_class ON oid = to_regclass(view), aclexplode(relacl)
WHERE grantee <> relowner
