-- engine: postgres
-- mode: log, diff
-- fault: A label that is added stops capture, and one that is renamed or moved stays as it was.
-- setup
CREATE TYPE size AS ENUM ('small', 'large');
CREATE TABLE shirts (id integer PRIMARY KEY, size size, stocked size[]);
INSERT INTO shirts VALUES (1, 'small', '{small,large}'), (2, 'large', '{}');
-- view
SELECT id, size, stocked, rank() OVER (ORDER BY size) FROM src.shirts;
-- change
ALTER TYPE size ADD VALUE 'medium' BEFORE 'large';
COMMIT;
INSERT INTO shirts VALUES (3, 'medium', '{medium}');
-- change
ALTER TYPE size RENAME VALUE 'small' TO 'tiny';
-- change
CREATE TYPE falling AS ENUM ('large', 'medium', 'tiny');
ALTER TABLE shirts ALTER COLUMN size TYPE falling USING size::text::falling;
