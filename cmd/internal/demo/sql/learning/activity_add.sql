INSERT INTO activity (student_id, course_code)
SELECT student_id, course_code FROM jsonb_to_recordset($1) AS login (student_id integer, course_code text);
