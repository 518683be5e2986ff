SELECT jsonb_agg(students) FROM students;
