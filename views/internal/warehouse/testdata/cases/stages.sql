-- Stages must keep what a value is: its spelling, its order, its padding, and types that have no equality.
-- setup
CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
CREATE TABLE people (id integer PRIMARY KEY, mood mood, code char(4), score numeric, doc json, tags text[], c1 integer, datasponge_hash text);
CREATE TABLE visits (person bigint, note text, price numeric(8, 2), place point);
INSERT INTO people VALUES (1, 'happy', 'a', 1.0, '{"b": 1,  "a": 2}', '{x,y}', 1, 'h'), (2, 'sad', 'a ', 2.50, '[]', '{}', 2, NULL), (3, NULL, NULL, NULL, NULL, NULL, NULL, 'h');
INSERT INTO visits VALUES (1, 'first', 1, '(1,2)'), (1, 'first', 1, '(1,2)'), (2, repeat('long', 5), 2.5, NULL), (NULL, NULL, NULL, NULL);
-- view keyed
SELECT mood, max(mood) AS same, min(code), max(score) FROM src.people GROUP BY mood;
-- view keyed
SELECT id, mood FROM src.people ORDER BY mood DESC NULLS LAST, id LIMIT 1;
-- view keyed
SELECT id, doc, code, tags, c1, datasponge_hash, place FROM src.people LEFT JOIN src.visits ON person = id;
-- view keyed
SELECT p.id, json_agg(v ORDER BY v.note)::text AS visits FROM src.people p LEFT JOIN src.visits v ON v.person = p.id GROUP BY p.id, p.code;
-- view keyed
SELECT id FROM src.people WHERE score IN (SELECT price FROM src.visits);
-- view keyed
SELECT tags, count(DISTINCT code) FROM src.people GROUP BY tags;
-- view keyed
SELECT person, price FROM src.visits FULL JOIN (SELECT id AS person, score AS price FROM src.people) p USING (person, price);
-- view keyed
SELECT id FROM src.people p WHERE mood >= (SELECT max(mood) FROM src.people WHERE id > 1) AND EXISTS (SELECT FROM src.visits WHERE person = p.id);
-- change
UPDATE people SET score = 1.00, doc = '{"b": 1, "a": 2}' WHERE id = 1;
UPDATE people SET mood = 'happy', code = 'b', tags = '{x,y}' WHERE id = 2;
DELETE FROM visits WHERE ctid = (SELECT min(ctid) FROM visits WHERE person = 1);
-- change
INSERT INTO people VALUES (4, 'ok', 'a', 7, 'null', '{NULL}', 4, 'i');
INSERT INTO visits VALUES (4, 'new', 7, '(0,0)'), (3, NULL, NULL, NULL);
DELETE FROM people WHERE id = 2;
-- change
TRUNCATE people, visits;
