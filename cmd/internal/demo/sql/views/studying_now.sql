SELECT s.region, count(*) AS online
FROM identity.logins l
JOIN identity.accounts a ON a.id = l.account_id
JOIN admin.students s ON s.id = a.student_id
WHERE l.logged_out_at IS NULL GROUP BY s.region
