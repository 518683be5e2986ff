SELECT jsonb_agg(login)
FROM (SELECT student_id, logged_in_at, logged_out_at FROM logins JOIN accounts ON accounts.id = account_id) AS login;
