-- The statements that make the role $1, and us a member who has its rights. From Postgres 16 on, making a role gives neither.
SELECT statement FROM (VALUES
    (1, format('CREATE ROLE %I NOLOGIN NOINHERIT', $1::text), to_regrole($1) IS NULL),
    (2, format('GRANT %I TO CURRENT_USER', $1) || CASE WHEN current_setting('server_version_num')::integer >= 160000 THEN ' WITH INHERIT TRUE, SET TRUE' ELSE '' END,
        NOT coalesce(pg_has_role(to_regrole($1), 'USAGE'), current_setting('is_superuser')::boolean))
) AS steps (step, statement, needed)
WHERE needed
ORDER BY step
