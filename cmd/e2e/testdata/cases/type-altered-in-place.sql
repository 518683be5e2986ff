-- engine: postgres
-- mode: log
-- fault: A change to a type respells stored values, while the table's columns look as they did.
-- setup
CREATE TYPE grade AS ENUM ('low', 'high');
CREATE TYPE level AS ENUM ('one', 'two');
CREATE TYPE levels AS RANGE (subtype = level);
CREATE TYPE pair AS (a integer, b integer);
CREATE TABLE marks (id integer PRIMARY KEY, grade grade, reach levels, pair pair);
INSERT INTO marks VALUES (1, 'low', '[one,two]', (1, 2));
-- view
SELECT * FROM src.marks;
-- change
ALTER TYPE level RENAME VALUE 'one' TO 'first';
-- change
ALTER TYPE pair DROP ATTRIBUTE b, ADD ATTRIBUTE b integer;
-- change
ALTER TYPE grade RENAME VALUE 'low' TO 'poor';
INSERT INTO marks VALUES (2, 'poor');
ALTER TYPE grade RENAME VALUE 'poor' TO 'low';
