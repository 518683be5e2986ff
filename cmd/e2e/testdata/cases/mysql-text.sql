-- engine: mysql
-- mode: log, diff
-- fault: Text in latin1 or another character set is garbled, SET arrives as a number, JSON differs, and TIME wraps at 24 hours.
-- setup
CREATE TABLE notes (id INT PRIMARY KEY, western VARCHAR(20) CHARACTER SET latin1, cyrillic VARCHAR(20) CHARACTER SET cp1251, wide TEXT, days SET('mon', 'tue', 'wed'), doc JSON, took TIME(3));
INSERT INTO notes VALUES (1, 'café €', 'привет', '🦉', 'wed,mon', '{"b": [1, 2.5], "a": null}', '838:59:59');
-- view
SELECT id, western, cyrillic, wide, days::text, doc::jsonb, extract(epoch FROM took)::numeric(10, 3) AS seconds FROM src.notes;
-- change
INSERT INTO notes SELECT 2, western, cyrillic, wide, days, doc, took FROM notes;
INSERT INTO notes VALUES (3, '', '', '', '', '"é"', '-25:00:00.5');
-- expect
-- 1|café €|привет|🦉|mon,wed|{"a": null, "b": [1, 2.5]}|3020399.000
-- 2|café €|привет|🦉|mon,wed|{"a": null, "b": [1, 2.5]}|3020399.000
-- 3|||||"é"|-90000.500
