SELECT EXISTS (SELECT FROM pg_type WHERE typname = $1 AND typnamespace = to_regnamespace('datasponge'))
    OR EXISTS (SELECT FROM pg_collation WHERE collname = $1 AND collnamespace = to_regnamespace('datasponge'))
