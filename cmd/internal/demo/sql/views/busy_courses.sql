SELECT c.title AS course, count(*) AS activities, sum(a.minutes) AS minutes
FROM learning.activity a JOIN admin.courses c ON c.code = a.course_code
GROUP BY c.title
