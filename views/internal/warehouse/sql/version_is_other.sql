SELECT EXISTS (SELECT FROM datasponge.versions WHERE name = $1 AND version = $2 AND spec ->> 'id' <> $3)
