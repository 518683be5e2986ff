-- engine: postgres
-- mode: log
-- fault: Changes that were logged before and after a migration are read with the same columns.
-- setup
CREATE TABLE pets (id integer PRIMARY KEY, name text, kind text, grams integer);
CREATE TABLE visits (pet integer, vet text);
ALTER TABLE visits REPLICA IDENTITY FULL;
INSERT INTO pets VALUES (1, 'rex', 'dog', 9000), (2, 'tom', 'cat', 4000);
INSERT INTO visits VALUES (1, 'ada'), (1, 'ada'), (2, 'lin');
-- view
SELECT * FROM src.pets LEFT JOIN src.visits ON pet = id;
-- change
UPDATE pets SET grams = 9100 WHERE id = 1;
ALTER TABLE pets RENAME COLUMN name TO spare;
ALTER TABLE pets RENAME COLUMN kind TO name;
ALTER TABLE pets RENAME COLUMN spare TO kind;
INSERT INTO pets VALUES (3, 'kit', 'fox', 5000);
ALTER TABLE pets ALTER COLUMN grams TYPE integer USING grams / 1000;
UPDATE pets SET grams = grams + 1 WHERE id = 2;
-- change
ALTER TABLE visits ADD COLUMN paid boolean DEFAULT true;
-- change
DELETE FROM visits WHERE ctid = (SELECT min(ctid) FROM visits);
UPDATE visits SET vet = 'bob' WHERE pet = 2;
