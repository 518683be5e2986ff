INSERT INTO courses VALUES
    ('CS101', 'Programming', 'Computing', 5),
    ('CS210', 'Databases', 'Computing', 5),
    ('CS330', 'Machine Learning', 'Computing', 10),
    ('HU110', 'Art History', 'Humanities', 5),
    ('HU240', 'Ethics', 'Humanities', 5),
    ('LA100', 'Contract Law', 'Law', 10),
    ('LA220', 'Privacy Law', 'Law', 5),
    ('PS105', 'Social Psychology', 'Humanities', 5),
    ('PS215', 'Statistics', 'Science', 10),
    ('SC120', 'Climate Science', 'Science', 5),
    ('SC230', 'Ecology', 'Science', 5),
    ('SC310', 'Astronomy', 'Science', 10);

-- Every first name with every last name, so that no two students share one.
INSERT INTO students
SELECT row_number() OVER (ORDER BY random()), first || ' ' || last,
       (ARRAY['Capital', 'Coast', 'Highlands', 'Abroad'])[1 + floor(4 * random() ^ 1.5)]
FROM unnest(string_to_array('Ada Amir Bea Chen Dara Elif Femi Gus Hana Ines Jon Kofi Lena Mateo Noor Omar Priya Rosa Sven Tariq Uma Vera Wim Yuki Zoe', ' ')) AS first,
     unnest(string_to_array('Abara Bakker Costa Demir Eze Fischer Garcia Haddad Ito Jansen Kim Larsen Mensah Novak Okafor Patel Quinn Rossi Silva Tanaka Uddin Visser Weber Young', ' ')) AS last;

INSERT INTO enrolments (student_id, course_code, enrolled_at)
SELECT id, (SELECT array_agg(code ORDER BY md5(code)) FROM courses)[1 + floor(12 * random() ^ 1.2)],
       now() - random() * interval '90 days'
FROM students, generate_series(1, 3)
ON CONFLICT DO NOTHING;

UPDATE enrolments
SET grade = 4 + 3 * (random() + random()), graded_at = enrolled_at + random() * (now() - enrolled_at)
WHERE random() < 0.4;
