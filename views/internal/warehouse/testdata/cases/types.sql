-- Enums keep their order, composites their fields, and text its collation.
-- setup
CREATE TYPE mood AS ENUM ('sad', 'it''s ok', 'happy');
CREATE TYPE address AS (street text, zip integer);
CREATE TABLE people (id integer PRIMARY KEY, mood mood, moods mood[], home address, name text COLLATE "de-x-icu", code char(3),
  notes json, seen timestamptz, waited interval, flags bit(3), score real, place point);
INSERT INTO people VALUES
  (1, 'happy', '{sad,happy}', '(Elm,1)', 'Zoe', 'a', '{"a":  1}', '2024-03-10 23:30+00', '1 day', '101', 0.1, '(1,2)'),
  (2, 'sad', '[2:2]={sad}', '(,)', 'Ärne', 'b', 'null', 'infinity', '2 days', '001', 'NaN', NULL),
  (3, NULL, NULL, NULL, 'bo', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
-- view delta
SELECT * FROM src.people;
-- view delta
SELECT id, (home).street FROM src.people WHERE mood > 'sad'::mood AND name < 'zz';
-- view delta
SELECT mood, moods, home, flags, code, waited, score, seen::date, count(home) FROM src.people GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;
-- view full
SELECT max(mood), min(name), string_agg(name, ',' ORDER BY name) FROM src.people;
-- view keyed
SELECT id, sum(score) FROM src.people GROUP BY id;
-- view full
SELECT id, notes, count(*) FROM src.people GROUP BY id;
-- change
UPDATE people SET mood = 'it''s ok', waited = '24 hours', home = '(Oak,2)' WHERE id = 1;
UPDATE people SET score = '-0', notes = '[]' WHERE id = 3;
-- change
ALTER TYPE mood ADD VALUE 'glum' BEFORE 'sad';
-- change
UPDATE people SET mood = 'glum' WHERE id = 2;
