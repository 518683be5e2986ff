INSERT INTO enrolments (student_id, course_code)
SELECT (SELECT id FROM students ORDER BY random() LIMIT 1), (SELECT code FROM courses ORDER BY random() LIMIT 1)
WHERE random() < 0.5
ON CONFLICT DO NOTHING;

UPDATE enrolments SET grade = 4 + 3 * (random() + random()), graded_at = now()
WHERE (student_id, course_code) = (SELECT student_id, course_code FROM enrolments WHERE grade IS NULL ORDER BY random() LIMIT 1)
  AND (SELECT random() < 0.15);

-- Students withdraw more often as the table grows, which bounds it.
DELETE FROM enrolments
WHERE (student_id, course_code) = (SELECT student_id, course_code FROM enrolments ORDER BY random() LIMIT 1)
  AND (SELECT random() < (count(*) - 1400) / 1000.0 FROM enrolments);
