-- For one load. A more generous setting of the server's is kept.
SELECT set_config(name, greatest(setting::bigint, wanted.kilobytes)::text, true)
FROM pg_settings
JOIN (VALUES ('work_mem', 128 * 1024), ('maintenance_work_mem', 256 * 1024)) AS wanted (name, kilobytes) USING (name)
