-- engine: postgres
-- mode: log, poll, diff
-- fault: A value is rounded, trimmed, shifted or made NULL on its way through Avro.
-- setup
CREATE TYPE mood AS ENUM ('sad', 'it''s ok', 'happy');
CREATE TABLE numbers (id integer PRIMARY KEY, small smallint, big bigint, fixed numeric(20, 6), free numeric, single real, dbl double precision, flag boolean, updated_at timestamptz DEFAULT now());
CREATE TABLE texts (id integer PRIMARY KEY, words text, short varchar(5), padded char(4), raw bytea, uid uuid, doc json, docb jsonb, feeling mood, updated_at timestamptz DEFAULT now());
CREATE TABLE times (id integer PRIMARY KEY, day date, clock time, clock_tz timetz, stamp timestamp, stamp_tz timestamptz, span interval, updated_at timestamptz DEFAULT now());
CREATE TABLE lists (id integer PRIMARY KEY, ints integer[], strings text[], moods mood[], amounts numeric(6, 2)[], stamps timestamptz[], updated_at timestamptz DEFAULT now());
INSERT INTO numbers VALUES
  (1, -32768, -9223372036854775808, -99999999999999.999999, 1.500, 1.17549435e-38, 0.1::float8 + 0.2, true),
  (2, 32767, 9223372036854775807, 'NaN', 1e-40, 'NaN', '-0', false), (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO texts VALUES
  (1, E'tab\t line\n quote" back\\ \\N é 漢 😀', 'a ', 'b', '\x00ff5c', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1, "a": 2}', '{"n": 1.10, "s": "\u00e9"}', 'it''s ok'),
  (2, '', '', '', '', '00000000-0000-0000-0000-000000000000', 'null', 'null', 'happy'), (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO times VALUES
  (1, '0044-03-15 BC', '24:00', '01:02:03.000004+05:45', '1969-12-31 23:59:59.999999', '1883-11-18 12:00 America/New_York', '1 year -2 days 00:00:00.000001'),
  (2, 'infinity', '00:00', '23:59-12', '294276-12-31 23:59:59.999999', '-infinity', '36 hours'), (3, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO lists VALUES
  (1, '{1,NULL,3}', ARRAY['a,b', '', 'NULL', NULL, '{"\}'], '{happy,"it''s ok"}', '{1.50,NaN}', '{"2024-01-01 00:00+02",infinity}'),
  (2, '{{1,2},{3,4}}', '[0:1]={x,y}', '{}', '{}', '{NULL}'), (3, NULL, NULL, NULL, NULL, NULL);
-- view
SELECT *, feeling > 'sad' AS glad
FROM src.numbers JOIN (SELECT id, words, short, padded, raw, uid, doc, docb, feeling FROM src.texts) AS t USING (id)
JOIN (SELECT id, day, clock, clock_tz, stamp, stamp_tz, span FROM src.times) AS c USING (id)
JOIN (SELECT id, ints, strings, moods, amounts, stamps FROM src.lists) AS l USING (id);
-- change
-- Each new value equals the old one to Postgres, and is spelled otherwise.
UPDATE numbers SET free = free * 1.0, dbl = abs(dbl), updated_at = now();
UPDATE texts SET doc = '{"a": 2}', docb = '{"n": 1.1, "s": "é"}', updated_at = now() WHERE id = 1;
UPDATE times SET span = '1 day 12 hours', updated_at = now() WHERE id = 2;
-- change
UPDATE texts SET words = '', raw = '', feeling = 'sad', updated_at = now() WHERE id = 3;
UPDATE lists SET ints = '{}', strings = NULL, updated_at = now();
