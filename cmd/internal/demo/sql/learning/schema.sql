CREATE TYPE activity_kind AS ENUM ('reading', 'video', 'quiz', 'forum', 'assignment');

CREATE TABLE activity (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    student_id  integer NOT NULL,
    course_code text NOT NULL,
    kind        activity_kind NOT NULL DEFAULT (enum_range(NULL::activity_kind))[1 + floor(5 * random() ^ 1.5)],
    minutes     integer NOT NULL DEFAULT 1 + floor(9 * random()),
    started_at  timestamptz NOT NULL DEFAULT now(),
    updated_at  timestamptz NOT NULL DEFAULT now()
);

-- Polling follows this column.
CREATE INDEX ON activity (updated_at);
