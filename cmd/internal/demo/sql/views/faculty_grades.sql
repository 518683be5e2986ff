SELECT c.faculty, count(*) AS enrolled, avg(e.grade) AS grade
FROM admin.enrolments e JOIN admin.courses c ON c.code = e.course_code
GROUP BY c.faculty
