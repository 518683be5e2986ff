-- trx_id changes at a transaction's first write, so it names only a prepared one that has left its session.
SELECT CONCAT(IF(trx_mysql_thread_id = 0, CONCAT('xa', trx_id), trx_mysql_thread_id), '@', trx_started), trx_mysql_thread_id = 0
FROM information_schema.innodb_trx
WHERE trx_is_read_only = 0
