-- A batch must reach every table through an index, whatever the statistics say, and be planned
-- once per connection. Bitmap scans are off because they leave dead index entries unmarked.
SELECT set_config('enable_seqscan', 'off', true),
       set_config('enable_bitmapscan', 'off', true),
       set_config('enable_indexonlyscan', 'off', true),
       set_config('enable_mergejoin', 'off', true),
       set_config('random_page_cost', '1', true),
       set_config('max_parallel_workers_per_gather', '0', true),
       set_config('plan_cache_mode', 'force_generic_plan', true),
       set_config('statement_timeout', $1, true)
