-- engine: postgres
-- mode: log, poll, diff
-- flags: --reconcile 0 --overlap 1ms
-- fault: SELECT * misses a new column or its default, which moves no stamp, or keeps a column that is gone.
-- setup
CREATE TABLE staff (id integer PRIMARY KEY, name text, grade integer, updated_at timestamptz);
INSERT INTO staff VALUES (1, 'ada', 3, '2020-01-01'), (2, 'lin', 5, '2021-01-01');
-- view
SELECT * FROM src.staff;
-- change
ALTER TABLE staff ADD COLUMN desk text DEFAULT 'hot';
-- change
ALTER TABLE staff DROP COLUMN name;
-- change
ALTER TABLE staff ALTER COLUMN grade TYPE text USING 'g' || grade;
-- change
ALTER TABLE staff RENAME COLUMN desk TO seat;
