-- A join's own indexes never hold a view, whatever they cannot take.
-- setup
CREATE TABLE pages (id integer PRIMARY KEY, url text, email varchar(40));
CREATE TABLE visits (id integer PRIMARY KEY, url text, email varchar(40));
INSERT INTO pages VALUES (1, 'a', 'Ada@x');
INSERT INTO visits VALUES (1, 'a', 'ada@X'), (2, '1', 'Ada@x');
-- view delta
SELECT p.id, v.id AS visit FROM src.pages p JOIN src.visits v ON lower(p.email) = lower(v.email);
-- view delta
SELECT p.id, v.id AS visit FROM src.pages p JOIN src.visits v ON p.email = v.email AND p.id::text = v.url;
-- view delta
SELECT p.id, v.id AS visit FROM src.pages p JOIN src.visits v ON p.id <= v.id;
-- change
INSERT INTO pages SELECT 2, string_agg(md5(n::text), ''), 'lin@x' FROM generate_series(1, 300) n;
-- view delta
SELECT p.id, v.id AS visit FROM src.pages p JOIN src.visits v USING (url);
-- change
UPDATE pages SET url = url || 'x', email = 'ADA@x' WHERE id = 2;
