-- Some warehouses of format 1 have this table already.
--
-- How far a version may apply while a comparison waits for it. A row counts only while its
-- session holds the advisory lock in holder, so one that is killed holds nothing up.
CREATE TABLE IF NOT EXISTS datasponge.ceilings (
    name    text,
    version integer,
    holder  bigint,
    offsets jsonb NOT NULL,
    expires timestamptz NOT NULL,
    PRIMARY KEY (name, version, holder)
);
