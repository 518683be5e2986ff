-- The past day. Distance students work, so the evening is busiest.
INSERT INTO logins (account_id, logged_in_at, logged_out_at)
SELECT id, at, least(now(), at + (10 + 40 * random()) * interval '1 minute')
FROM (
    SELECT id, now() - random() * interval '1 day' AS at, random() AS chance
    FROM accounts, generate_series(1, 20)
) AS candidate
WHERE chance < (ARRAY[2, 1, 1, 1, 1, 1, 2, 3, 4, 5, 6, 6, 7, 6, 5, 5, 5, 6, 7, 9, 10, 9, 7, 4])[1 + extract(hour FROM at)] / 10.0
ORDER BY at;

INSERT INTO logins (account_id, logged_in_at)
SELECT id, now() - random() * interval '2 hours' FROM accounts ORDER BY random() LIMIT 120;
