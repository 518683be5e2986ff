-- engine: mysql
-- mode: log, diff
-- fault: An explicit NULL turns into the column's default, and two columns that share an Avro name are mixed up.
-- setup
CREATE TABLE `odd ``table` (id INT PRIMARY KEY, `a b` INT DEFAULT 7, `a-b` INT DEFAULT 8, `a_b` VARCHAR(9) DEFAULT 'dflt');
INSERT INTO `odd ``table` VALUES (1, NULL, 2, NULL);
-- view
SELECT id, coalesce("a b", -1) AS spaced, coalesce("a-b", -1) AS dashed, coalesce(a_b, 'null') AS plain FROM src."odd `table";
-- change
INSERT INTO `odd ``table` VALUES (2, 1, NULL, NULL);
INSERT INTO `odd ``table` (id) VALUES (3);
-- expect
-- 1|-1|2|null
-- 2|1|-1|null
-- 3|7|8|dflt
