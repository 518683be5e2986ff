-- engine: postgres
-- mode: poll
-- flags: --reconcile 0 --overlap 1ms --timestamp-column touched --incrementing-column serial_no
-- fault: With both columns, a row must be new by both, so a backdated insert or an update of an old row is lost.
-- setup
CREATE TABLE tickets (code text PRIMARY KEY, serial_no serial, state text, touched timestamptz DEFAULT now());
INSERT INTO tickets (code, state) VALUES ('a', 'open'), ('b', 'open');
-- view
SELECT * FROM src.tickets;
-- change
INSERT INTO tickets (code, state, touched) VALUES ('imported', 'closed', '2001-01-01');
-- change
UPDATE tickets SET state = 'closed', touched = now() WHERE code = 'a';
