-- A small shop for the tutorial. Run it with psql, on any Postgres where you may make a database.
CREATE DATABASE shop;
\connect shop

CREATE TABLE customers (id integer PRIMARY KEY, name text NOT NULL, country text NOT NULL);
CREATE TABLE orders (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES customers,
    status      text NOT NULL DEFAULT 'paid',
    total       numeric(10, 2) NOT NULL
);

INSERT INTO customers VALUES (1, 'Corner Café', 'NL'), (2, 'Harbour Books', 'PT'), (3, 'Windmill Bikes', 'NL');
INSERT INTO orders (customer_id, status, total) VALUES (1, 'paid', 40), (1, 'cancelled', 500), (2, 'paid', 25.50), (3, 'paid', 60);
