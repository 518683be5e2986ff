-- engine: mysql
-- mode: log, diff
-- fault: TIMESTAMP values shift between snapshot and binlog, and DATETIME values in a daylight-saving gap are moved by an hour.
-- setup
SET SESSION time_zone = '+09:00';
CREATE TABLE alarms (id INT PRIMARY KEY, fired_at TIMESTAMP(6) NULL DEFAULT NULL, wall_clock DATETIME(6) NULL);
INSERT INTO alarms VALUES (1, '2024-01-01 09:00:00.000001', '2024-03-10 02:30:00'), (2, '2024-01-01 09:00:00', '2024-01-01 09:00:00');
-- view
SELECT id, (extract(epoch FROM fired_at) * 1000000)::bigint::text AS fired_micros, to_char(wall_clock, 'YYYY-MM-DD HH24:MI:SS.US') AS wall_text FROM src.alarms;
-- change
SET SESSION time_zone = '-04:00';
UPDATE alarms SET wall_clock = '2024-03-31 02:30:00' WHERE id = 2;
INSERT INTO alarms VALUES (3, '2024-11-03 01:30:00', '2024-11-03 01:30:00');
SET SESSION time_zone = '-05:00';
INSERT INTO alarms VALUES (4, '2024-11-03 01:30:00', '2024-03-10 02:30:00'), (5, '2023-12-31 19:00:00.000001', '1969-12-31 23:59:59.999999');
-- expect
-- 1|1704067200000001|2024-03-10 02:30:00.000000
-- 2|1704067200000000|2024-03-31 02:30:00.000000
-- 3|1730611800000000|2024-11-03 01:30:00.000000
-- 4|1730615400000000|2024-03-10 02:30:00.000000
-- 5|1704067200000001|1969-12-31 23:59:59.999999
