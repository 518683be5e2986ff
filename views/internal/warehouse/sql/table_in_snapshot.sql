-- Names are resolved as they are now, while pg_class is read in the transaction's snapshot.
SELECT count(*) = cardinality($1::text[]) FROM pg_class WHERE oid = ANY ($1::text[]::regclass[])
