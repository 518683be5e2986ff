-- engine: postgres
-- mode: log
-- fault: Rows that shared a key while the table had none are taken for one row.
-- setup
CREATE TABLE badges (id integer PRIMARY KEY, holder text);
ALTER TABLE badges REPLICA IDENTITY FULL;
INSERT INTO badges VALUES (1, 'ada'), (2, 'lin');
-- view
SELECT * FROM src.badges;
-- change
ALTER TABLE badges DROP CONSTRAINT badges_pkey;
INSERT INTO badges VALUES (1, 'bob');
DELETE FROM badges WHERE holder = 'ada';
ALTER TABLE badges ADD PRIMARY KEY (id);
