-- engine: mysql
-- mode: poll
-- flags: --reconcile 0
-- fault: Rows with an equal or NULL stamp, or one written in another session zone, are never polled.
-- setup
CREATE TABLE payments (id INT PRIMARY KEY, cents INT, updated_at DATETIME NULL);
SET SESSION time_zone = '-08:00';
INSERT INTO payments VALUES (1, 100, now()), (2, 200, NULL);
-- view
SELECT id, cents FROM src.payments;
-- change
SET SESSION time_zone = '-08:00';
INSERT INTO payments SELECT 3, 300, updated_at FROM payments WHERE id = 1;
UPDATE payments SET cents = 250 WHERE id = 2;
UPDATE payments SET cents = 150, updated_at = now() WHERE id = 1;
-- expect
-- 1|150
-- 2|250
-- 3|300
