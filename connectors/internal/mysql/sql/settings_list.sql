SHOW GLOBAL VARIABLES WHERE variable_name IN (
    'log_bin', 'binlog_format', 'binlog_row_image', 'binlog_row_metadata', 'binlog_storage_engine',
    'binlog_expire_logs_seconds', 'gtid_mode', 'log_slave_updates', 'log_replica_updates', 'wsrep_on',
    'innodb_native_foreign_keys', 'partial_revokes', 'server_id')
