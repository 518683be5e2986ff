CREATE TABLE accounts (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    username   text NOT NULL UNIQUE,
    student_id integer NOT NULL UNIQUE
);

CREATE TABLE logins (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account_id    integer NOT NULL REFERENCES accounts,
    device        text NOT NULL DEFAULT (ARRAY['laptop', 'phone', 'tablet'])[1 + floor(3 * random() ^ 2)],
    logged_in_at  timestamptz NOT NULL DEFAULT now(),
    logged_out_at timestamptz
);

CREATE UNIQUE INDEX one_open_login ON logins (account_id) WHERE logged_out_at IS NULL;
