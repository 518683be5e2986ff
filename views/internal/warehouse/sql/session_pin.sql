-- Whatever could change a query's answer or a value's text is fixed here, so that the
-- defaults of the server, the database and the role do not matter.
SET search_path = pg_catalog, pg_temp;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SET TimeZone = 'UTC';
SET timezone_abbreviations = 'Default';
SET DateStyle = 'ISO, MDY';
SET IntervalStyle = 'postgres';
SET bytea_output = 'hex';
SET extra_float_digits = 1;
SET lc_monetary = 'C';
SET lc_numeric = 'C';
SET lc_time = 'C';
SET default_text_search_config = 'pg_catalog.english';
SET xmloption = content;
SET xmlbinary = base64;
SET array_nulls = on;
SET transform_null_equals = off;
SET quote_all_identifiers = off;

-- Each statement must see what was committed while the one before it waited for a lock.
SET default_transaction_isolation = 'read committed';
SET default_transaction_read_only = off;
-- These are statementLimit and lockLimit. Work that may take longer raises them for its transaction.
SET statement_timeout = '1min';
SET lock_timeout = '10s';
-- A frozen node must not keep its successor waiting for ever.
SET idle_in_transaction_session_timeout = '1min';
SET client_min_messages = error;
-- Compiling takes longer than a whole batch.
SET jit = off;
