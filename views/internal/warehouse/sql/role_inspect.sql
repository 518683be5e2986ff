-- The role for the subject $1, whose gate is the function $2: its name, whether it is ready, and whether we could make it so.
-- Roles are server-wide, so the name has the database's oid and ours.
WITH us AS (
    SELECT oid, rolsuper OR rolcreaterole AND (rolinherit OR current_setting('server_version_num')::integer >= 160000) AS makes_roles
    FROM pg_roles WHERE rolname = current_user
), wanted AS (
    SELECT format('datasponge_%s_%s_%s', pg_database.oid, us.oid, $1::text)::name AS name FROM pg_database, us WHERE datname = current_database()
), role AS (
    SELECT oid FROM pg_roles WHERE rolname = (TABLE wanted) AND pg_has_role(oid, 'USAGE')
)
SELECT name::text,
       EXISTS (SELECT FROM pg_proc, role
               WHERE pg_proc.oid = to_regproc($2) AND proowner = role.oid AND prosecdef
                 AND has_schema_privilege(role.oid, pronamespace, 'USAGE') AND NOT has_function_privilege('public', pg_proc.oid, 'EXECUTE')),
       (makes_roles OR EXISTS (TABLE role)) AND has_schema_privilege('datasponge', 'CREATE WITH GRANT OPTION')
           AND NOT EXISTS (SELECT FROM pg_tablespace
                           WHERE spcname = current_setting('default_tablespace')::name AND spcname <> 'pg_default' AND NOT has_tablespace_privilege('public', oid, 'CREATE'))
FROM wanted, us
