-- engine: mysql
-- mode: log, diff
-- fault: A row survives under its old key, also when only the key's case changes, and TRUNCATE or a table with no key is ignored.
-- setup
CREATE TABLE users (name VARCHAR(20) PRIMARY KEY, n INT);
CREATE TABLE visits (name VARCHAR(20), n INT);
INSERT INTO users VALUES ('ada', 1), ('lin', 2);
INSERT INTO visits VALUES ('x', 1), ('x', 1), ('x', 1), (NULL, NULL);
-- view
SELECT 'user' AS kind, name, n FROM src.users UNION ALL SELECT 'visit', name, n FROM src.visits;
-- change
UPDATE users SET name = 'ADA' WHERE name = 'ada';
UPDATE users SET name = 'max' WHERE name = 'lin';
DELETE FROM visits WHERE name = 'x' LIMIT 1;
UPDATE visits SET n = 9 WHERE name = 'x' LIMIT 1;
-- expect
-- user|ADA|1
-- user|max|2
-- visit|x|1
-- visit|x|9
-- visit||
-- change
TRUNCATE users;
TRUNCATE visits;
INSERT INTO users VALUES ('max', 3);
-- expect
-- user|max|3
