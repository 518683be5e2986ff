CREATE TABLE datasponge.warehouse (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    format   integer NOT NULL,
    lake     text NOT NULL
);

-- Every apply rewrites its version's row. The free space keeps those updates on their page.
CREATE TABLE datasponge.versions (
    name        text,
    version     integer,
    spec        jsonb NOT NULL,
    generation  bigint NOT NULL,
    fingerprint text NOT NULL,
    label       bytea,
    loaded      boolean NOT NULL,
    progress    jsonb NOT NULL,
    position    bytea,
    failure     text NOT NULL,
    -- The private tables without which the version must be rebuilt.
    tables      text[] NOT NULL,
    PRIMARY KEY (name, version)
) WITH (fillfactor = 30);

-- Apart from versions, so that stagers never wait for an applier.
CREATE TABLE datasponge.staged (
    name        text,
    version     integer,
    input       integer,
    partition   integer,
    next_offset bigint NOT NULL,
    PRIMARY KEY (name, version, input, partition)
) WITH (fillfactor = 30);

-- A load's inboxes are unlogged, so a crash or a failover empties them while their offsets
-- survive. It empties this table too, and that is how we know.
CREATE UNLOGGED TABLE datasponge.loading (
    name    text,
    version integer,
    PRIMARY KEY (name, version)
);
