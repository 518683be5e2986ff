-- Sessions that may be between writing the log and committing in the engine.
-- Older releases have no state for that, and stay in the one before.
SELECT id
FROM information_schema.processlist
WHERE command NOT IN ('Sleep', 'Daemon') AND command NOT LIKE 'Binlog Dump%' AND id <> CONNECTION_ID()
  AND (state IN ('starting', 'query end', 'waiting for handler commit') OR state LIKE '%semi-sync ACK%'
       OR state LIKE '%preceding transaction%' OR state LIKE '%commit ticket%')
