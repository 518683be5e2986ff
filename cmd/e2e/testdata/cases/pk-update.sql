-- engine: postgres
-- mode: log, diff
-- fault: When a primary key changes, the row survives under its old key or a row that takes over that key is deleted.
-- setup
CREATE TABLE seats (hall text NOT NULL, seat_no integer NOT NULL, ticket text NOT NULL, PRIMARY KEY (hall, seat_no));
INSERT INTO seats VALUES ('east', 1, 't-100'), ('east', 2, 't-200'), ('east', 3, 't-300'), ('west', 1, 't-400');
-- view
SELECT hall, seat_no, ticket FROM src.seats;
-- change
UPDATE seats SET hall = 'north' WHERE ticket = 't-300';
BEGIN;
UPDATE seats SET seat_no = 99 WHERE ticket = 't-100';
UPDATE seats SET seat_no = 1 WHERE ticket = 't-200';
UPDATE seats SET seat_no = 2 WHERE ticket = 't-100';
COMMIT;
BEGIN;
UPDATE seats SET seat_no = 8 WHERE ticket = 't-400';
INSERT INTO seats VALUES ('west', 1, 't-500');
COMMIT;
