-- Those of the types $1, relations $2 and collations $4 that are neither plain built-in ones nor in the schemas $3.
-- Our enums, composites and collations are allowed, but not the row types of our tables, which name other views' columns.
-- The reg* types look names up in the catalog; regconfig and regdictionary only name a language.
WITH allowed AS (
    SELECT oid FROM pg_namespace WHERE nspname = ANY ($3::name[])
)
SELECT 'type ' || format_type(used.oid, NULL)
FROM pg_type AS used
JOIN pg_type AS element ON element.oid = CASE WHEN used.typcategory = 'A' THEN used.typelem ELSE used.oid END
WHERE used.oid = ANY ($1::oid[]) AND element.typnamespace NOT IN (TABLE allowed)
  AND NOT (element.typnamespace = 'datasponge'::regnamespace AND NOT EXISTS (SELECT FROM pg_class WHERE oid = element.typrelid AND relkind <> 'c'))
  AND (element.oid >= 16384 OR element.typnamespace <> 'pg_catalog'::regnamespace OR element.typtype = 'c'
       OR element.typname ~ '^(reg(?!config|dictionary)|aclitem)')
UNION ALL
SELECT 'table ' || oid::regclass::text
FROM pg_class
WHERE oid = ANY ($2::oid[]) AND relnamespace NOT IN (TABLE allowed)
UNION ALL
SELECT 'collation ' || oid::regcollation::text
FROM pg_collation
WHERE oid = ANY ($4::oid[]) AND collnamespace NOT IN (TABLE allowed) AND collnamespace <> 'datasponge'::regnamespace
  AND (collnamespace <> 'pg_catalog'::regnamespace OR NOT collisdeterministic)
