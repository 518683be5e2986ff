-- engine: postgres
-- mode: log, poll, diff
-- flags: --reconcile 0
-- fault: After a table gets another key, each row is there twice, under its old key and its new one.
-- diffed: enrolments
-- setup
CREATE TABLE enrolments (id integer PRIMARY KEY, student text NOT NULL, course text NOT NULL, updated_at timestamptz DEFAULT now());
INSERT INTO enrolments VALUES (1, 'ada', 'maths'), (2, 'ada', 'art'), (3, 'lin', 'art');
-- view
SELECT id, student, course FROM src.enrolments;
-- change
ALTER TABLE enrolments DROP CONSTRAINT enrolments_pkey, ADD PRIMARY KEY (student, course);
INSERT INTO enrolments VALUES (1, 'lin', 'maths');
-- change
ALTER TABLE enrolments DROP CONSTRAINT enrolments_pkey;
INSERT INTO enrolments TABLE enrolments;
-- change
DELETE FROM enrolments WHERE ctid NOT IN (SELECT min(ctid) FROM enrolments WHERE id < 3 GROUP BY id);
ALTER TABLE enrolments ADD PRIMARY KEY (id);
-- change
ALTER TABLE enrolments ALTER COLUMN id TYPE text USING 'e' || id;
