-- engine: postgres
-- mode: log
-- fault: A partition has its own expression for a generated column, as it may since Postgres 16, and the parent's is used.
-- setup
CREATE TABLE fares (id integer PRIMARY KEY, net integer, gross integer GENERATED ALWAYS AS (net * 2) STORED) PARTITION BY RANGE (id);
CREATE TABLE fares_home PARTITION OF fares FOR VALUES FROM (0) TO (10);
DO $$ BEGIN
  EXECUTE format('CREATE TABLE fares_abroad (id integer NOT NULL, net integer, gross integer GENERATED ALWAYS AS (net * %s) STORED)',
    CASE WHEN current_setting('server_version_num')::int >= 160000 THEN 3 ELSE 2 END);
END $$;
ALTER TABLE fares ATTACH PARTITION fares_abroad DEFAULT;
INSERT INTO fares VALUES (1, 10), (11, 10);
-- view
SELECT * FROM src.fares;
-- change
INSERT INTO fares VALUES (2, 20), (12, 20);
UPDATE fares SET net = 5 WHERE id IN (1, 11);
