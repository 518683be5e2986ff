INSERT INTO datasponge.warehouse (format, lake) VALUES ($1, $2) ON CONFLICT DO NOTHING
