UPDATE datasponge.versions
SET loaded = true, progress = $3, position = $4, failure = $5, tables = $6
WHERE name = $1 AND version = $2
