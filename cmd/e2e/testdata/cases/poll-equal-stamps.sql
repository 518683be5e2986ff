-- engine: postgres
-- mode: poll
-- flags: --reconcile 0 --overlap 1ms
-- fault: Rows that share the cursor's stamp are lost at the edge of a page, or between two polls.
-- setup
CREATE TABLE readings (id integer PRIMARY KEY, level integer, updated_at timestamptz);
INSERT INTO readings SELECT g, g, '2024-05-01 12:00+00' FROM generate_series(100, 25000) AS g;
-- view
SELECT count(*), sum(id), sum(level) AS levels FROM src.readings;
-- change
INSERT INTO readings VALUES (1, 1, '2024-05-01 12:00+00');
UPDATE readings SET level = 0 WHERE id IN (100, 12000, 25000);
-- change
UPDATE readings SET level = level + 1, updated_at = '2024-05-02 12:00+00';
