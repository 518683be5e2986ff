-- SELECT * follows the table's columns, and superseded records are never cast to today's types.
-- setup
CREATE TABLE things (id integer PRIMARY KEY, size text, colour text);
INSERT INTO things VALUES (1, 'large', 'red'), (2, 'small', 'blue');
-- view delta
SELECT * FROM src.things;
-- change
ALTER TABLE things ADD COLUMN grams integer DEFAULT 5;
-- change
DELETE FROM things WHERE id = 2;
ALTER TABLE things ALTER COLUMN size TYPE integer USING length(size);
-- change
ALTER TABLE things DROP COLUMN colour;
-- change
ALTER TABLE things DROP CONSTRAINT things_pkey, ADD PRIMARY KEY (grams, id);
-- change
UPDATE things SET grams = 6;
