-- Gives the next statement what is left of the transaction's first $1 milliseconds.
SELECT set_config('statement_timeout', greatest(1, $1::bigint - 1000 * extract(epoch FROM clock_timestamp() - now()))::bigint::text, true)
