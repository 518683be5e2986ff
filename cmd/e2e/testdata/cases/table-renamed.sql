-- engine: postgres
-- mode: log, diff
-- fault: A view goes stale in silence once its table is renamed, or misses what was written under the other name.
-- setup
CREATE TABLE desks (id integer PRIMARY KEY, floor integer);
INSERT INTO desks VALUES (1, 1), (2, 2);
-- view
SELECT * FROM src.desks;
-- change
ALTER TABLE desks RENAME TO tables;
UPDATE tables SET floor = 9 WHERE id = 1;
-- held: was dropped
-- change
DELETE FROM tables WHERE id = 2;
ALTER TABLE tables RENAME TO desks;
-- change
INSERT INTO desks VALUES (3, 3);
