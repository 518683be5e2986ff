-- Lists the sessions that are not waiting for their client, or for log to send to it. Without PROCESS, it has our own.
SELECT id
FROM information_schema.processlist
WHERE command <> 'Sleep' AND coalesce(state, '') NOT IN ('Writing to net', 'Sending to client', 'Reading from net', 'Receiving from client')
  AND coalesce(state, '') NOT LIKE '%has sent all binlog%'
