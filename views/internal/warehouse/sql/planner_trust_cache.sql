-- For a run in full. The copies are narrow and in use, so their pages are likelier to be in memory than the default assumes.
SELECT set_config('random_page_cost', least(current_setting('random_page_cost')::numeric, 1.1)::text, true)
