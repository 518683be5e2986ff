SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA datasponge;
CREATE SCHEMA views;
CREATE FUNCTION datasponge.files(tables text[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (
        SELECT coalesce(jsonb_object_agg(relation::oid, pg_relation_filenode(relation)), '{}')
        FROM unnest(tables) AS name, to_regclass(name) AS relation
        WHERE relation IS NOT NULL
    ) || jsonb_build_object('witnesses', (SELECT count(*) FROM datasponge."~witness"));
END
$$;
CREATE FUNCTION datasponge.guest_gate(statement text, answers boolean) RETURNS SETOF record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    touched bigint;
BEGIN
    IF current_user <> 'datasponge_16384_10_guest' OR NOT (pg_has_role(session_user, current_user, 'MEMBER') OR EXISTS (
        SELECT FROM pg_auth_members WHERE pg_get_userbyid(roleid) = current_user AND pg_get_userbyid(member) = session_user)) THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the warehouse''s user may call datasponge.guest_gate, and only while datasponge_16384_10_guest owns it';
    END IF;
    IF answers THEN
        RETURN QUERY EXECUTE statement;
    ELSE
        EXECUTE statement;
        GET DIAGNOSTICS touched = ROW_COUNT;
        RETURN QUERY SELECT touched;
    END IF;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', false), pg_catalog.pg_advisory_unlock_all();
END
$$;
CREATE FUNCTION datasponge.rated_v1_4d8479f704_gate(statement text, answers boolean) RETURNS SETOF record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    touched bigint;
BEGIN
    IF current_user <> 'datasponge_16384_10_4d8479f704_rated_v1' OR NOT (pg_has_role(session_user, current_user, 'MEMBER') OR EXISTS (
        SELECT FROM pg_auth_members WHERE pg_get_userbyid(roleid) = current_user AND pg_get_userbyid(member) = session_user)) THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the warehouse''s user may call datasponge.rated_v1_4d8479f704_gate, and only while datasponge_16384_10_4d8479f704_rated_v1 owns it';
    END IF;
    IF answers THEN
        RETURN QUERY EXECUTE statement;
    ELSE
        EXECUTE statement;
        GET DIAGNOSTICS touched = ROW_COUNT;
        RETURN QUERY SELECT touched;
    END IF;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', false), pg_catalog.pg_advisory_unlock_all();
END
$$;
CREATE FUNCTION datasponge.rated_v2_9197f5fec6_gate(statement text, answers boolean) RETURNS SETOF record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    touched bigint;
BEGIN
    IF current_user <> 'datasponge_16384_10_9197f5fec6_rated_v2' OR NOT (pg_has_role(session_user, current_user, 'MEMBER') OR EXISTS (
        SELECT FROM pg_auth_members WHERE pg_get_userbyid(roleid) = current_user AND pg_get_userbyid(member) = session_user)) THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the warehouse''s user may call datasponge.rated_v2_9197f5fec6_gate, and only while datasponge_16384_10_9197f5fec6_rated_v2 owns it';
    END IF;
    IF answers THEN
        RETURN QUERY EXECUTE statement;
    ELSE
        EXECUTE statement;
        GET DIAGNOSTICS touched = ROW_COUNT;
        RETURN QUERY SELECT touched;
    END IF;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', false), pg_catalog.pg_advisory_unlock_all();
END
$$;
CREATE FUNCTION datasponge.rates_v1_b5f05e414b_gate(statement text, answers boolean) RETURNS SETOF record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    touched bigint;
BEGIN
    IF current_user <> 'datasponge_16384_10_b5f05e414b_rates_v1' OR NOT (pg_has_role(session_user, current_user, 'MEMBER') OR EXISTS (
        SELECT FROM pg_auth_members WHERE pg_get_userbyid(roleid) = current_user AND pg_get_userbyid(member) = session_user)) THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the warehouse''s user may call datasponge.rates_v1_b5f05e414b_gate, and only while datasponge_16384_10_b5f05e414b_rates_v1 owns it';
    END IF;
    IF answers THEN
        RETURN QUERY EXECUTE statement;
    ELSE
        EXECUTE statement;
        GET DIAGNOSTICS touched = ROW_COUNT;
        RETURN QUERY SELECT touched;
    END IF;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', false), pg_catalog.pg_advisory_unlock_all();
END
$$;
CREATE FUNCTION datasponge.rates_v1_b5f05e414b_outbox_note() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$BEGIN
    IF to_regclass('datasponge.rates_v1_b5f05e414b_outbox') IS NULL THEN
        RETURN NULL;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO datasponge.rates_v1_b5f05e414b_outbox SELECT (SELECT max(number) + 1 FROM datasponge.rates_v1_b5f05e414b_outbox_batches), -1, result."name", result."prices" FROM gone AS result;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO datasponge.rates_v1_b5f05e414b_outbox SELECT (SELECT max(number) + 1 FROM datasponge.rates_v1_b5f05e414b_outbox_batches), 1, result."name", result."prices" FROM come AS result;
    END IF;
    RETURN NULL;
END
$$;
CREATE FUNCTION datasponge.rates_v1_b5f05e414b_outbox_seal(timestamp with time zone, text) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $_$DECLARE
    open_batch bigint := (SELECT max(number) + 1 FROM datasponge.rates_v1_b5f05e414b_outbox_batches);
    were_twins boolean := (SELECT min(hash) FROM datasponge.rates_v1_b5f05e414b_outbox_twins) IS NOT NULL;
BEGIN
    IF NOT EXISTS (SELECT FROM datasponge.rates_v1_b5f05e414b_outbox WHERE batch = open_batch) THEN
        RETURN;
    END IF;
    WITH suspects AS MATERIALIZED (
        SELECT DISTINCT hash_record_extended(ROW(c1), 0) AS hash
        FROM datasponge.rates_v1_b5f05e414b_outbox WHERE batch = open_batch
        GROUP BY c1 HAVING sum(sign) > 0 OR were_twins
    ), cleared AS (
        DELETE FROM datasponge.rates_v1_b5f05e414b_outbox_twins WHERE were_twins AND hash = ANY (ARRAY(TABLE suspects))
    )
    INSERT INTO datasponge.rates_v1_b5f05e414b_outbox_twins
    SELECT * FROM suspects, LATERAL (SELECT ROW(result."name")::text, count(*), num_nulls(result."name") > 0 FROM datasponge.rates_v1_b5f05e414b_result AS result WHERE hash_record_extended(ROW(result."name"), 0) = suspects.hash GROUP BY result."name" HAVING count(*) > 1 OR num_nulls(result."name") > 0) AS twins;
    IF (SELECT min(hash) FROM datasponge.rates_v1_b5f05e414b_outbox_twins) IS NULL THEN
        INSERT INTO datasponge.rates_v1_b5f05e414b_outbox_batches VALUES (open_batch, extract(epoch FROM clock_timestamp()) * 1000000, $1, $2);
    ELSIF (SELECT count(*) FROM datasponge.rates_v1_b5f05e414b_outbox WHERE batch = open_batch) > 10000 THEN
        DELETE FROM datasponge.rates_v1_b5f05e414b_outbox;
        DELETE FROM datasponge.rates_v1_b5f05e414b_outbox_batches;
        INSERT INTO datasponge.rates_v1_b5f05e414b_outbox_batches VALUES (open_batch, extract(epoch FROM clock_timestamp()) * 1000000);
    END IF;
END
$_$;
CREATE FUNCTION datasponge.sales_v1_8cc2996b22_gate(statement text, answers boolean) RETURNS SETOF record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    touched bigint;
BEGIN
    IF current_user <> 'datasponge_16384_10_8cc2996b22_sales_v1' OR NOT (pg_has_role(session_user, current_user, 'MEMBER') OR EXISTS (
        SELECT FROM pg_auth_members WHERE pg_get_userbyid(roleid) = current_user AND pg_get_userbyid(member) = session_user)) THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the warehouse''s user may call datasponge.sales_v1_8cc2996b22_gate, and only while datasponge_16384_10_8cc2996b22_sales_v1 owns it';
    END IF;
    IF answers THEN
        RETURN QUERY EXECUTE statement;
    ELSE
        EXECUTE statement;
        GET DIAGNOSTICS touched = ROW_COUNT;
        RETURN QUERY SELECT touched;
    END IF;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', false), pg_catalog.pg_advisory_unlock_all();
END
$$;
CREATE FUNCTION datasponge.tenth_v1_04e720feea_gate(statement text, answers boolean) RETURNS SETOF record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    touched bigint;
BEGIN
    IF current_user <> 'datasponge_16384_10_04e720feea_tenth_v1' OR NOT (pg_has_role(session_user, current_user, 'MEMBER') OR EXISTS (
        SELECT FROM pg_auth_members WHERE pg_get_userbyid(roleid) = current_user AND pg_get_userbyid(member) = session_user)) THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the warehouse''s user may call datasponge.tenth_v1_04e720feea_gate, and only while datasponge_16384_10_04e720feea_tenth_v1 owns it';
    END IF;
    IF answers THEN
        RETURN QUERY EXECUTE statement;
    ELSE
        EXECUTE statement;
        GET DIAGNOSTICS touched = ROW_COUNT;
        RETURN QUERY SELECT touched;
    END IF;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', false), pg_catalog.pg_advisory_unlock_all();
END
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE datasponge.ceilings (
    name text NOT NULL,
    version integer NOT NULL,
    holder bigint NOT NULL,
    offsets jsonb NOT NULL,
    expires timestamp with time zone NOT NULL
);
CREATE UNLOGGED TABLE datasponge.loading (
    name text NOT NULL,
    version integer NOT NULL
);
CREATE TABLE datasponge.rated_v1_4d8479f704_inbox0 (
    "offset" bigint NOT NULL,
    sequence bigint NOT NULL,
    committed timestamp with time zone,
    partition integer NOT NULL,
    deleted boolean NOT NULL,
    key bytea NOT NULL,
    transaction text NOT NULL,
    v1 text,
    v2 text,
    v3 text,
    revises boolean NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='2000000000');
CREATE TABLE datasponge.rated_v1_4d8479f704_input0 (
    id integer NOT NULL,
    region text,
    cents integer
);
CREATE TABLE datasponge.rated_v1_4d8479f704_result (
    datasponge_hash bigint,
    id integer,
    region text,
    cents integer
);
CREATE TABLE datasponge.rated_v2_9197f5fec6_inbox0 (
    "offset" bigint NOT NULL,
    sequence bigint NOT NULL,
    committed timestamp with time zone,
    partition integer NOT NULL,
    deleted boolean NOT NULL,
    key bytea NOT NULL,
    transaction text NOT NULL,
    v1 text,
    v2 text,
    revises boolean NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='2000000000');
CREATE TABLE datasponge.rated_v2_9197f5fec6_inbox1 (
    "offset" bigint NOT NULL,
    sequence bigint NOT NULL,
    committed timestamp with time zone,
    partition integer NOT NULL,
    deleted boolean NOT NULL,
    key bytea NOT NULL,
    transaction text NOT NULL,
    v1 text,
    v2 text,
    v3 text,
    revises boolean NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='2000000000');
CREATE TABLE datasponge.rated_v2_9197f5fec6_input0 (
    id integer NOT NULL,
    region text
);
CREATE TABLE datasponge.rated_v2_9197f5fec6_input1 (
    code text NOT NULL,
    name text,
    rate numeric(5,2)
);
CREATE TABLE datasponge.rated_v2_9197f5fec6_result (
    datasponge_hash bigint,
    id integer,
    name text,
    rate numeric(5,2)
);
CREATE TABLE datasponge.rated_v2_9197f5fec6_stage1 (
    datasponge_hash bigint,
    c1 integer,
    c2 text
);
CREATE UNLOGGED TABLE datasponge.rated_v2_9197f5fec6_stage1_pending (
    batch bigint,
    sign integer,
    x1 integer,
    x2 text
);
CREATE UNLOGGED TABLE datasponge.rated_v2_9197f5fec6_stage2_pending (
    batch bigint,
    sign integer,
    x1 bigint
);
CREATE TABLE datasponge.rates_v1_b5f05e414b_inbox0 (
    "offset" bigint NOT NULL,
    sequence bigint NOT NULL,
    committed timestamp with time zone,
    partition integer NOT NULL,
    deleted boolean NOT NULL,
    key bytea NOT NULL,
    transaction text NOT NULL,
    v1 text,
    v2 text,
    v3 text,
    revises boolean NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='2000000000');
CREATE TABLE datasponge.rates_v1_b5f05e414b_input0 (
    id bigint NOT NULL,
    name text,
    price bigint
);
CREATE TABLE datasponge.rates_v1_b5f05e414b_outbox (
    batch bigint NOT NULL,
    sign smallint NOT NULL,
    c1 text,
    c2 jsonb
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='2000000000');
CREATE TABLE datasponge.rates_v1_b5f05e414b_outbox_batches (
    number bigint NOT NULL,
    sealed bigint NOT NULL,
    committed timestamp with time zone,
    transaction text
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='2000000000');
CREATE TABLE datasponge.rates_v1_b5f05e414b_outbox_twins (
    hash bigint NOT NULL,
    spelled text NOT NULL,
    copies bigint NOT NULL,
    incomplete boolean NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='2000000000');
CREATE TABLE datasponge.rates_v1_b5f05e414b_result (
    datasponge_hash bigint,
    name text,
    prices jsonb
);
CREATE TABLE datasponge.rates_v1_b5f05e414b_stage1 (
    datasponge_hash bigint,
    c1 text,
    c2 bigint,
    c3 bigint,
    c4 bigint
);
CREATE UNLOGGED TABLE datasponge.rates_v1_b5f05e414b_stage1_pending (
    batch bigint,
    sign integer,
    x1 text,
    x2 bigint,
    x3 bigint,
    x4 bigint
);
CREATE TABLE datasponge.rates_v1_b5f05e414b_stage2 (
    datasponge_hash bigint,
    c1 text,
    c2 bigint[],
    c3 jsonb[]
);
CREATE UNLOGGED TABLE datasponge.rates_v1_b5f05e414b_stage2_pending (
    batch bigint,
    sign integer,
    x1 bigint
);
CREATE UNLOGGED TABLE datasponge.rates_v1_b5f05e414b_stage3_pending (
    batch bigint,
    sign integer,
    x1 bigint
);
CREATE TABLE datasponge.sales_v1_8cc2996b22_groups (
    hash bigint,
    k1 text,
    members bigint,
    count_x1 bigint,
    sum_x1 numeric
);
CREATE TABLE datasponge.sales_v1_8cc2996b22_inbox0 (
    "offset" bigint NOT NULL,
    sequence bigint NOT NULL,
    committed timestamp with time zone,
    partition integer NOT NULL,
    deleted boolean NOT NULL,
    key bytea NOT NULL,
    transaction text NOT NULL,
    v1 text,
    v2 text,
    v3 text,
    revises boolean NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='2000000000');
CREATE TABLE datasponge.sales_v1_8cc2996b22_input0 (
    id integer NOT NULL,
    region text,
    cents integer
);
CREATE TABLE datasponge.sales_v1_8cc2996b22_result (
    datasponge_hash bigint,
    region text,
    orders bigint,
    cents bigint
);
CREATE TABLE datasponge.staged (
    name text NOT NULL,
    version integer NOT NULL,
    input integer NOT NULL,
    partition integer NOT NULL,
    next_offset bigint NOT NULL
)
WITH (fillfactor='30');
CREATE TABLE datasponge.tenth_v1_04e720feea_inbox0 (
    "offset" bigint NOT NULL,
    sequence bigint NOT NULL,
    committed timestamp with time zone,
    partition integer NOT NULL,
    deleted boolean NOT NULL,
    key bytea NOT NULL,
    transaction text NOT NULL,
    v1 text,
    v2 text,
    v3 text,
    revises boolean NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='2000000000');
CREATE TABLE datasponge.tenth_v1_04e720feea_input0 (
    _sequence bigint NOT NULL,
    id integer,
    cents integer
);
CREATE TABLE datasponge.tenth_v1_04e720feea_result (
    datasponge_hash bigint,
    count bigint
);
CREATE TABLE datasponge.versions (
    name text NOT NULL,
    version integer NOT NULL,
    spec jsonb NOT NULL,
    generation bigint NOT NULL,
    fingerprint text NOT NULL,
    label bytea,
    loaded boolean NOT NULL,
    progress jsonb NOT NULL,
    "position" bytea,
    failure text NOT NULL,
    tables text[] NOT NULL,
    result text,
    files jsonb
)
WITH (fillfactor='30');
CREATE TABLE datasponge.warehouse (
    only_row boolean DEFAULT true NOT NULL,
    format integer NOT NULL,
    lake text NOT NULL,
    CONSTRAINT warehouse_only_row_check CHECK (only_row)
);
CREATE TABLE datasponge."~witness" (
    present boolean
);
CREATE VIEW views.rated_v2 AS
 SELECT rated_v2_9197f5fec6_result.id,
    rated_v2_9197f5fec6_result.name,
    rated_v2_9197f5fec6_result.rate
   FROM datasponge.rated_v2_9197f5fec6_result;
CREATE VIEW views.rated AS
 SELECT rated_v2.id,
    rated_v2.name,
    rated_v2.rate
   FROM views.rated_v2;
CREATE VIEW views.rated_v1 AS
 SELECT rated_v1_4d8479f704_result.id,
    rated_v1_4d8479f704_result.region,
    rated_v1_4d8479f704_result.cents
   FROM datasponge.rated_v1_4d8479f704_result;
CREATE VIEW views.rates_v1 AS
 SELECT rates_v1_b5f05e414b_result.name,
    rates_v1_b5f05e414b_result.prices
   FROM datasponge.rates_v1_b5f05e414b_result;
CREATE VIEW views.rates AS
 SELECT rates_v1.name,
    rates_v1.prices
   FROM views.rates_v1;
CREATE VIEW views.sales_v1 AS
 SELECT sales_v1_8cc2996b22_result.region,
    sales_v1_8cc2996b22_result.orders,
    sales_v1_8cc2996b22_result.cents
   FROM datasponge.sales_v1_8cc2996b22_result;
CREATE VIEW views.sales AS
 SELECT sales_v1.region,
    sales_v1.orders,
    sales_v1.cents
   FROM views.sales_v1;
CREATE VIEW views.tenth_v1 AS
 SELECT tenth_v1_04e720feea_result.count
   FROM datasponge.tenth_v1_04e720feea_result;
CREATE VIEW views.tenth AS
 SELECT tenth_v1.count
   FROM views.tenth_v1;
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (7, 'r1', 700);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (8, 'r2', 800);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (9, 'r0', 900);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (12, 'r0', 1200);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (14, 'r2', 1400);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (17, 'r2', 1700);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (21, 'r0', 2100);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (22, 'r1', 2200);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (23, 'r2', 2300);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (24, 'r0', 2400);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (27, 'r0', 2700);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (28, 'r1', 2800);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (33, 'r0', 3300);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (36, 'r0', 3600);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (38, 'r2', 3800);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (3, 'r0', 300);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (4, 'r1', 400);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (6, 'r0', 600);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (11, 'r2', 1100);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (13, 'r1', 1300);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (16, 'r1', 1600);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (18, 'r0', 1800);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (19, 'r1', 1900);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (26, 'r2', 2600);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (29, 'r2', 2900);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (31, 'r1', 3100);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (32, 'r2', 3200);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (34, 'r1', 3400);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (37, 'r1', 3700);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (39, 'r0', 3900);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (41, 'new', 7);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (5, 'r2', 502);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (10, 'r1', 1002);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (15, 'r0', 1502);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (20, 'r2', 2002);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (25, 'r1', 2502);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (30, 'r0', 3002);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (35, 'r2', 3502);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (40, 'r1', 4002);
INSERT INTO datasponge.rated_v1_4d8479f704_input0 VALUES (42, 'new', 7);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (5103566766663131014, 7, 'r1', 700);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (1341164690181819110, 8, 'r2', 800);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (888504358887543805, 9, 'r0', 900);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (3378511183932987931, 12, 'r0', 1200);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-2249600599754655912, 14, 'r2', 1400);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (6832006541664984796, 17, 'r2', 1700);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (7052175917246816136, 21, 'r0', 2100);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (6498584285861204682, 22, 'r1', 2200);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (2014829072120735133, 23, 'r2', 2300);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-6847170966759253531, 24, 'r0', 2400);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-732046304838874638, 27, 'r0', 2700);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (6187943839076150202, 28, 'r1', 2800);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (7591774310496501769, 33, 'r0', 3300);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (768606534484205059, 36, 'r0', 3600);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (4281999960280804692, 38, 'r2', 3800);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (5435564391756686456, 3, 'r0', 300);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-8177121342454482448, 4, 'r1', 400);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-2997937189881093138, 6, 'r0', 600);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (1495526321868981465, 11, 'r2', 1100);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (5895709241171399367, 13, 'r1', 1300);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-8725284814634521023, 16, 'r1', 1600);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-4334481985405853901, 18, 'r0', 1800);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-8231323908954253948, 19, 'r1', 1900);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-112104538735054407, 26, 'r2', 2600);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-8032910828049226271, 29, 'r2', 2900);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-8553734787699117365, 31, 'r1', 3100);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-4383058378772528262, 32, 'r2', 3200);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (7391126678276755136, 34, 'r1', 3400);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-1674739709784222360, 37, 'r1', 3700);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-2218707445207031245, 39, 'r0', 3900);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (2762602866397385686, 41, 'new', 7);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-6183879102271340590, 30, 'r0', 3002);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-4966453941145913172, 42, 'new', 7);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-3096043065203760269, 25, 'r1', 2502);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-2942073166143431564, 15, 'r0', 1502);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (-1982552509182161493, 20, 'r2', 2002);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (2280601056750524418, 10, 'r1', 1002);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (6125496620552042940, 40, 'r1', 4002);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (7000869429373109943, 35, 'r2', 3502);
INSERT INTO datasponge.rated_v1_4d8479f704_result VALUES (8940947612807500931, 5, 'r2', 502);
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (5, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (7, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (8, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (9, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (10, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (12, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (14, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (17, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (21, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (22, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (23, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (24, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (25, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (27, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (28, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (33, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (36, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (38, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (3, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (4, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (6, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (11, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (13, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (15, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (16, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (18, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (19, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (20, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (26, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (29, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (30, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (31, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (32, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (34, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (35, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (37, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (39, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (40, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (41, 'new');
INSERT INTO datasponge.rated_v2_9197f5fec6_input0 VALUES (42, 'new');
INSERT INTO datasponge.rated_v2_9197f5fec6_input1 VALUES ('r0', 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_input1 VALUES ('r1', NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (1850595417907312559, 5, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (5262497603647901562, 7, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-6785906337764898652, 8, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (2941124924668936091, 9, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (7761389171017186971, 10, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-236536705255175200, 12, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (6904227482609482054, 14, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (8126552215247054633, 17, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (7663539273893621451, 21, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-7466057456575056207, 22, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (7195890466536037077, 23, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (2073629350701894287, 24, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (3775575537587809509, 25, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-4809680369458345026, 27, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-2706010841853409647, 28, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-4087883870458818343, 33, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-1287636960005748717, 36, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (6670609874990766121, 38, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (4414183665899843885, 3, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (5368451249832175665, 4, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-8971405070911336557, 6, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (1695590770591234197, 11, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-1832322628246731185, 13, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (653608465482563046, 15, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-7155675574485909937, 16, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (4575683314737577745, 18, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-3265065734594270055, 19, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-3263505770335499882, 20, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-9195435582013942158, 26, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (5517253609503476259, 29, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-6230797240338464086, 30, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (7771543452488211701, 31, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-1313708666011754072, 32, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-3573618362758583904, 34, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (8296788159008525383, 35, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-1409724859275453329, 37, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-8634126489794093988, 39, 'Øst', 1.50);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-3196762495201319948, 40, NULL, 'NaN');
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (6258175142193550699, 41, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_result VALUES (-7065116356331298824, 42, NULL, NULL);
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (1850595417907312559, 5, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (5262497603647901562, 7, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-6785906337764898652, 8, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (2941124924668936091, 9, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (7761389171017186971, 10, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-236536705255175200, 12, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (6904227482609482054, 14, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (8126552215247054633, 17, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (7663539273893621451, 21, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-7466057456575056207, 22, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (7195890466536037077, 23, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (2073629350701894287, 24, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (3775575537587809509, 25, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-4809680369458345026, 27, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-2706010841853409647, 28, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-4087883870458818343, 33, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-1287636960005748717, 36, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (6670609874990766121, 38, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (4414183665899843885, 3, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (5368451249832175665, 4, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-8971405070911336557, 6, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (1695590770591234197, 11, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-1832322628246731185, 13, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (653608465482563046, 15, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-7155675574485909937, 16, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (4575683314737577745, 18, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-3265065734594270055, 19, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-3263505770335499882, 20, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-9195435582013942158, 26, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (5517253609503476259, 29, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-6230797240338464086, 30, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (7771543452488211701, 31, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-1313708666011754072, 32, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-3573618362758583904, 34, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (8296788159008525383, 35, 'r2');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-1409724859275453329, 37, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-8634126489794093988, 39, 'r0');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-3196762495201319948, 40, 'r1');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (6258175142193550699, 41, 'new');
INSERT INTO datasponge.rated_v2_9197f5fec6_stage1 VALUES (-7065116356331298824, 42, 'new');
INSERT INTO datasponge.rates_v1_b5f05e414b_input0 VALUES (2, 'jam', 3);
INSERT INTO datasponge.rates_v1_b5f05e414b_input0 VALUES (4, 'oat', 5);
INSERT INTO datasponge.rates_v1_b5f05e414b_input0 VALUES (1, 'tea', 2);
INSERT INTO datasponge.rates_v1_b5f05e414b_input0 VALUES (3, 'rye', 4);
INSERT INTO datasponge.rates_v1_b5f05e414b_outbox_batches VALUES (1, 1798624154599012, NULL, NULL);
INSERT INTO datasponge.rates_v1_b5f05e414b_result VALUES (3690946960329755700, 'tea', '[{"price": 2}]');
INSERT INTO datasponge.rates_v1_b5f05e414b_result VALUES (-522986839121608049, 'jam', '[{"price": 3}]');
INSERT INTO datasponge.rates_v1_b5f05e414b_result VALUES (7159708475050803750, 'rye', '[{"price": 4}]');
INSERT INTO datasponge.rates_v1_b5f05e414b_result VALUES (4653143142278015503, 'oat', '[{"price": 5}]');
INSERT INTO datasponge.rates_v1_b5f05e414b_stage1 VALUES (7628944986755210187, 'jam', 2, 3, -522986839121608049);
INSERT INTO datasponge.rates_v1_b5f05e414b_stage1 VALUES (-5598608644775479522, 'oat', 4, 5, 4653143142278015503);
INSERT INTO datasponge.rates_v1_b5f05e414b_stage1 VALUES (8676460654378269885, 'tea', 1, 2, 3690946960329755700);
INSERT INTO datasponge.rates_v1_b5f05e414b_stage1 VALUES (4278151584618001758, 'rye', 3, 4, 7159708475050803750);
INSERT INTO datasponge.rates_v1_b5f05e414b_stage2 VALUES (3690946960329755700, 'tea', '{1}', '{2}');
INSERT INTO datasponge.rates_v1_b5f05e414b_stage2 VALUES (-522986839121608049, 'jam', '{2}', '{3}');
INSERT INTO datasponge.rates_v1_b5f05e414b_stage2 VALUES (7159708475050803750, 'rye', '{3}', '{4}');
INSERT INTO datasponge.rates_v1_b5f05e414b_stage2 VALUES (4653143142278015503, 'oat', '{4}', '{5}');
INSERT INTO datasponge.sales_v1_8cc2996b22_groups VALUES (758196653551110464, 'r2', 12, 12, 25806);
INSERT INTO datasponge.sales_v1_8cc2996b22_groups VALUES (2861721587863069938, 'r0', 13, 13, 27304);
INSERT INTO datasponge.sales_v1_8cc2996b22_groups VALUES (-8050228737323060665, 'new', 2, 2, 14);
INSERT INTO datasponge.sales_v1_8cc2996b22_groups VALUES (6041999087275961597, 'r1', 13, 13, 28606);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (7, 'r1', 700);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (8, 'r2', 800);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (9, 'r0', 900);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (12, 'r0', 1200);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (14, 'r2', 1400);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (17, 'r2', 1700);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (21, 'r0', 2100);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (22, 'r1', 2200);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (23, 'r2', 2300);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (24, 'r0', 2400);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (27, 'r0', 2700);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (28, 'r1', 2800);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (33, 'r0', 3300);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (36, 'r0', 3600);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (38, 'r2', 3800);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (3, 'r0', 300);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (4, 'r1', 400);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (6, 'r0', 600);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (11, 'r2', 1100);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (13, 'r1', 1300);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (16, 'r1', 1600);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (18, 'r0', 1800);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (19, 'r1', 1900);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (26, 'r2', 2600);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (29, 'r2', 2900);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (31, 'r1', 3100);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (32, 'r2', 3200);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (34, 'r1', 3400);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (37, 'r1', 3700);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (39, 'r0', 3900);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (41, 'new', 7);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (5, 'r2', 502);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (10, 'r1', 1002);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (15, 'r0', 1502);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (20, 'r2', 2002);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (25, 'r1', 2502);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (30, 'r0', 3002);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (35, 'r2', 3502);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (40, 'r1', 4002);
INSERT INTO datasponge.sales_v1_8cc2996b22_input0 VALUES (42, 'new', 7);
INSERT INTO datasponge.sales_v1_8cc2996b22_result VALUES (-8050228737323060665, 'new', 2, 14);
INSERT INTO datasponge.sales_v1_8cc2996b22_result VALUES (758196653551110464, 'r2', 12, 25806);
INSERT INTO datasponge.sales_v1_8cc2996b22_result VALUES (2861721587863069938, 'r0', 13, 27304);
INSERT INTO datasponge.sales_v1_8cc2996b22_result VALUES (6041999087275961597, 'r1', 13, 28606);
INSERT INTO datasponge.staged VALUES ('rated', 2, 1, 0, 1);
INSERT INTO datasponge.staged VALUES ('rated', 2, 1, 1, 1);
INSERT INTO datasponge.staged VALUES ('rates', 1, 0, 0, 2);
INSERT INTO datasponge.staged VALUES ('rates', 1, 0, 1, 2);
INSERT INTO datasponge.staged VALUES ('rated', 1, 0, 0, 37);
INSERT INTO datasponge.staged VALUES ('rated', 1, 0, 1, 29);
INSERT INTO datasponge.staged VALUES ('sales', 1, 0, 0, 37);
INSERT INTO datasponge.staged VALUES ('sales', 1, 0, 1, 29);
INSERT INTO datasponge.staged VALUES ('tenth', 1, 0, 0, 27);
INSERT INTO datasponge.staged VALUES ('tenth', 1, 0, 1, 37);
INSERT INTO datasponge.staged VALUES ('rated', 2, 0, 0, 37);
INSERT INTO datasponge.staged VALUES ('rated', 2, 0, 1, 29);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (1, 1, 100);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (3, 3, 300);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (6, 6, 600);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (11, 11, 1100);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (13, 13, 1300);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (16, 16, 1600);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (18, 18, 1800);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (19, 19, 1900);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (26, 26, 2600);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (30, 30, 3000);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (31, 31, 3100);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (34, 34, 3400);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (39, 39, 3900);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (40, 40, 4000);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (2, 2, 200);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (5, 5, 500);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (8, 8, 800);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (9, 9, 900);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (12, 12, 1200);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (14, 14, 1400);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (17, 17, 1700);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (22, 22, 2200);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (36, 36, 3600);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (38, 38, 3800);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (4, 4, 400);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (15, 15, 1500);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (20, 20, 2000);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (29, 29, 2900);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (32, 32, 3200);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (35, 35, 3500);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (37, 37, 3700);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (7, 7, 700);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (10, 10, 1000);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (21, 21, 2100);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (23, 23, 2300);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (24, 24, 2400);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (25, 25, 2500);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (27, 27, 2700);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (28, 28, 2800);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (33, 33, 3300);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (43, 5, 501);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (44, 10, 1001);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (45, 15, 1501);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (46, 20, 2001);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (47, 25, 2501);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (48, 30, 3001);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (49, 35, 3501);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (50, 40, 4001);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (51, 41, 7);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (52, 1, 100);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (53, 5, 502);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (54, 10, 1002);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (55, 15, 1502);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (56, 20, 2002);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (57, 25, 2502);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (58, 30, 3002);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (59, 35, 3502);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (60, 40, 4002);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (61, 42, 7);
INSERT INTO datasponge.tenth_v1_04e720feea_input0 VALUES (62, 2, 200);
INSERT INTO datasponge.tenth_v1_04e720feea_result VALUES (1538929846123078716, 3);
INSERT INTO datasponge.versions VALUES ('sales', 1, '{"id": "124b49247456", "sql": "SELECT region, count(*) AS orders, sum(cents) AS cents FROM shop.orders GROUP BY region", "name": "sales", "indexes": [["region"]], "version": 1}', 1798624149936469, '78ccc0910eb599159642e9dd5b5a9764', '\x7b2272656275696c6473223a302c22696e70757473223a5b7b22746f706963223a227471756535793465772e73686f702e7075626c69632e6f7264657273222c2265706f6368223a226162396230646134393332313431306539333539343561653533343433643863222c226b65795f736368656d61223a327d5d2c22636f6c756d6e73223a223530643463356337353064383263316564623765393434383132623134383363222c2273746172746564223a22323032362d31322d33305430393a34393a30392e3837383133363933335a222c22736565645f62656c6f77223a5b5b302c302c32315d2c5b302c312c31395d5d7d', true, '{"rows": [40], "clock": "2026-12-30T09:49:17.347863+00:00", "applied": [[0, 0, 37], [0, 1, 29]], "in_step": true, "analyzed": [40], "full_rows": 40, "full_time": 25160279, "query_rows": 40, "query_time": 25160279}', '\x7b2263757272656e745f6174223a22323032362d31322d33305430393a34393a31372e3334373739303730315a227d', '', '{datasponge.sales_v1_8cc2996b22_inbox0,datasponge.sales_v1_8cc2996b22_input0,datasponge.sales_v1_8cc2996b22_groups}', 'datasponge.sales_v1_8cc2996b22_result', '{"16544": "16544", "16553": "16553", "16559": "16559", "16569": "16569", "witnesses": 1}');
INSERT INTO datasponge.versions VALUES ('rated', 1, '{"id": "d292c6c1a37c", "sql": "SELECT id, region, cents FROM shop.orders", "name": "rated", "version": 1}', 1798624150651622, '1bc693e4a751d6930a57dd6f11fd8a0b', '\x7b2272656275696c6473223a302c22696e70757473223a5b7b22746f706963223a227471756535793465772e73686f702e7075626c69632e6f7264657273222c2265706f6368223a226162396230646134393332313431306539333539343561653533343433643863222c226b65795f736368656d61223a327d5d2c22636f6c756d6e73223a223530643463356337353064383263316564623765393434383132623134383363222c2273746172746564223a22323032362d31322d33305430393a34393a31302e3631383330383838335a222c22736565645f62656c6f77223a5b5b302c302c32315d2c5b302c312c31395d5d7d', true, '{"rows": [40], "clock": "2026-12-30T09:49:17.340276+00:00", "applied": [[0, 0, 37], [0, 1, 29]], "in_step": true, "analyzed": [40], "full_rows": 40, "full_time": 9572791, "query_rows": 40, "query_time": 9572791}', '\x7b2263757272656e745f6174223a22323032362d31322d33305430393a34393a31372e3333373433353738345a227d', '', '{datasponge.rated_v1_4d8479f704_inbox0,datasponge.rated_v1_4d8479f704_input0}', 'datasponge.rated_v1_4d8479f704_result', '{"16653": "16653", "16662": "16662", "16672": "16672", "witnesses": 1}');
INSERT INTO datasponge.versions VALUES ('rated', 2, '{"id": "94850c943bfb", "sql": "SELECT o.id, r.name, r.rate FROM shop.orders o LEFT JOIN shop.regions r ON r.code = o.region", "name": "rated", "version": 2}', 1798624151218084, '66a425f7492f4dc2763c5bcba9603792', '\x7b2272656275696c6473223a302c22696e70757473223a5b7b22746f706963223a227471756535793465772e73686f702e7075626c69632e6f7264657273222c2265706f6368223a226162396230646134393332313431306539333539343561653533343433643863222c226b65795f736368656d61223a327d2c7b22746f706963223a227471756535793465772e73686f702e7075626c69632e726567696f6e73222c2265706f6368223a223463663661633531613137373431663238346362613938613134306162336438222c226b65795f736368656d61223a317d5d2c22636f6c756d6e73223a226331313534343436393361323331343238616530316162633736623061336662222c2273746172746564223a22323032362d31322d33305430393a34393a31312e3139353130313433355a222c22736565645f62656c6f77223a5b5b302c302c32315d2c5b302c312c31395d2c5b312c302c315d2c5b312c312c315d5d7d', true, '{"rows": [40, 2], "clock": "2026-12-30T09:49:17.447071+00:00", "applied": [[0, 0, 37], [0, 1, 29], [1, 0, 1], [1, 1, 1]], "in_step": true, "analyzed": [40, 2], "full_rows": 42, "full_time": 14575381}', '\x7b2263757272656e745f6174223a22323032362d31322d33305430393a34393a31372e3434363938393238315a227d', '', '{datasponge.rated_v2_9197f5fec6_inbox0,datasponge.rated_v2_9197f5fec6_input0,datasponge.rated_v2_9197f5fec6_inbox1,datasponge.rated_v2_9197f5fec6_input1,datasponge.rated_v2_9197f5fec6_stage1,datasponge.rated_v2_9197f5fec6_stage1_pending,datasponge.rated_v2_9197f5fec6_stage2_pending}', 'datasponge.rated_v2_9197f5fec6_result', '{"16839": "16839", "16849": "16849", "16860": "16860", "16867": "16867", "16877": "16877", "16883": "16883", "16887": "16887", "16893": "16893", "witnesses": 1}');
INSERT INTO datasponge.versions VALUES ('tenth', 1, '{"id": "9d15bffa0149", "sql": "SELECT count(DISTINCT cents) FROM history.\"shop.orders\" WHERE id = 10", "name": "tenth", "version": 1}', 1798624152516023, '53e2c1ce18d162439e24f76aa77221c7', '\x7b2272656275696c6473223a302c22696e70757473223a5b7b22746f706963223a227471756535793465772e686973746f72792e73686f702e6f7264657273222c2265706f6368223a226437616135343631323138333432643438323533383633353836613664613064222c226b65795f736368656d61223a377d5d2c22636f6c756d6e73223a223635656539613361393536666537643065653062646631653664326465366336222c2273746172746564223a22323032362d31322d33305430393a34393a31322e3438363032393334355a222c22736565645f62656c6f77223a5b5b302c302c305d2c5b302c312c305d5d7d', true, '{"rows": [60], "clock": "2026-12-30T09:49:17.403079+00:00", "applied": [[0, 0, 27], [0, 1, 37]], "in_step": true, "analyzed": [40], "full_rows": 60, "full_time": 3906616, "query_rows": 60, "query_time": 3906616}', '\x7b2263757272656e745f6174223a22323032362d31322d33305430393a34393a31372e3430323939363732395a227d', '', '{datasponge.tenth_v1_04e720feea_inbox0,datasponge.tenth_v1_04e720feea_input0}', 'datasponge.tenth_v1_04e720feea_result', '{"17099": "17099", "17104": "17104", "17111": "17111", "witnesses": 1}');
INSERT INTO datasponge.versions VALUES ('rates', 1, '{"id": "bd9b07b28fd3", "sql": "SELECT object.v1 AS \"name\",\n(SELECT coalesce(jsonb_agg(jsonb_build_object(''price'', item2.v4) ORDER BY item2.v3, item2.v4), ''[]'')\n FROM (SELECT v3, v4 FROM (SELECT unnest(object.v3) AS v3, unnest(object.v4) AS v4) AS spread GROUP BY v3, v4) AS item2\n WHERE item2.v3 IS NOT NULL) AS \"prices\"\nFROM (SELECT flat.\"name\" AS v1, array_agg(flat.\"id\") AS v3, array_agg(to_jsonb(flat.\"price\")) AS v4\nFROM (SELECT name, id, price FROM files.prices\n) AS flat\nGROUP BY flat.\"name\") AS object", "name": "rates", "version": 1}', 1798624154319833, 'a30628fc210429085defeaca2ab0a0cf', '\x7b2272656275696c6473223a302c22696e70757473223a5b7b22746f706963223a227471756535793465772e66696c65732e7075626c69632e707269636573222c2265706f6368223a223165373162346564653737393433343261666438396239306235383137336333222c226b65795f736368656d61223a397d5d2c22636f6c756d6e73223a226266393237616431363432653435316138306161333565313736336533336263222c2273746172746564223a22323032362d31322d33305430393a34393a31342e3238333632313636395a222c22736565645f62656c6f77223a5b5b302c302c325d2c5b302c312c325d5d7d', true, '{"rows": [4], "clock": "2026-12-30T09:49:14.504871+00:00", "outbox": ["name"], "applied": [[0, 0, 2], [0, 1, 2]], "in_step": true, "analyzed": [4], "full_rows": 4, "full_time": 47230584}', '\x7b2263757272656e745f6174223a22323032362d31322d33305430393a34393a31342e34393034313332345a227d', '', '{datasponge.rates_v1_b5f05e414b_inbox0,datasponge.rates_v1_b5f05e414b_input0,datasponge.rates_v1_b5f05e414b_stage1,datasponge.rates_v1_b5f05e414b_stage2,datasponge.rates_v1_b5f05e414b_stage1_pending,datasponge.rates_v1_b5f05e414b_stage2_pending,datasponge.rates_v1_b5f05e414b_stage3_pending,datasponge.rates_v1_b5f05e414b_outbox,datasponge.rates_v1_b5f05e414b_outbox_batches,datasponge.rates_v1_b5f05e414b_outbox_twins}', 'datasponge.rates_v1_b5f05e414b_result', '{"17327": "17327", "17336": "17336", "17343": "17343", "17349": "17349", "17359": "17359", "17365": "17365", "17369": "17369", "17374": "17374", "17380": "17380", "17387": "17387", "17398": "17398", "witnesses": 1}');
INSERT INTO datasponge.warehouse VALUES (true, 4, 'c689f00d5b80');
INSERT INTO datasponge."~witness" VALUES (true);
ALTER TABLE ONLY datasponge.ceilings
    ADD CONSTRAINT ceilings_pkey PRIMARY KEY (name, version, holder);
ALTER TABLE ONLY datasponge.loading
    ADD CONSTRAINT loading_pkey PRIMARY KEY (name, version);
ALTER TABLE ONLY datasponge.rated_v1_4d8479f704_input0
    ADD CONSTRAINT rated_v1_4d8479f704_input0_pkey PRIMARY KEY (id);
ALTER TABLE ONLY datasponge.rated_v2_9197f5fec6_input0
    ADD CONSTRAINT rated_v2_9197f5fec6_input0_pkey PRIMARY KEY (id);
ALTER TABLE ONLY datasponge.rated_v2_9197f5fec6_input1
    ADD CONSTRAINT rated_v2_9197f5fec6_input1_pkey PRIMARY KEY (code);
ALTER TABLE ONLY datasponge.rates_v1_b5f05e414b_input0
    ADD CONSTRAINT rates_v1_b5f05e414b_input0_pkey PRIMARY KEY (id);
ALTER TABLE ONLY datasponge.rates_v1_b5f05e414b_outbox_batches
    ADD CONSTRAINT rates_v1_b5f05e414b_outbox_batches_pkey PRIMARY KEY (number);
ALTER TABLE ONLY datasponge.sales_v1_8cc2996b22_input0
    ADD CONSTRAINT sales_v1_8cc2996b22_input0_pkey PRIMARY KEY (id);
ALTER TABLE ONLY datasponge.staged
    ADD CONSTRAINT staged_pkey PRIMARY KEY (name, version, input, partition);
ALTER TABLE ONLY datasponge.tenth_v1_04e720feea_input0
    ADD CONSTRAINT tenth_v1_04e720feea_input0_pkey PRIMARY KEY (_sequence);
ALTER TABLE ONLY datasponge.versions
    ADD CONSTRAINT versions_pkey PRIMARY KEY (name, version);
ALTER TABLE ONLY datasponge.warehouse
    ADD CONSTRAINT warehouse_pkey PRIMARY KEY (only_row);
CREATE INDEX rated_v1_4d8479f704_inbox0_partition_offset_idx ON datasponge.rated_v1_4d8479f704_inbox0 USING btree (partition, "offset");
CREATE INDEX rated_v1_4d8479f704_result_by_hash ON datasponge.rated_v1_4d8479f704_result USING btree (datasponge_hash);
CREATE INDEX rated_v2_9197f5fec6_inbox0_partition_offset_idx ON datasponge.rated_v2_9197f5fec6_inbox0 USING btree (partition, "offset");
CREATE INDEX rated_v2_9197f5fec6_inbox1_partition_offset_idx ON datasponge.rated_v2_9197f5fec6_inbox1 USING btree (partition, "offset");
CREATE INDEX rated_v2_9197f5fec6_result_by_hash ON datasponge.rated_v2_9197f5fec6_result USING btree (datasponge_hash);
CREATE INDEX rated_v2_9197f5fec6_stage1_by0 ON datasponge.rated_v2_9197f5fec6_stage1 USING btree (c2);
CREATE INDEX rated_v2_9197f5fec6_stage1_datasponge_hash_idx ON datasponge.rated_v2_9197f5fec6_stage1 USING btree (datasponge_hash);
CREATE INDEX rated_v2_9197f5fec6_stage1_pending_batch_idx ON datasponge.rated_v2_9197f5fec6_stage1_pending USING btree (batch);
CREATE INDEX rated_v2_9197f5fec6_stage2_pending_batch_idx ON datasponge.rated_v2_9197f5fec6_stage2_pending USING btree (batch);
CREATE INDEX rates_v1_b5f05e414b_by_key_0406d39b ON datasponge.rates_v1_b5f05e414b_result USING btree (hash_record_extended(ROW(name), (0)::bigint));
CREATE INDEX rates_v1_b5f05e414b_inbox0_partition_offset_idx ON datasponge.rates_v1_b5f05e414b_inbox0 USING btree (partition, "offset");
CREATE INDEX rates_v1_b5f05e414b_outbox_batch_idx ON datasponge.rates_v1_b5f05e414b_outbox USING btree (batch);
CREATE INDEX rates_v1_b5f05e414b_outbox_twins_hash_idx ON datasponge.rates_v1_b5f05e414b_outbox_twins USING btree (hash);
CREATE INDEX rates_v1_b5f05e414b_result_by_hash ON datasponge.rates_v1_b5f05e414b_result USING btree (datasponge_hash);
CREATE INDEX rates_v1_b5f05e414b_stage1_by0 ON datasponge.rates_v1_b5f05e414b_stage1 USING btree (c4);
CREATE INDEX rates_v1_b5f05e414b_stage1_datasponge_hash_idx ON datasponge.rates_v1_b5f05e414b_stage1 USING btree (datasponge_hash);
CREATE INDEX rates_v1_b5f05e414b_stage1_pending_batch_idx ON datasponge.rates_v1_b5f05e414b_stage1_pending USING btree (batch);
CREATE INDEX rates_v1_b5f05e414b_stage2_datasponge_hash_idx ON datasponge.rates_v1_b5f05e414b_stage2 USING btree (datasponge_hash);
CREATE INDEX rates_v1_b5f05e414b_stage2_pending_batch_idx ON datasponge.rates_v1_b5f05e414b_stage2_pending USING btree (batch);
CREATE INDEX rates_v1_b5f05e414b_stage3_pending_batch_idx ON datasponge.rates_v1_b5f05e414b_stage3_pending USING btree (batch);
CREATE INDEX sales_v1_8cc2996b22_groups_hash_idx ON datasponge.sales_v1_8cc2996b22_groups USING btree (hash);
CREATE INDEX sales_v1_8cc2996b22_inbox0_partition_offset_idx ON datasponge.sales_v1_8cc2996b22_inbox0 USING btree (partition, "offset");
CREATE INDEX sales_v1_8cc2996b22_index_72d16fcddf6e ON datasponge.sales_v1_8cc2996b22_result USING btree (region);
CREATE INDEX sales_v1_8cc2996b22_result_by_hash ON datasponge.sales_v1_8cc2996b22_result USING btree (datasponge_hash);
CREATE INDEX tenth_v1_04e720feea_inbox0_partition_offset_idx ON datasponge.tenth_v1_04e720feea_inbox0 USING btree (partition, "offset");
CREATE TRIGGER outbox_delete AFTER DELETE ON datasponge.rates_v1_b5f05e414b_result REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION datasponge.rates_v1_b5f05e414b_outbox_note();
CREATE TRIGGER outbox_insert AFTER INSERT ON datasponge.rates_v1_b5f05e414b_result REFERENCING NEW TABLE AS come FOR EACH STATEMENT EXECUTE FUNCTION datasponge.rates_v1_b5f05e414b_outbox_note();
CREATE TRIGGER outbox_update AFTER UPDATE ON datasponge.rates_v1_b5f05e414b_result REFERENCING OLD TABLE AS gone NEW TABLE AS come FOR EACH STATEMENT EXECUTE FUNCTION datasponge.rates_v1_b5f05e414b_outbox_note();
