-- engine: postgres
-- mode: poll
-- flags: --reconcile 0 --incrementing-column id
-- fault: A table with no stamp cannot be polled, or a row that commits after one with a higher number is lost.
-- setup
CREATE TABLE visits (id bigint PRIMARY KEY, page text);
-- view
SELECT * FROM src.visits;
-- change
INSERT INTO visits VALUES (1, '/'), (2, '/about');
-- change
INSERT INTO visits VALUES (5, '/shop');
-- change
INSERT INTO visits VALUES (4, '/late'), (9223372036854775807, '/last');
