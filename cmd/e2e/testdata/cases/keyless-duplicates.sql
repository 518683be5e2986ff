-- engine: postgres
-- mode: log, diff
-- fault: A table without a key is refused, or its identical rows are merged so that deleting one copy removes them all.
-- setup
CREATE TABLE gate_scans (gate text, badge integer);
ALTER TABLE gate_scans REPLICA IDENTITY FULL;
INSERT INTO gate_scans VALUES ('north', 7), ('north', 7), ('north', 7), ('south', NULL), ('south', NULL), ('dock', 9);
-- view
SELECT gate, badge, count(*) AS copies FROM src.gate_scans GROUP BY gate, badge;
-- change
DELETE FROM gate_scans WHERE ctid = (SELECT ctid FROM gate_scans WHERE gate = 'north' LIMIT 1);
UPDATE gate_scans SET badge = 8 WHERE ctid = (SELECT ctid FROM gate_scans WHERE gate = 'south' LIMIT 1);
INSERT INTO gate_scans VALUES ('dock', 9), ('dock', 9), (NULL, NULL);
