-- A sum's scale and its special values follow the rows that are there now, not those that once were.
-- setup
CREATE TABLE readings (id integer PRIMARY KEY, site numeric, amount numeric, big bigint);
INSERT INTO readings VALUES (1, 1.0, 5, 9223372036854775807), (2, 1.0, 0.5, 9223372036854775807);
-- view delta
SELECT site, sum(amount), avg(amount), sum(big) AS big_sum, avg(big) AS big_mean FROM src.readings GROUP BY site;
-- view delta
SELECT sum(amount) / 3 AS third FROM src.readings HAVING count(*) > 1;
-- change
INSERT INTO readings VALUES (3, 1.0, 0.00001, NULL);
-- change
UPDATE readings SET amount = 'Infinity' WHERE id = 3;
-- change
INSERT INTO readings VALUES (4, 1.0, '-Infinity', 1), (5, 1.0, 'Infinity', 1);
-- change
DELETE FROM readings WHERE id IN (3, 5);
-- change
UPDATE readings SET amount = 'NaN' WHERE id = 4;
-- change
DELETE FROM readings WHERE id IN (2, 4);
-- change
UPDATE readings SET site = 1.000;
-- change
DELETE FROM readings;
