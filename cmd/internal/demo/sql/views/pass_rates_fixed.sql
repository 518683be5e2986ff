SELECT course_code, round(100.0 * count(*) FILTER (WHERE grade >= 5.5) / count(*)) AS passed
FROM admin.enrolments WHERE grade IS NOT NULL GROUP BY course_code
