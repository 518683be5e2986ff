CREATE TABLE customers (id integer PRIMARY KEY, name text NOT NULL, region text);
CREATE TABLE products (id integer PRIMARY KEY, category text NOT NULL, parent_id integer);
CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer, product_id integer, cents integer NOT NULL, memo text NOT NULL);

SELECT setseed(0);
INSERT INTO customers SELECT n, 'Customer ' || n, 'region ' || n % 20 FROM generate_series(1, 500) n;
INSERT INTO products SELECT n, 'category ' || n % 10, nullif(n / 2, 0) FROM generate_series(1, 100) n;
INSERT INTO orders SELECT n, 1 + 499 * random(), 1 + 99 * random(), 10000 * random(), md5(n::text) FROM generate_series(1, 2000) n;
ANALYZE;
