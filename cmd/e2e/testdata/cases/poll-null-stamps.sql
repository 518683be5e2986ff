-- engine: postgres
-- mode: poll
-- flags: --reconcile 0 --overlap 1ms
-- fault: A row whose stamp is NULL passes no comparison with the cursor, so it is never read.
-- setup
CREATE TABLE notes (id integer PRIMARY KEY, body text, updated_at timestamptz);
INSERT INTO notes VALUES (1, 'never edited', NULL), (2, 'neither', NULL);
-- view
SELECT * FROM src.notes;
-- change
INSERT INTO notes VALUES (3, 'stamped', now());
-- change
INSERT INTO notes VALUES (0, 'unstamped', NULL);
UPDATE notes SET body = 'edited' WHERE id = 1;
UPDATE notes SET body = 'stamp removed', updated_at = NULL WHERE id = 3;
