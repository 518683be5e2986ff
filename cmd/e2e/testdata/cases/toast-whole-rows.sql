-- engine: postgres
-- mode: log
-- fault: A large value that an update left alone is lost where the log has whole old rows, or where it is the key.
-- setup
CREATE TABLE keyed (id integer PRIMARY KEY, revision integer, body text);
CREATE TABLE keyless (LIKE keyed);
CREATE TABLE long_keys (id integer, revision integer, body text PRIMARY KEY);
ALTER TABLE keyed REPLICA IDENTITY FULL;
ALTER TABLE keyless REPLICA IDENTITY FULL;
ALTER TABLE long_keys ALTER COLUMN body SET STORAGE EXTERNAL;
INSERT INTO keyed SELECT n, 1, n || (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 600) AS g) FROM generate_series(1, 3) AS n;
INSERT INTO keyless TABLE keyed UNION ALL TABLE keyed;
INSERT INTO long_keys SELECT id, revision, left(body, 2500) FROM keyed;
-- view
SELECT 'keyed' AS kind, id, revision, md5(body) FROM src.keyed
UNION ALL SELECT 'keyless', id, revision, md5(body) FROM src.keyless
UNION ALL SELECT 'long keys', id, revision, md5(body) FROM src.long_keys;
-- change
UPDATE keyed SET revision = 2 WHERE id = 1;
UPDATE keyed SET id = 20 WHERE id = 2;
UPDATE keyed SET body = NULL WHERE id = 3;
UPDATE keyless SET revision = 2 WHERE ctid = (SELECT min(ctid) FROM keyless);
DELETE FROM keyless WHERE id = 3;
UPDATE long_keys SET revision = 2 WHERE id = 1;
DELETE FROM long_keys WHERE id = 2;
