-- engine: postgres
-- mode: log, poll
-- flags: --reconcile 0
-- fault: What is done to a partition between its detach and its attach is in no log, and the table looks as it did.
-- setup
CREATE TABLE trips (id integer PRIMARY KEY, fare integer, updated_at timestamptz) PARTITION BY RANGE (id);
CREATE TABLE trips_rest PARTITION OF trips DEFAULT;
INSERT INTO trips VALUES (1, 10, '2020-01-01'), (2, 20, '2020-01-01'), (3, 30, '2021-01-01');
-- view
SELECT id, fare FROM src.trips;
-- change
ALTER TABLE trips DETACH PARTITION trips_rest;
UPDATE trips_rest SET fare = 0 WHERE id = 1;
DELETE FROM trips_rest WHERE id = 2;
ALTER TABLE trips ATTACH PARTITION trips_rest DEFAULT;
