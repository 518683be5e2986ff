INSERT INTO datasponge.warehouse (format, lake) VALUES ($1, $2)
ON CONFLICT (only_row) DO UPDATE SET format = excluded.format
