-- engine: postgres
-- mode: log, poll, diff
-- flags: --reconcile 0
-- fault: A new table that takes an old one's name, with the same columns and older stamps, is taken for the old one.
-- setup
CREATE TABLE prices (id integer PRIMARY KEY, cents integer, updated_at timestamptz DEFAULT now());
INSERT INTO prices VALUES (1, 100), (2, 200);
-- view
SELECT id, cents FROM src.prices;
-- change
CREATE TABLE prices_new (LIKE prices INCLUDING ALL);
INSERT INTO prices_new VALUES (2, 250, '2001-01-01'), (3, 300, '2001-01-01');
-- change
ALTER TABLE prices RENAME TO prices_old;
ALTER TABLE prices_new RENAME TO prices;
-- change
UPDATE prices_old SET cents = 0;
INSERT INTO prices VALUES (4, 400);
