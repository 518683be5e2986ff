-- engine: postgres
-- mode: log, diff
-- fault: An explicit NULL turns into the column's default.
-- setup
CREATE TABLE settings (id integer PRIMARY KEY, colour text DEFAULT 'red', size integer DEFAULT 7, shown boolean DEFAULT true);
INSERT INTO settings VALUES (1, NULL, NULL, NULL), (2, DEFAULT, DEFAULT, DEFAULT);
-- view
SELECT * FROM src.settings;
-- change
INSERT INTO settings VALUES (3, NULL, NULL, NULL), (4, '', 0, false);
UPDATE settings SET colour = NULL, size = NULL, shown = NULL WHERE id = 2;
-- change
ALTER TABLE settings ADD COLUMN depth integer DEFAULT 3;
UPDATE settings SET depth = NULL WHERE id = 1;
-- change
UPDATE settings SET size = 1;
