-- engine: mysql
-- mode: log, diff
-- fault: Zero dates crash the reader or turn into 1970-01-01, where they should become NULL in snapshot and binlog alike.
-- setup
SET SESSION sql_mode = '';
CREATE TABLE shipments (id INT PRIMARY KEY, due_on DATE NOT NULL, sent_at DATETIME NOT NULL);
INSERT INTO shipments VALUES (1, '0000-00-00', '0000-00-00 00:00:00'), (2, '2024-05-06', '2024-05-01 08:30:00'), (3, '0000-00-00', '0000-00-00 00:00:00');
-- view
SELECT id, coalesce(to_char(due_on, 'YYYY-MM-DD'), 'none') AS due_text, coalesce(to_char(sent_at, 'YYYY-MM-DD HH24:MI:SS'), 'none') AS sent_text FROM src.shipments;
-- change
SET SESSION sql_mode = '';
UPDATE shipments SET sent_at = '0000-00-00 00:00:00' WHERE id = 2;
UPDATE shipments SET due_on = '2024-07-08' WHERE id = 3;
INSERT INTO shipments VALUES (4, '1970-01-01', '1970-01-01 00:00:00'), (5, '2024-00-00', '2024-03-00 10:00:00'), (6, '1000-01-01', '9999-12-31 23:59:59');
-- expect
-- 1|none|none
-- 2|2024-05-06|none
-- 3|2024-07-08|none
-- 4|1970-01-01|1970-01-01 00:00:00
-- 5|none|none
-- 6|1000-01-01|9999-12-31 23:59:59
