CREATE TABLE courses (
    code    text PRIMARY KEY,
    title   text NOT NULL,
    faculty text NOT NULL,
    credits integer NOT NULL
);

CREATE TABLE students (
    id     integer PRIMARY KEY,
    name   text NOT NULL,
    region text NOT NULL
);

CREATE TABLE enrolments (
    student_id  integer REFERENCES students,
    course_code text REFERENCES courses,
    enrolled_at timestamptz NOT NULL DEFAULT now(),
    grade       numeric(3, 1) CHECK (grade BETWEEN 1 AND 10),
    graded_at   timestamptz,
    PRIMARY KEY (student_id, course_code)
);
