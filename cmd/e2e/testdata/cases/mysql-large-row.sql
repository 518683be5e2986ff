-- engine: mysql
-- mode: log, diff
-- fault: A row larger than a Kafka message or a MySQL packet is skipped, or blocks every change behind it.
-- setup
CREATE TABLE uploads (id INT PRIMARY KEY, front LONGTEXT, back LONGBLOB);
-- view
SELECT id, length(front) AS front, length(back) AS back FROM src.uploads;
-- change
INSERT INTO uploads VALUES (1, repeat('x', 9000000), repeat('y', 9000000)), (2, 'a', 'b');
-- expect
-- 1|9000000|9000000
-- 2|1|1
