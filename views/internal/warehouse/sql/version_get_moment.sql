SELECT (progress ->> 'in_step')::boolean, (progress ->> 'clock')::timestamptz
FROM datasponge.versions
WHERE name = $1 AND version = $2
