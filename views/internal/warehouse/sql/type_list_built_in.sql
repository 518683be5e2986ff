SELECT typname::text FROM pg_type WHERE typname = ANY ($1::name[]) AND typnamespace = 'pg_catalog'::regnamespace
