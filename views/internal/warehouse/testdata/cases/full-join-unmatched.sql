-- Guards against: A full outer join fails to add or withdraw NULL-padded rows as partners come and go.
-- setup
CREATE TABLE invoices (id integer PRIMARY KEY, ref text, billed integer NOT NULL);
CREATE TABLE receipts (id integer PRIMARY KEY, ref text, paid integer NOT NULL);
INSERT INTO invoices VALUES (1, 'a', 100), (2, 'b', 200), (3, 'c', 300), (4, NULL, 400), (6, 'f', 600);
INSERT INTO receipts VALUES (11, 'a', 60), (12, 'a', 40), (13, 'b', 200), (14, 'd', 70), (15, NULL, 5), (17, 'f', 600);
-- view keyed
SELECT i.id AS invoice_id, r.id AS receipt_id, coalesce(i.ref, r.ref) AS ref, i.billed, r.paid
FROM src.invoices AS i FULL JOIN src.receipts AS r ON r.ref = i.ref;
-- change
INSERT INTO receipts VALUES (16, 'e', 500);
DELETE FROM receipts WHERE id = 16;
INSERT INTO invoices VALUES (5, 'e', 500);
DELETE FROM receipts WHERE id = 11;
DELETE FROM invoices WHERE id = 2;
UPDATE receipts SET ref = 'c' WHERE id = 14;
BEGIN;
DELETE FROM invoices WHERE id = 6;
DELETE FROM receipts WHERE id = 17;
COMMIT;
