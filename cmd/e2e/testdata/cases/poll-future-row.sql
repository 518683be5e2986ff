-- engine: postgres
-- mode: poll
-- flags: --reconcile 0 --overlap 1ms
-- fault: One row dated in the future drags the cursor along, and hides every write until then.
-- setup
CREATE TABLE zoned (id integer PRIMARY KEY, n integer, updated_at timestamptz DEFAULT now());
CREATE TABLE plain (id integer PRIMARY KEY, n integer, updated_at timestamp DEFAULT now());
INSERT INTO zoned VALUES (1, 1, DEFAULT), (2, 2, now() + interval '1 year'), (3, 3, 'infinity');
INSERT INTO plain TABLE zoned;
-- view
SELECT 'zoned' AS kind, id, n FROM src.zoned UNION ALL SELECT 'plain', id, n FROM src.plain;
-- change
INSERT INTO zoned VALUES (4, 4);
INSERT INTO plain VALUES (4, 4);
-- change
UPDATE zoned SET n = 10, updated_at = DEFAULT WHERE id IN (1, 2);
UPDATE plain SET n = 10, updated_at = DEFAULT WHERE id IN (1, 2);
