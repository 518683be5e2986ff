-- Our roles that serve nothing in this database, and whether each may go. One that came here with a dump still serves
-- the database that it is named after, for as long as that exists.
WITH here AS (
    SELECT oid FROM pg_database WHERE datname = current_database()
)
SELECT rolname::text, home.oid IS NULL OR home.oid = here.oid
FROM here, pg_roles AS role
CROSS JOIN regexp_match(rolname, '^datasponge_(\d+)_(\d+)_') AS parts
LEFT JOIN pg_database AS home ON home.oid::text = parts[1]
WHERE parts IS NOT NULL AND NOT rolcanlogin AND pg_has_role(role.oid, 'USAGE')
  AND (EXISTS (SELECT FROM pg_shdepend WHERE dbid = here.oid AND refobjid = role.oid)
       OR parts[2] = (SELECT oid::text FROM pg_roles WHERE rolname = current_user) AND (home.oid IS NULL OR home.oid = here.oid))
  AND role.oid NOT IN (SELECT relowner FROM pg_class)
  AND role.oid NOT IN (SELECT proowner FROM pg_proc
                       WHERE pronamespace = 'datasponge'::regnamespace
                         AND (proname = 'guest_gate' OR 'datasponge.' || regexp_replace(proname, 'gate$', 'result') IN (SELECT result FROM datasponge.versions)))
