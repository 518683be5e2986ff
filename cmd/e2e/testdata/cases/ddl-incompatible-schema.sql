-- engine: postgres
-- mode: log, diff
-- fault: An ordinary migration yields an Avro schema that the registry rejects, and the view goes stale without an error.
-- setup
CREATE TABLE parcels (id integer PRIMARY KEY, legacy_code text NOT NULL, depot integer NOT NULL, grams integer NOT NULL, carrier text NOT NULL DEFAULT 'post');
INSERT INTO parcels VALUES (1, 'x1', 10, 250, 'post'), (2, 'x2', 20, 900, 'bike'), (3, 'x3', 30, 75, 'van');
-- view
SELECT id, grams, carrier FROM src.parcels;
-- change
BEGIN;
UPDATE parcels SET grams = 260 WHERE id = 1;
ALTER TABLE parcels DROP COLUMN legacy_code;
ALTER TABLE parcels ADD COLUMN insured boolean NOT NULL DEFAULT false;
INSERT INTO parcels (id, depot, grams, carrier, insured) VALUES (4, 40, 1200, 'rail', true);
COMMIT;
ALTER TABLE parcels ALTER COLUMN depot TYPE text USING 'd-' || depot;
ALTER TABLE parcels ALTER COLUMN carrier DROP NOT NULL;
UPDATE parcels SET carrier = NULL, depot = 'harbour' WHERE id = 2;
DELETE FROM parcels WHERE id = 3;
