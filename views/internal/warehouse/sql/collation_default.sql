-- The columns differ between Postgres versions, so they are read through JSON.
SELECT CASE fields ->> 'datlocprovider'
           WHEN 'i' THEN 'icu:' || coalesce(fields ->> 'datlocale', fields ->> 'daticulocale')
           WHEN 'b' THEN 'builtin:' || (fields ->> 'datlocale')
           ELSE 'libc:' || datcollate
       END
FROM pg_database, to_jsonb(pg_database) AS fields
WHERE datname = current_database()
