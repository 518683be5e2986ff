INSERT INTO logins (account_id)
SELECT id FROM accounts WHERE (SELECT random() < 0.6) ORDER BY random() LIMIT 1
ON CONFLICT DO NOTHING;

-- The fuller the campus, the likelier that someone leaves.
UPDATE logins SET logged_out_at = now()
WHERE id = (SELECT id FROM logins WHERE logged_out_at IS NULL ORDER BY random() LIMIT 1)
  AND (SELECT random() < count(*) / 250.0 FROM logins WHERE logged_out_at IS NULL);

-- The traffic is far faster than real students are. Keeping one login an hour for each bounds the table.
DELETE FROM logins
WHERE logged_out_at < now() - interval '1 day'
   OR logged_out_at IS NOT NULL AND logged_in_at >= date_trunc('hour', now())
      AND account_id IN (SELECT account_id FROM logins WHERE logged_out_at IS NULL AND logged_in_at >= date_trunc('hour', now()));
