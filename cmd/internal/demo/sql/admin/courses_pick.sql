-- Adds to each login in $1 one of its student's courses: the same one for as long as that login lasts.
SELECT coalesce(jsonb_agg(login || jsonb_build_object('course_code', course_code)), '[]')
FROM jsonb_array_elements($1) AS login,
LATERAL (
    SELECT course_code FROM enrolments
    WHERE student_id = (login ->> 'student_id')::integer
    ORDER BY md5(course_code || (login ->> 'logged_in_at'))
    LIMIT 1
) AS picked;
