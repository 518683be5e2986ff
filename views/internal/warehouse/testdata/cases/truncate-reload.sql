-- Guards against: TRUNCATE is ignored or stops the stream, and an aggregate over the emptied table loses its single row.
-- setup
CREATE TABLE stock (id integer PRIMARY KEY, units integer NOT NULL);
CREATE TABLE holds (id integer PRIMARY KEY, stock_id integer NOT NULL REFERENCES stock (id), units integer NOT NULL);
INSERT INTO stock VALUES (1, 10), (2, 20), (3, 40);
INSERT INTO holds VALUES (1, 1, 3), (2, 3, 4);
-- view delta
SELECT 'stock'::text AS kind, count(*) AS row_count, sum(units) AS total_units FROM src.stock
UNION ALL
SELECT 'holds'::text, count(*), sum(units) FROM src.holds;
-- view delta
SELECT count(*), sum(units) FROM src.holds;
-- change
BEGIN;
INSERT INTO stock VALUES (4, 80);
TRUNCATE stock CASCADE;
INSERT INTO stock VALUES (2, 500), (5, 1000);
COMMIT;
