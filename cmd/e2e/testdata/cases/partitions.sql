-- engine: postgres
-- mode: log, diff
-- fault: Rows that come or go with a partition are not logged, and those of a partition with another column order are mixed up.
-- setup
CREATE TABLE trips (id integer, year integer, origin text, goal text, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
CREATE TABLE trips_1 PARTITION OF trips FOR VALUES IN (1);
CREATE TABLE trips_2 (goal text, gone integer, origin text, year integer NOT NULL, id integer NOT NULL);
ALTER TABLE trips_2 DROP COLUMN gone;
ALTER TABLE trips ATTACH PARTITION trips_2 FOR VALUES IN (2);
INSERT INTO trips VALUES (1, 1, 'a', 'b'), (2, 1, 'c', 'd'), (3, 2, 'e', 'f');
-- view
SELECT * FROM src.trips;
-- change
INSERT INTO trips_2 VALUES ('to', 'from', 2, 4);
UPDATE trips SET year = 2 WHERE id = 1;
UPDATE trips SET id = 30, goal = 'g' WHERE id = 3;
-- change
CREATE TABLE trips_3 (LIKE trips INCLUDING ALL);
INSERT INTO trips_3 VALUES (5, 3, 'h', 'i'), (6, 3, 'j', 'k');
ALTER TABLE trips ATTACH PARTITION trips_3 FOR VALUES IN (3);
-- change
DELETE FROM trips WHERE id IN (4, 5);
-- change
TRUNCATE trips_2;
-- change
ALTER TABLE trips DETACH PARTITION trips_1;
-- change
INSERT INTO trips_1 VALUES (7, 1, 'not', 'ours');
INSERT INTO trips VALUES (8, 2, 'l', 'm');
-- change
TRUNCATE trips;
