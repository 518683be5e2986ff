-- GROUP BY on a primary key may select that table's other columns, whatever the key's type.
-- setup
CREATE TABLE plans (price numeric PRIMARY KEY, title text);
CREATE TABLE members (id integer PRIMARY KEY, name text, price numeric, active boolean, paid boolean);
INSERT INTO plans VALUES (1.0, 'basic'), (2, 'plus');
INSERT INTO members VALUES (1, 'ada', 1, true, true), (2, 'lin', 2, true, false), (3, 'bo', 2, false, true);
-- view delta
SELECT p.price, p.title, count(*) FROM src.plans p JOIN src.members m ON m.price = p.price GROUP BY p.price;
-- view delta
SELECT m.id, upper(m.name), sum(p.price) FROM src.members m, src.plans p WHERE p.price = m.price GROUP BY m.id HAVING m.active;
-- view keyed
SELECT p.*, max(m.name) FROM src.plans p LEFT JOIN src.members m USING (price) GROUP BY p.price;
-- view delta
SELECT count(*) > 1 AND (active AND paid) AS many FROM src.members GROUP BY active AND paid;
-- change
UPDATE plans SET price = 1.00 WHERE price = 1;
UPDATE plans SET title = 'premium' WHERE price = 2;
-- change
UPDATE members SET name = 'Lin', price = 1 WHERE id = 2;
