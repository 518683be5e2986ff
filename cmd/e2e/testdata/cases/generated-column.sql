-- engine: postgres
-- mode: log, diff
-- fault: A stored generated column is absent from the log, so it turns NULL or goes stale once the row changes.
-- setup
CREATE TABLE crates (id integer PRIMARY KEY, bottles integer NOT NULL, total_ml integer GENERATED ALWAYS AS (bottles * bottle_ml) STORED, bottle_ml integer, label text NOT NULL);
INSERT INTO crates (id, bottles, bottle_ml, label) VALUES (1, 6, 750, 'red'), (2, 12, 330, 'cider'), (3, 4, 1000, 'juice'), (4, 2, 500, 'oil');
-- view
SELECT id, label, bottles, total_ml FROM src.crates;
-- change
UPDATE crates SET bottles = 9 WHERE id = 1;
UPDATE crates SET label = 'dry cider' WHERE id = 2;
UPDATE crates SET bottle_ml = NULL WHERE id = 3;
INSERT INTO crates (id, bottles, bottle_ml, label) VALUES (5, 24, 200, 'tonic');
