SELECT coalesce(active_pid, 0),
       coalesce(wal_status <> 'lost' AND plugin = 'pgoutput' AND database = current_database(), false),
       coalesce(confirmed_flush_lsn, '0/0')::text,
       CASE WHEN pg_is_in_recovery() THEN 0 ELSE coalesce(pg_current_wal_lsn() - restart_lsn, 0) END::bigint,
       current_setting('max_slot_wal_keep_size') <> '-1'
FROM pg_replication_slots
WHERE slot_name = $1
