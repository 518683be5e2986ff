SELECT current_setting('server_version_num')::integer,
       current_setting('server_encoding'),
       EXISTS (SELECT FROM pg_namespace WHERE nspname = 'views'),
       EXISTS (SELECT FROM pg_namespace WHERE nspname = 'datasponge'),
       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'datasponge' AND tablename = 'warehouse')
