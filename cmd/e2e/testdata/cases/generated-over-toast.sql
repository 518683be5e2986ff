-- engine: postgres
-- mode: log
-- fault: A generated column is computed from a large value that the log left out, as if that were NULL.
-- setup
CREATE TABLE essays (
  id integer PRIMARY KEY, title text, body text,
  digest text GENERATED ALWAYS AS (md5(title || body)) STORED,
  words tsvector GENERATED ALWAYS AS (to_tsvector('english', title)) STORED,
  fixed numeric(4, 1) GENERATED ALWAYS AS (1.26) STORED);
INSERT INTO essays SELECT n, 'running dogs', n || (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 600) AS g) FROM generate_series(1, 3) AS n;
-- view
SELECT id, title, md5(body), digest, words, fixed FROM src.essays;
-- change
UPDATE essays SET title = 'sleeping cats' WHERE id = 1;
UPDATE essays SET id = 20 WHERE id = 2;
UPDATE essays SET body = '' WHERE id = 3;
INSERT INTO essays VALUES (4, NULL, 'short');
-- change
ALTER TABLE essays ALTER COLUMN digest DROP EXPRESSION;
UPDATE essays SET digest = 'by hand' WHERE id = 1;
