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
-- view keyed
SELECT a.id, b.id AS partner FROM src.a LEFT JOIN src.b USING (g);
-- view keyed
SELECT * FROM (SELECT g, x FROM src.a) a FULL JOIN (SELECT g, t FROM src.b) b USING (g);
-- view keyed
SELECT DISTINCT g, t FROM src.bag;
-- view keyed
SELECT g, min(x), count(DISTINCT t) FROM src.a GROUP BY g;
-- view delta
SELECT g, count(*) FROM src.a GROUP BY ROLLUP (g);
-- view delta
SELECT f, t, GROUPING(t, f), sum(n) FROM src.bag GROUP BY GROUPING SETS (f, t, t, ()) HAVING GROUPING(f) = 1 OR f;
-- view delta
SELECT g FROM src.bag GROUP BY CUBE (g, (x, f));
-- view keyed
SELECT g + 1 AS next, g, rank() OVER (PARTITION BY g + 1 ORDER BY sum(g)) FROM src.a GROUP BY ROLLUP (g, g + 1);
-- view keyed
SELECT g, b.f, max(b.x) FROM src.a FULL JOIN src.b USING (g) GROUP BY DISTINCT ROLLUP (g), ROLLUP (g, b.f);
-- view full
SELECT count(*) FROM src.a GROUP BY CUBE (id, g, t, x, f);
-- view delta
SELECT p.id, count(*), sum(u.x) FROM src.a p, src.a q, src.a r, src.a s, src.a t, src.a u, src.a v
WHERE q.id = p.g AND r.g = q.g AND s.id = r.x AND t.id = p.id AND u.id = s.g AND v.id = u.id GROUP BY p.id;
-- view delta
SELECT p.t, s.n FROM src.bag p JOIN (src.bag q JOIN src.bag r USING (id)) USING (id) JOIN src.bag s ON s.id = r.g;
-- view full
SELECT p.id FROM src.a p, src.a q, src.a r, src.a s WHERE s.id = p.g AND s.id = q.g AND s.id = r.g;
-- view keyed
SELECT id, rank() OVER (PARTITION BY g ORDER BY x) FROM src.a;
-- view keyed
SELECT id FROM src.a ORDER BY x, id LIMIT 3;
-- view keyed
SELECT id FROM src.a WHERE EXISTS (SELECT * FROM src.b WHERE b.g = a.g);
-- view keyed
SELECT g FROM src.a EXCEPT ALL SELECT g FROM src.bag;
-- view delta
SELECT members, count(*) FROM (SELECT count(*) AS members FROM src.a GROUP BY g) sizes GROUP BY members;
-- view full
WITH RECURSIVE reach AS (SELECT 1 AS id UNION SELECT a.g FROM src.a JOIN reach USING (id)) TABLE reach;
-- view keyed
SELECT id FROM src.a WHERE date '2000-01-01' + x < current_date;
-- view keyed
SELECT a.id, b.id AS b, bag.t FROM src.a LEFT JOIN src.b ON b.g = a.g AND b.x > a.x LEFT JOIN src.bag ON bag.id = b.x WHERE b.f IS NOT FALSE;
-- view keyed
SELECT g, count(b.id), max(bag.t) FROM src.a RIGHT JOIN src.bag USING (g) FULL JOIN src.b USING (g) GROUP BY g;
-- view keyed
SELECT a.id, a.t, jsonb_agg(b ORDER BY b.id) FROM src.a LEFT JOIN src.b ON b.g = a.id GROUP BY a.id;
-- view keyed
SELECT a.id, (SELECT json_agg(x ORDER BY x.id) FROM (SELECT b.id, b.t FROM src.b WHERE b.g = a.id) x)::text AS lines FROM src.a;
-- view keyed
SELECT id, ARRAY(SELECT bag.x FROM src.bag WHERE bag.g = a.g ORDER BY 1) FROM src.a;
-- view keyed
SELECT id, x IN (SELECT x FROM src.b) AS found FROM src.a WHERE g NOT IN (SELECT g FROM src.bag WHERE f);
-- view keyed
SELECT id FROM src.a WHERE x > (SELECT avg(x) FROM src.b) OR NOT x = (SELECT max(x) FROM src.a);
-- view keyed
SELECT g, sum(x) FROM src.a GROUP BY g HAVING sum(x) >= (SELECT sum(x) / 3 FROM src.a);
-- view keyed
SELECT a.id, top.x FROM src.a, LATERAL (SELECT x FROM src.bag WHERE bag.g = a.g ORDER BY x DESC NULLS LAST LIMIT 2) top;
-- view keyed
SELECT DISTINCT ON (g) g, id FROM src.a ORDER BY g, x DESC, id;
-- view keyed
SELECT * FROM (SELECT g, id, row_number() OVER w AS place, sum(x) OVER (w ROWS 1 PRECEDING) FROM src.a WINDOW w AS (PARTITION BY g ORDER BY x, id)) ranked WHERE place <= 2;
-- view keyed
SELECT f, string_agg(t, '|' ORDER BY t), percentile_disc(0.5) WITHIN GROUP (ORDER BY x), bool_and(x > 0) FROM src.bag GROUP BY f;
-- view keyed
SELECT min(x), max(x + id) FROM src.bag WHERE f;
-- view keyed
SELECT g, t FROM src.a UNION SELECT g, t FROM src.b INTERSECT ALL SELECT x, t FROM src.bag ORDER BY 2, 1 LIMIT 4 OFFSET 1;
-- view keyed
WITH sizes AS (SELECT g, count(*) AS n FROM src.bag GROUP BY g) SELECT g FROM sizes WHERE n = (SELECT max(n) FROM sizes);
-- view keyed
SELECT id, part FROM src.a LEFT JOIN LATERAL unnest(string_to_array(t, ',')) AS part ON true;
-- view keyed
SELECT (SELECT count(*) FROM src.a) AS a, (SELECT max(x) FROM src.b) AS b;
-- view keyed
SELECT id FROM src.a WHERE EXISTS (SELECT FROM src.b JOIN src.bag USING (id) WHERE b.g = a.g AND NOT EXISTS (SELECT FROM src.a other WHERE other.id = b.x));
-- view delta
WITH positive AS (SELECT * FROM src.a WHERE x > 0) SELECT one.id, two.t FROM positive one JOIN positive two ON one.g = two.id;
-- view delta
SELECT g, count(*) FROM src.a GROUP BY g UNION ALL SELECT NULL, count(*) FROM src.b;
-- view full
SELECT g, rank() OVER (ORDER BY count(*)) FROM src.bag GROUP BY g;
-- view full
SELECT id, x - (SELECT min(x) FROM src.b) AS above FROM src.a;
-- view full
SELECT array_agg(id) FROM (SELECT g, id FROM src.a ORDER BY x, id LIMIT 5) first GROUP BY g;
-- view delta
SELECT unnest(ARRAY[g, x]) AS tag, count(*), sum(id) FROM src.a GROUP BY 1;
-- view keyed
SELECT unnest(ARRAY[g, x]) AS tag, generate_series(1, 3) AS step, max(id) FROM src.bag GROUP BY 1, 2;
-- view keyed
SELECT g, generate_series(1, count(*)) AS step FROM src.a GROUP BY g;
-- view keyed
SELECT DISTINCT unnest(ARRAY[g, x]), f FROM src.bag;
-- view keyed
SELECT DISTINCT ROW(g, t)::text, (SELECT min(x) FROM src.b WHERE b.g = a.g) FROM src.a;
-- view keyed
SELECT g, sum((SELECT count(*) FROM src.b WHERE b.g = a.x)), (SELECT max(id) FROM src.bag WHERE bag.g = a.g) FROM src.a GROUP BY g;
-- view keyed
SELECT id FROM src.a WHERE t < (SELECT max(t) FROM src.bag);
-- view full
SELECT id, array_agg(part) FROM src.a, unnest(ARRAY[x, g, id]) AS part GROUP BY id;
-- view full
SELECT id, unnest(ARRAY[x, g, id]) FROM src.a ORDER BY id LIMIT 4;
-- view full
SELECT id, (SELECT max(a.x) FROM src.b LIMIT 1) FROM src.a GROUP BY id;
-- view full
SELECT id FROM src.a WHERE EXISTS (SELECT FROM src.b);
