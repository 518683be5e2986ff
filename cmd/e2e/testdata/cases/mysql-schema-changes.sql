-- engine: mysql
-- mode: log, diff
-- fault: After an ALTER or a RENAME, the rows that were not written again keep their old shape or their old values.
-- setup
CREATE TABLE parts (id INT PRIMARY KEY, code VARCHAR(9) NOT NULL, grams DECIMAL(6, 2));
INSERT INTO parts VALUES (1, 'a', 1.26), (2, 'b', 2.5);
-- view
SELECT * FROM src.parts;
-- change
ALTER TABLE parts ADD COLUMN stock INT NOT NULL DEFAULT 5;
UPDATE parts SET stock = 6 WHERE id = 2;
-- expect
-- 1|a|1.26|5
-- 2|b|2.50|6
-- change
ALTER TABLE parts MODIFY grams DECIMAL(6, 1), RENAME COLUMN stock TO held;
ALTER TABLE parts DROP PRIMARY KEY, ADD PRIMARY KEY (code), DROP COLUMN id;
INSERT INTO parts VALUES ('c', 3, 7);
-- expect
-- a|1.3|5
-- b|2.5|6
-- c|3.0|7
-- change
CREATE TABLE parts_new LIKE parts;
INSERT INTO parts_new VALUES ('z', 9, 9);
RENAME TABLE parts TO parts_old, parts_new TO parts;
-- expect
-- z|9.0|9
-- change
DROP TABLE parts;
-- held: was dropped
-- change
RENAME TABLE parts_old TO parts;
-- expect
-- a|1.3|5
-- b|2.5|6
-- c|3.0|7
