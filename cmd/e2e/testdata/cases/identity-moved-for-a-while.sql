-- engine: postgres
-- mode: log
-- fault: A key that changes while the log names rows by other columns leaves its old row behind.
-- setup
CREATE TABLE lockers (id integer PRIMARY KEY, code text NOT NULL UNIQUE);
INSERT INTO lockers VALUES (1, 'a'), (2, 'b');
-- view
SELECT * FROM src.lockers;
-- change
ALTER TABLE lockers REPLICA IDENTITY USING INDEX lockers_code_key;
UPDATE lockers SET id = 10 WHERE id = 1;
ALTER TABLE lockers REPLICA IDENTITY DEFAULT;
