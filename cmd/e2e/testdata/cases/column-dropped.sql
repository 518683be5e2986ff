-- engine: postgres
-- mode: log, poll, diff
-- flags: --reconcile 0 --overlap 1ms
-- fault: A view shows NULL for a column that was dropped, or its old values once another has the name.
-- setup
CREATE TABLE loans (id integer PRIMARY KEY, days integer, note text, updated_at timestamptz);
INSERT INTO loans VALUES (1, 7, 'a', '2020-01-01'), (2, 14, 'b', '2021-01-01');
-- view
SELECT id, days FROM src.loans;
-- change
ALTER TABLE loans DROP COLUMN note;
INSERT INTO loans VALUES (3, 21, now());
-- change
ALTER TABLE loans DROP COLUMN days;
INSERT INTO loans VALUES (4, now());
-- held: days
-- change
ALTER TABLE loans ADD COLUMN days integer;
UPDATE loans SET days = 1 WHERE id = 2;
-- change
ALTER TABLE loans DROP COLUMN days, ADD COLUMN days integer DEFAULT 99;
