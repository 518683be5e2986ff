-- Needs the setting bench.orders. There is a customer for every ten orders.
-- The stamps lie in the past year, so that a poll's overlap does not hold the whole table.
CREATE TABLE customers AS
SELECT id, 'Customer ' || id AS name, 'region ' || floor(50 * random()) AS region,
       now() - (1 + 364 * random()) * interval '1 day' AS updated_at
FROM generate_series(1, current_setting('bench.orders')::bigint / 10) AS id;

CREATE TABLE orders AS
SELECT id, 1 + floor(total / 10 * random())::bigint AS customer_id, (500 * random())::numeric(10, 2) AS amount,
       now() - (365 - 364.0 * id / total)::float * interval '1 day' AS updated_at
FROM CAST(current_setting('bench.orders') AS bigint) AS total, generate_series(1, total) AS id;

ALTER TABLE customers ADD PRIMARY KEY (id), ALTER updated_at SET NOT NULL;
ALTER TABLE orders ADD PRIMARY KEY (id), ALTER updated_at SET NOT NULL;
CREATE INDEX ON customers (updated_at);
CREATE INDEX ON orders (updated_at);
ANALYZE;
