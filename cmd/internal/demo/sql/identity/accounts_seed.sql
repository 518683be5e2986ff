INSERT INTO accounts (username, student_id)
SELECT lower(replace(name, ' ', '.')), id
FROM jsonb_to_recordset($1) AS student (id integer, name text);
