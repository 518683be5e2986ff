-- engine: mysql
-- mode: log, diff
-- fault: After an ALTER reorders ENUM labels or columns, binlog rows are decoded with the wrong table definition.
-- setup
CREATE TABLE tickets (id INT PRIMARY KEY, queue VARCHAR(20) NOT NULL, topic VARCHAR(20) NOT NULL, state ENUM('open', 'held', 'done') NOT NULL);
INSERT INTO tickets VALUES (1, 'desk', 'printer', 'open'), (2, 'desk', 'screen', 'held'), (3, 'field', 'cable', 'done');
-- view
SELECT id, queue, topic, state::text AS state_text FROM src.tickets;
-- change
INSERT INTO tickets (id, queue, topic, state) VALUES (4, 'field', 'router', 'open');
ALTER TABLE tickets MODIFY state ENUM('done', 'new, unread', 'open', 'held') NOT NULL;
INSERT INTO tickets (id, queue, topic, state) VALUES (5, 'desk', 'mouse', 'open');
ALTER TABLE tickets MODIFY topic VARCHAR(20) NOT NULL AFTER id;
INSERT INTO tickets (id, queue, topic, state) VALUES (6, 'field', 'mast', 'new, unread');
UPDATE tickets SET state = 'done' WHERE id = 1;
-- expect
-- 1|desk|printer|done
-- 2|desk|screen|held
-- 3|field|cable|done
-- 4|field|router|open
-- 5|desk|mouse|open
-- 6|field|mast|new, unread
