SELECT EXISTS (
    SELECT FROM datasponge.versions
    WHERE name = $1 AND version = $2 AND files IS DISTINCT FROM datasponge.files(tables || result))
