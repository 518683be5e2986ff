WITH unstaged AS (
    DELETE FROM datasponge.staged WHERE name = $1 AND version = $2
), unmarked AS (
    DELETE FROM datasponge.loading WHERE name = $1 AND version = $2
)
DELETE FROM datasponge.versions WHERE name = $1 AND version = $2
