-- Guards against: After the last non-NULL input of a group goes away, its aggregates return 0 or a stale value instead of NULL.
-- setup
CREATE TABLE tips (id integer PRIMARY KEY, shift text NOT NULL, cents integer, by_card boolean);
INSERT INTO tips VALUES (1, 'early', 500, true), (2, 'early', NULL, NULL), (3, 'late', 900, false), (4, 'late', 50, true), (5, 'night', 30, true), (6, 'night', 70, false), (7, 'noon', NULL, NULL);
-- view keyed
SELECT shift, count(*) AS row_count, count(cents) AS known, sum(cents) AS total, round(avg(cents), 2) AS mean, sum(cents) FILTER (WHERE cents >= 100) AS large_total, bool_and(by_card) AS all_by_card
FROM src.tips GROUP BY shift;
-- view delta
SELECT shift, count(cents) AS known, sum(cents) AS total, avg(cents) AS mean, sum(cents) FILTER (WHERE cents >= 100) AS large_total
FROM src.tips GROUP BY shift;
-- change
DELETE FROM tips WHERE id = 1;
DELETE FROM tips WHERE id = 3;
UPDATE tips SET cents = -30 WHERE id = 6;
UPDATE tips SET cents = 120, by_card = true WHERE id = 7;
UPDATE tips SET cents = NULL, by_card = NULL WHERE id = 7;
