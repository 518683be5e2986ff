-- Any name works, also one that the bookkeeping or Postgres itself uses.
-- setup
CREATE TABLE "Odd ""one"".x" ("key" integer PRIMARY KEY, "select" text, "a'b" text, datasponge_key integer, datasponge_hash integer,
  hash integer, sign integer, v1 integer, c1 integer, deleted boolean, place text, "é ü" text);
INSERT INTO "Odd ""one"".x" VALUES (1, 's', 'q', 2, 3, 4, 5, 6, 7, true, 'p', 'é');
CREATE TABLE added ("key" integer PRIMARY KEY, hash integer, spelled text, copy text, k1 integer, members integer);
INSERT INTO added VALUES (1, 2, 'a', 'b', 3, 4);
CREATE VIEW boxes AS SELECT "key" AS xmin, hash AS xmax FROM added;
-- view delta
SELECT * FROM src."Odd ""one"".x";
-- view delta
SELECT to_jsonb(o) AS whole, removed.* FROM src."Odd ""one"".x" AS o JOIN src.added AS removed USING ("key");
-- view delta
SELECT src.added.hash, k1 AS a1, sum(members) AS ctid_total, count(*) AS xmin FROM src.added GROUP BY hash, k1;
-- view delta
SELECT xmax - xmin AS width, xmin, to_jsonb(b) FROM src.boxes AS b;
-- view delta
SELECT two, spelled FROM src.added AS a (one, two);
-- view delta
TABLE src.added -- a comment at the end
-- view delta
WITH wanted AS (SELECT hash FROM src.added), held AS (TABLE wanted) SELECT * FROM held;
-- change
UPDATE "Odd ""one"".x" SET "select" = NULL, datasponge_hash = 9;
INSERT INTO added VALUES (2, 2, 'c', 'd', 3, 40);
-- change
DELETE FROM added WHERE "key" = 1;
