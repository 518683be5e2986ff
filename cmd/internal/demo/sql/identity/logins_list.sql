-- The logins that have left activity behind: all that are open, and a sample of the others.
SELECT jsonb_agg(login)
FROM (
    SELECT student_id, logged_in_at, logged_out_at FROM logins JOIN accounts ON accounts.id = account_id
    WHERE logged_out_at IS NULL OR logins.id % 10 = 0
) AS login;
