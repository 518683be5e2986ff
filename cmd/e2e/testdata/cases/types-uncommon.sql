-- engine: postgres
-- mode: log, diff
-- fault: An uncommon or unknown type stops capture, or is spelled otherwise by the log than by a scan.
-- setup
CREATE DOMAIN price AS numeric(8, 2) CHECK (VALUE >= 0);
CREATE DOMAIN path_of_ids AS integer[];
CREATE TYPE place AS (street text, floors integer[], rent price);
CREATE TYPE span_of_floats AS RANGE (subtype = float8);
CREATE TABLE things (
  id integer PRIMARY KEY, born date, seen timestamptz, lasts interval, seats int4range, stays tsmultirange, own_range span_of_floats,
  cost price, routes path_of_ids[], home place, homes place[], cube integer[], bits bit(3), more_bits varbit,
  host inet, net cidr, card macaddr, words tsvector, search tsquery, cash money, spot point, lsn pg_lsn, letter "char");
INSERT INTO things VALUES
  (1, '4713-01-01 BC', '0001-12-31 23:59:59.5+00 BC', '-178000000 years', '[1,5]', '{[2020-01-01,2020-02-01),[2021-01-01,)}', '(0.1,Infinity]',
   1.5, '{"{1,2}","{}"}', ('a "b", c', '{1,NULL}', 2), ARRAY[(NULL, NULL, NULL)::place, NULL], '[-1:0][2:2][0:1]={{{1,2}},{{3,NULL}}}', '010', '',
   '::ffff:1.2.3.4/120', '10.1/16', '08:00:2b:01:02:03', $$'it''s':1A,3 b$$, 'a & !b:*', -1234.56, '(0.1,-0)', 'FFFFFFFF/0', 'x'),
  (2, '5874897-12-31', 'infinity', '1 mon -1 sec', 'empty', '{}', '(,)', 0, '{}', ('', '{}', NULL), '{}', '{}', '111', '0000000001',
   '1.2.3.4', '::/0', 'ff:ff:ff:ff:ff:ff', '', '', 0, '(NaN,Infinity)', '0/0', '');
-- view
SELECT * FROM src.things;
-- change
CREATE TEMPORARY TABLE copies AS TABLE things;
UPDATE copies SET id = id + 10;
INSERT INTO things TABLE copies;
INSERT INTO things (id) VALUES (3);
-- change
UPDATE things SET home.street = 'moved', cube[0][2][1] = 9 WHERE id = 1;
DELETE FROM things WHERE id = 12;
-- change
ALTER TYPE place ADD ATTRIBUTE lift boolean;
