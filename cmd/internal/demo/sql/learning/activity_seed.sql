-- Activity comes in runs, one for each login in $1, with the gaps between them that mark study periods.
INSERT INTO activity (student_id, course_code, started_at, updated_at)
SELECT student_id, course_code, at, at
FROM jsonb_to_recordset($1) AS login (student_id integer, course_code text, logged_in_at timestamptz, logged_out_at timestamptz),
     generate_series(logged_in_at, coalesce(logged_out_at, now()), interval '10 minutes') AS at
ORDER BY at;
