-- engine: mysql
-- mode: log
-- fault: A cascade stops at the first child, misses a table that refers to itself, or is applied while foreign keys are off.
-- setup
CREATE TABLE firms (id INT PRIMARY KEY);
CREATE TABLE staff (id INT PRIMARY KEY, firm INT, boss INT,
  FOREIGN KEY (firm) REFERENCES firms (id) ON DELETE CASCADE, FOREIGN KEY (boss) REFERENCES staff (id) ON DELETE CASCADE);
CREATE TABLE badges (holder INT, FOREIGN KEY (holder) REFERENCES staff (id) ON DELETE CASCADE);
INSERT INTO firms VALUES (1), (2), (3);
INSERT INTO staff VALUES (10, 1, NULL), (11, 2, 10), (12, 2, 11), (20, 2, NULL), (30, 3, NULL);
INSERT INTO badges VALUES (12), (12), (20), (30);
-- view
SELECT 'staff' AS kind, id FROM src.staff UNION ALL SELECT 'badge', holder FROM src.badges;
-- change
DELETE FROM firms WHERE id = 1;
SET SESSION foreign_key_checks = 0;
DELETE FROM firms WHERE id = 3;
-- expect
-- staff|20
-- staff|30
-- badge|20
-- badge|30
-- change
INSERT INTO firms VALUES (1);
INSERT INTO staff VALUES (10, 1, NULL), (13, 2, NULL);
UPDATE staff SET firm = 1 WHERE id = 20;
INSERT INTO badges VALUES (10), (13);
DELETE FROM firms WHERE id = 2;
-- expect
-- staff|10
-- staff|20
-- staff|30
-- badge|10
-- badge|20
-- badge|30
