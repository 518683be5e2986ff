-- engine: postgres
-- mode: log, poll, diff
-- fault: Names that Avro, Kafka or SQL cannot take as they are break capture, or fall together once escaped.
-- setup
CREATE TABLE "Order ""Lines"" é" ("1st" integer PRIMARY KEY, "a b" text, a_b text, "A_b" text, "select" text, "%s $1 ?" text, "名前" text, "it's\" text, "Updated At" text, updated_at timestamptz DEFAULT now());
CREATE TABLE "a.b" (id integer PRIMARY KEY, "offset" integer, op text);
CREATE TABLE a_b (id integer PRIMARY KEY, before text);
INSERT INTO "Order ""Lines"" é" VALUES (1, 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h');
INSERT INTO "a.b" VALUES (1, 10, 'dot'), (2, 20, 'dot');
INSERT INTO a_b VALUES (1, 'underscore'), (2, 'underscore');
-- view
SELECT o.*, d."offset", d.op AS "Op ""x""", u.before FROM src."Order ""Lines"" é" AS o JOIN src."a.b" AS d ON d.id = o."1st" JOIN src.a_b AS u USING (id);
-- change
INSERT INTO "Order ""Lines"" é" VALUES (2, 'i', 'j', 'k', 'l', 'm', 'n', 'o', 'p');
UPDATE "a.b" SET "offset" = 11 WHERE id = 1;
