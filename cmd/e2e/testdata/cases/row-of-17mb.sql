-- engine: postgres
-- mode: log
-- fault: A row of more than 16 MB is skipped or holds its table, when it is scanned, logged or filled in.
-- setup
CREATE TABLE films (id integer PRIMARY KEY, title text, reel text);
INSERT INTO films VALUES (1, 'scanned', repeat('0123456789abcdefg', 1 << 20));
-- view
SELECT id, title, md5(reel) FROM src.films;
-- change
UPDATE films SET title = 'filled in' WHERE id = 1;
INSERT INTO films VALUES (2, 'logged', repeat('gfedcba9876543210', 1 << 20)), (3, 'after', '');
