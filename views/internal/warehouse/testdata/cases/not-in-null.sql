-- Guards against: NOT IN is maintained like NOT EXISTS, so a NULL entering or leaving the subquery does not flip the result as it must.
-- setup
CREATE TABLE parts (id integer PRIMARY KEY, market text NOT NULL, batch integer);
CREATE TABLE recalls (id integer PRIMARY KEY, market text NOT NULL, batch integer);
INSERT INTO parts VALUES (1, 'eu', 10), (2, 'eu', 11), (3, 'eu', NULL), (4, 'us', 20), (5, 'us', 21), (6, 'us', NULL), (7, 'jp', 30), (8, 'jp', NULL);
INSERT INTO recalls VALUES (1, 'eu', 10), (2, 'us', 20), (3, 'us', NULL), (4, 'jp', 30);
-- view keyed
SELECT p.id, p.market, p.batch FROM src.parts AS p
WHERE p.batch NOT IN (SELECT r.batch FROM src.recalls AS r WHERE r.market = p.market);
-- change
INSERT INTO recalls VALUES (5, 'eu', NULL);
DELETE FROM recalls WHERE id = 3;
DELETE FROM recalls WHERE id = 4;
