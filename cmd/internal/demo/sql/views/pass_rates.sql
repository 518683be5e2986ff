SELECT course_code, round(100.0 * count(*) FILTER (WHERE grade >= 5.5) / count(*)) AS passed
FROM admin.enrolments GROUP BY course_code
