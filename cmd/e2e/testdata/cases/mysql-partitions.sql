-- engine: mysql
-- mode: log
-- fault: Rows that leave or arrive with a whole partition are in no row event.
-- setup
CREATE TABLE readings (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (10), PARTITION mid VALUES LESS THAN (20), PARTITION high VALUES LESS THAN (30));
CREATE TABLE spare (id INT PRIMARY KEY);
INSERT INTO readings VALUES (1), (11), (21);
INSERT INTO spare VALUES (22), (23);
-- view
SELECT id FROM src.readings;
-- change
ALTER TABLE readings TRUNCATE PARTITION mid;
ALTER TABLE readings DROP PARTITION low;
ALTER TABLE readings EXCHANGE PARTITION high WITH TABLE spare;
INSERT INTO readings VALUES (12);
-- expect
-- 12
-- 22
-- 23
