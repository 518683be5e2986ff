-- engine: mysql
-- mode: log, diff
-- fault: Rows deleted or rewritten by a cascading foreign key never appear in the binlog, so the copy keeps them unchanged.
-- setup
CREATE TABLE albums (id INT PRIMARY KEY, title VARCHAR(20) NOT NULL) ENGINE = InnoDB;
CREATE TABLE studios (id INT PRIMARY KEY, name VARCHAR(20) NOT NULL) ENGINE = InnoDB;
CREATE TABLE tracks (id INT PRIMARY KEY, album_id INT NOT NULL, studio_id INT,
  FOREIGN KEY (album_id) REFERENCES albums (id) ON DELETE CASCADE ON UPDATE CASCADE,
  FOREIGN KEY (studio_id) REFERENCES studios (id) ON DELETE SET NULL) ENGINE = InnoDB;
INSERT INTO albums VALUES (1, 'dawn'), (2, 'noon'), (3, 'dusk');
INSERT INTO studios VALUES (7, 'attic'), (8, 'barn');
INSERT INTO tracks VALUES (1, 1, 7), (2, 1, 8), (3, 2, 7), (4, 3, 8), (5, 3, 7);
-- view
SELECT t.id AS track_id, t.album_id, coalesce(a.title, 'orphan') AS album_title, coalesce(t.studio_id::text, 'none') AS studio_text
FROM src.tracks AS t LEFT JOIN src.albums AS a ON a.id = t.album_id;
-- change
DELETE FROM albums WHERE id = 1;
UPDATE albums SET id = 20 WHERE id = 2;
DELETE FROM studios WHERE id = 8;
-- expect
-- 3|20|noon|7
-- 4|3|dusk|none
-- 5|3|dusk|7
