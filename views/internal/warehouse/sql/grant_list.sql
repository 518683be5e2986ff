-- The statements that give the views $1, once made anew with the columns $2, the grants that they have now.
SELECT format('GRANT %s %s ON %s TO %s%s', privilege_type, '(' || quote_ident(attname) || ')', oid::regclass,
              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
              CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
FROM unnest($1::text[]) AS view JOIN pg_class ON oid = to_regclass(view),
     LATERAL (SELECT NULL::name, relacl
              UNION ALL
              SELECT attname, attacl FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = ANY ($2::name[])) AS parts (attname, acl),
     aclexplode(acl)
WHERE grantee <> relowner
