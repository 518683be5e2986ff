-- engine: postgres
-- mode: poll
-- flags: --reconcile 0 --overlap 1ms
-- fault: The application stamps rows in a zone west of the server's, and a cursor that takes them for the server's time skips some.
-- setup
CREATE TABLE shifts (id integer PRIMARY KEY, hours integer, updated_at timestamp DEFAULT (now() AT TIME ZONE 'America/Los_Angeles'));
INSERT INTO shifts VALUES (1, 8), (2, 6);
-- view
SELECT * FROM src.shifts;
-- change
INSERT INTO shifts VALUES (3, 4);
-- change
UPDATE shifts SET hours = 9, updated_at = DEFAULT WHERE id = 1;
-- change
-- The clocks go back.
UPDATE shifts SET hours = 7, updated_at = (now() AT TIME ZONE 'America/Los_Angeles') - interval '55 minutes' WHERE id = 2;
