-- Guards against: A view that keeps the second row of each partition shows the wrong row or rank when other rows change.
-- setup
CREATE TABLE bids (id integer PRIMARY KEY, lot text NOT NULL, cents integer NOT NULL);
INSERT INTO bids VALUES (1, 'clock', 900), (2, 'clock', 700), (3, 'clock', 500), (4, 'vase', 300), (5, 'vase', 200), (6, 'rug', 800), (7, 'lamp', 60), (8, 'lamp', 40);
-- view keyed
SELECT lot, id AS bid_id, cents, place, leader_cents
FROM (SELECT lot, id, cents, row_number() OVER w AS place, lag(cents) OVER w AS leader_cents
      FROM src.bids WINDOW w AS (PARTITION BY lot ORDER BY cents DESC, id)) AS ranked
WHERE place = 2;
-- change
DELETE FROM bids WHERE id = 1;
INSERT INTO bids VALUES (9, 'vase', 1000);
UPDATE bids SET lot = 'rug', cents = 800 WHERE id = 7;
