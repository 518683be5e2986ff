-- The functions $1, and those behind the operators $2. Oids from 16384 on are not Postgres's own.
SELECT proname::text, format('%s(%s)', proname, oidvectortypes(proargtypes)),
       oid < 16384 AND pronamespace = 'pg_catalog'::regnamespace,
       provolatile::text, prokind = 'a', proretset
FROM pg_proc
WHERE oid = ANY ($1::oid[] || ARRAY(SELECT oprcode::oid FROM pg_operator WHERE oid = ANY ($2::oid[])))
ORDER BY 2
