-- NULL stands for the server's default.
SELECT set_config('enable_seqscan', NULL, true),
       set_config('enable_bitmapscan', NULL, true),
       set_config('enable_indexonlyscan', NULL, true),
       set_config('enable_mergejoin', NULL, true),
       set_config('random_page_cost', NULL, true),
       set_config('max_parallel_workers_per_gather', NULL, true),
       set_config('plan_cache_mode', NULL, true),
       set_config('statement_timeout', $1, true)
