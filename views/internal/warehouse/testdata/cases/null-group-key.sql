-- Guards against: Groups with a NULL key are dropped or duplicated, emptied groups linger, and min and max ignore the removal of an extreme.
-- setup
CREATE TABLE sales (id integer PRIMARY KEY, region text, channel text, cents integer NOT NULL);
INSERT INTO sales VALUES (1, NULL, 'web', 10), (2, NULL, 'web', 90), (3, NULL, 'web', 50), (4, 'north', NULL, 20), (5, 'north', 'shop', 30), (6, NULL, NULL, 40), (7, '', 'web', 60), (8, 'south', 'web', 70);
-- view keyed
SELECT region, channel, region IS NULL AS region_missing, count(*) AS sale_count, sum(cents) AS total, min(cents) AS smallest, max(cents) AS largest
FROM src.sales GROUP BY region, channel;
-- view delta
SELECT region, channel, region IS NULL AS region_missing, count(*), sum(cents) FROM src.sales GROUP BY region, channel;
-- change
DELETE FROM sales WHERE id = 2;
UPDATE sales SET cents = 55 WHERE id = 1;
UPDATE sales SET channel = NULL WHERE id = 5;
UPDATE sales SET region = 'south', channel = 'web' WHERE id = 6;
INSERT INTO sales VALUES (9, NULL, NULL, 1), (10, NULL, NULL, 2);
