INSERT INTO logins (account_id)
SELECT id FROM accounts WHERE (SELECT random() < 0.6) ORDER BY random() LIMIT 1
ON CONFLICT DO NOTHING;

-- The fuller the campus, the likelier that someone leaves.
UPDATE logins SET logged_out_at = now()
WHERE id = (SELECT id FROM logins WHERE logged_out_at IS NULL ORDER BY random() LIMIT 1)
  AND (SELECT random() < count(*) / 250.0 FROM logins WHERE logged_out_at IS NULL);

DELETE FROM logins
WHERE logged_out_at < now() - interval '1 day' OR id <= (SELECT max(id) - 5000 FROM logins);
