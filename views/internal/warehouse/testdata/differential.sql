-- Queries for TestRandomChanges. Group keys here have one spelling each, since Postgres itself
-- shows whichever it meets first.
-- setup
CREATE TABLE a (id integer PRIMARY KEY, g integer, t varchar(5), x integer, n numeric, f boolean);
CREATE TABLE b (id integer, g integer, t varchar(5), x integer, n numeric, f boolean, PRIMARY KEY (id));
CREATE TABLE bag (id integer, g integer, t text, x integer, n numeric, f boolean);
-- view delta
SELECT * FROM src.a;
-- view delta
SELECT g, f FROM src.a WHERE x > 0 OR t IS NULL ORDER BY id;
-- view delta
SELECT n, n * x AS product, -x AS negative, (x > 0) IS NULL AS unknown FROM src.bag;
-- view delta
SELECT a.t, b.n FROM src.a JOIN src.b ON a.g = b.g;
-- view delta
SELECT * FROM src.a JOIN src.b USING (id, g, t, x, n, f);
-- view delta
SELECT g, t, a.x, bag.n FROM src.a JOIN src.bag USING (g, t);
-- view delta
SELECT a.id, b.t, bag.f FROM src.a, src.b, src.bag WHERE a.g = b.id AND b.g = bag.g AND (a.f OR NOT bag.f);
-- view delta
SELECT a.g, b.x FROM src.a CROSS JOIN src.b WHERE a.x < b.x;
-- view delta
SELECT child.id, parent.t FROM src.a child JOIN src.a parent ON child.g = parent.id;
-- view delta
SELECT one.t, three.x FROM src.bag one JOIN src.bag two ON one.g = two.id JOIN src.bag three ON two.g = three.id;
-- view delta
SELECT x, t FROM src.a UNION ALL SELECT n, t FROM src.b WHERE f UNION ALL SELECT id, NULL FROM src.a UNION ALL VALUES (7, 'seven');
-- view delta
SELECT u.x, b.t FROM (SELECT g, x FROM src.a UNION ALL SELECT id, x FROM src.b) u JOIN src.b ON b.g = u.g;
-- view delta
SELECT a.id, step FROM src.a, generate_series(1, a.g) AS step;
-- view delta
SELECT id, unnest(ARRAY[x, g]) AS part FROM src.a;
-- view delta
SELECT a.id, near.x FROM src.a, LATERAL (SELECT b.x + a.x AS x FROM src.b WHERE b.g = a.g) near;
-- view delta
SELECT a.id, label FROM src.a JOIN (VALUES (1, 'one'), (2, 'two')) AS labels (g, label) USING (g);
-- view delta
SELECT to_jsonb(a) AS whole, b::text AS partner FROM src.a JOIN src.b USING (id);
-- view delta
SELECT j.t FROM (src.a JOIN (SELECT g FROM src.b) b USING (g)) AS j;
-- view delta
SELECT CASE WHEN f THEN t || 'x' ELSE coalesce(t, '?') END AS label, x BETWEEN 0 AND 2 AS near, t LIKE 'a%' AS alike,
  g IN (1, 2) AS listed, x IS DISTINCT FROM g AS differs, (ARRAY[x, g])[1] AS head, nullif(x, 1), (x - (g - 1)) * 2 AS sum,
  substring(t FROM 1 FOR 1), (date '2024-01-01' + x)::timestamp AT TIME ZONE 'Asia/Tokyo' AS moment, NOT (f AND x > 0) AS negated,
  (x = g) = f AS agrees, (t || 'B') COLLATE "C" < 'a' AS upper, (-x)::text AS minus, (x IS NULL) IS TRUE AS missing
FROM src.a;
-- view delta
SELECT count(*) AS total, count(x) AS known, sum(x), avg(x) FROM src.a;
-- view delta
SELECT sum(n), avg(n), count(n) FROM src.bag;
-- view delta
SELECT g FROM src.a GROUP BY g;
-- view delta
SELECT 1 AS one FROM src.a ORDER BY count(*);
-- view delta
SELECT g, t, count(*), sum(n), avg(n), sum(x::bigint) AS big, avg(x::smallint) AS small FROM src.bag GROUP BY g, t;
-- view delta
SELECT g % 2 AS odd, upper(t), sum(n * x), sum(n / 7) AS sevenths FROM src.a GROUP BY g % 2, t;
-- view delta
SELECT count(*), 'all' AS label FROM src.a GROUP BY 2;
-- view delta
SELECT count(*) FROM src.a GROUP BY n;
-- view delta
SELECT f, count(*) FILTER (WHERE x > 0) AS positive, sum(n) FILTER (WHERE n <> 'NaN'), avg(x) FILTER (WHERE t = 'a') FROM src.b GROUP BY f;
-- view delta
SELECT g, sum(x) * 2 + count(*) AS score, round(avg(n), 1) FROM src.a GROUP BY g HAVING count(*) > 1 AND sum(x) IS NOT NULL;
-- view delta
SELECT count(*) FROM src.b HAVING sum(x) > 0;
-- view delta
SELECT b.t, count(*), sum(a.n), sum(CASE WHEN a.f THEN b.x ELSE 0 END) AS chosen FROM src.a JOIN src.b ON a.g = b.id GROUP BY b.t;
-- view delta
SELECT b.id, b.t, b.n, sum(bag.x) FROM src.b JOIN src.bag ON bag.g = b.id GROUP BY b.id;
-- view delta
SELECT one.g, count(*), sum(one.n + two.n) FROM src.a one JOIN src.a two USING (t) GROUP BY one.g;
-- view delta
SELECT g, sum(amount), sum(moved) AS moves FROM (
  SELECT g, n AS amount, 0 AS moved FROM src.a UNION ALL SELECT g, x, 0 FROM src.b UNION ALL SELECT NULL, 0, 1 FROM src.bag) everything
GROUP BY g;
-- view full
SELECT a.id, b.id AS partner FROM src.a LEFT JOIN src.b USING (g);
-- view full
SELECT * FROM (SELECT g, x FROM src.a) a FULL JOIN (SELECT g, t FROM src.b) b USING (g);
-- view full
SELECT DISTINCT g, t FROM src.bag;
-- view full
SELECT g, min(x), count(DISTINCT t) FROM src.a GROUP BY g;
-- view full
SELECT g, count(*) FROM src.a GROUP BY ROLLUP (g);
-- view full
SELECT id, rank() OVER (PARTITION BY g ORDER BY x) FROM src.a;
-- view full
SELECT id FROM src.a ORDER BY x, id LIMIT 3;
-- view full
SELECT id FROM src.a WHERE EXISTS (SELECT * FROM src.b WHERE b.g = a.g);
-- view full
SELECT g FROM src.a EXCEPT ALL SELECT g FROM src.bag;
-- view full
SELECT members, count(*) FROM (SELECT count(*) AS members FROM src.a GROUP BY g) sizes GROUP BY members;
-- view full
WITH RECURSIVE reach AS (SELECT 1 AS id UNION SELECT a.g FROM src.a JOIN reach USING (id)) TABLE reach;
-- view full
SELECT id FROM src.a WHERE date '2000-01-01' + x < current_date;
