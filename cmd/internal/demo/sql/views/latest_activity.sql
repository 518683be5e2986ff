SELECT a.id, split_part(s.name, ' ', 1) AS student, a.kind, c.title AS course
FROM learning.activity a
JOIN admin.students s ON s.id = a.student_id
JOIN admin.courses c ON c.code = a.course_code
ORDER BY a.id DESC LIMIT 20
