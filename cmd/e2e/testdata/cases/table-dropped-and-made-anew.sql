-- engine: postgres
-- mode: log, poll, diff
-- fault: A view over a dropped table goes stale in silence, or never takes up the new table of that name.
-- setup
CREATE TABLE rooms (id integer PRIMARY KEY, seats integer, updated_at timestamptz DEFAULT now());
INSERT INTO rooms VALUES (1, 30), (2, 200);
-- view
SELECT id, seats FROM src.rooms;
-- change
DROP TABLE rooms;
-- held: was dropped
-- change
CREATE TABLE rooms (seats bigint, id integer PRIMARY KEY, updated_at timestamptz DEFAULT '2001-01-01');
INSERT INTO rooms VALUES (25, 2), (12, 3);
