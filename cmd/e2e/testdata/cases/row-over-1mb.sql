-- engine: postgres
-- mode: log, diff
-- fault: A row larger than the default Kafka message limit is skipped or blocks every change behind it.
-- setup
CREATE TABLE uploads (id integer PRIMARY KEY, title text NOT NULL, content bytea);
INSERT INTO uploads VALUES (1, 'first', decode('00ff', 'hex')), (2, 'second', decode('01', 'hex'));
-- view
SELECT id, title, length(content) AS content_bytes, md5(content) AS content_md5 FROM src.uploads;
-- change
BEGIN;
INSERT INTO uploads SELECT 3, 'two megabytes', string_agg(decode(md5(g::text), 'hex'), ''::bytea ORDER BY g) FROM generate_series(1, 131072) AS g;
COMMIT;
UPDATE uploads SET title = 'changed after the big row' WHERE id = 1;
DELETE FROM uploads WHERE id = 2;
