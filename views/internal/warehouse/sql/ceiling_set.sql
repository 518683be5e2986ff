INSERT INTO datasponge.ceilings VALUES ($1, $2, $3, $4, now() + $5::interval)
ON CONFLICT (name, version, holder) DO UPDATE SET offsets = excluded.offsets, expires = excluded.expires
