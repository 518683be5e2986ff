-- engine: postgres
-- mode: log, poll, diff
-- flags: --reconcile 0 --overlap 1ms
-- fault: Records from before a change of type break the replay, or values that the change rewrote are never read.
-- setup
CREATE TABLE fees (id integer PRIMARY KEY, amount integer, updated_at timestamptz);
INSERT INTO fees VALUES (1, 150, '2020-01-01'), (2, 275, '2021-01-01');
-- view
SELECT count(*), sum(amount) FROM src.fees;
-- change
ALTER TABLE fees ALTER COLUMN amount TYPE numeric(8, 2) USING amount / 100.0;
-- change
ALTER TABLE fees ALTER COLUMN amount TYPE text USING 'EUR ' || amount;
-- held: sum(text)
-- change
ALTER TABLE fees ALTER COLUMN amount TYPE bigint USING length(amount);
-- change
ALTER TABLE fees ALTER COLUMN amount TYPE bigint USING amount * 100;
