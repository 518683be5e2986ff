-- MariaDB alone runs a /*M! comment, and MySQL alone a /*!80000 one.
SET NAMES utf8mb4,
    time_zone = '+00:00',
    sql_mode = 'ALLOW_INVALID_DATES',
    autocommit = 1,
    completion_type = 0,
    sql_select_limit = 18446744073709551615,
    sql_big_selects = 1,
    sql_quote_show_create = 1,
    lock_wait_timeout = 5,
    -- A scan may be paced, or wait for Kafka.
    net_write_timeout = 3600,
    wait_timeout = 3600
    /*M! , max_statement_time = 0 */
    /*!80000 , max_execution_time = 0, information_schema_stats_expiry = 0 */
