-- A few of the students who are online.
SELECT coalesce(jsonb_agg(login), '[]')
FROM (
    SELECT student_id, logged_in_at FROM logins JOIN accounts ON accounts.id = account_id
    WHERE logged_out_at IS NULL
    ORDER BY random() LIMIT 2
) AS login;
