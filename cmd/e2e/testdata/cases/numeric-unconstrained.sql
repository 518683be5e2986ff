-- engine: postgres
-- mode: log, diff
-- fault: Values that fit no fixed Avro decimal or timestamp (free-scale numeric, NaN, infinity) are rounded, nulled or stop the stream.
-- setup
CREATE TABLE quotes (id integer PRIMARY KEY, amount numeric, capped numeric(12, 2), ratio double precision, valid_until timestamp, valid_from date);
INSERT INTO quotes VALUES
  (1, 7, 7.25, 0.5, '2030-01-01 00:00:00', '2020-01-01'),
  (2, 0.125, 'NaN', 'Infinity', 'infinity', '-infinity'),
  (3, 19.90, 1.00, 2, '2031-06-01 12:00:00.000001', '2021-01-01');
-- view
SELECT id, amount::text AS amount_text, capped::text AS capped_text, ratio::text AS ratio_text, valid_until::text AS until_text, valid_from::text AS from_text FROM src.quotes;
-- change
UPDATE quotes SET amount = 98765432109876543210987654321098765432101.000000000000000000000000000000000000007 WHERE id = 1;
UPDATE quotes SET amount = 19.900 WHERE id = 3;
INSERT INTO quotes VALUES
  (4, 'NaN', 'NaN', 'NaN', 'infinity', 'infinity'),
  (5, '-Infinity', -0.01, '-Infinity', '-infinity', '-infinity'),
  (6, -0.00000000000000000001, -1.28, 1e-300, '9999-12-31 23:59:59.999999', '0001-01-01');
