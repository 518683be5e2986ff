SELECT a.id, s.name AS student, a.kind, c.title AS course
FROM learning.activity a
JOIN admin.students s ON s.id = a.student_id
JOIN admin.courses c ON c.code = a.course_code
ORDER BY a.id DESC LIMIT 20
