-- Lists the open transactions that have written to a table or one of its partitions. A prepared one has no pid.
SELECT DISTINCT coalesce(pg_partition_root(relation), relation::regclass)::oid, virtualtransaction, coalesce(pid, 0)
FROM pg_locks
WHERE locktype = 'relation' AND granted AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
