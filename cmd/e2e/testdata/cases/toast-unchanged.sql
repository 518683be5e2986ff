-- engine: postgres
-- mode: log, diff
-- fault: An update that leaves a large out-of-line value alone replaces it downstream with NULL or a placeholder.
-- setup
CREATE TABLE manuals (id integer PRIMARY KEY, revision integer NOT NULL, body text, extra jsonb);
INSERT INTO manuals
SELECT n, 1, b.s, jsonb_build_object('blob', b.s)
FROM generate_series(1, 4) AS n,
     LATERAL (SELECT string_agg(md5(n || ':' || g), '' ORDER BY g) AS s FROM generate_series(1, 600) AS g) AS b;
-- view
SELECT id, revision, length(body) AS body_length, md5(body) AS body_md5, md5(extra ->> 'blob') AS extra_md5 FROM src.manuals;
-- change
UPDATE manuals SET revision = 2 WHERE id = 1;
UPDATE manuals SET body = NULL WHERE id = 2;
UPDATE manuals SET id = 30 WHERE id = 3;
BEGIN;
INSERT INTO manuals SELECT 5, 1, reverse(body), extra FROM manuals WHERE id = 4;
UPDATE manuals SET revision = 7 WHERE id = 5;
COMMIT;
