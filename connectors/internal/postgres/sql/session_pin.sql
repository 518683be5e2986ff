-- Values travel as text, so everything that shapes that text is pinned.
SET client_encoding = 'UTF8';
SET DateStyle = 'ISO, YMD';
SET TimeZone = 'UTC';
SET IntervalStyle = 'postgres';
SET extra_float_digits = 3;
SET bytea_output = 'hex';
SET standard_conforming_strings = on;
SET search_path = pg_catalog;
-- With this off, a policy that would hide rows raises an error instead.
SET row_security = off;
SET default_transaction_read_only = on;
SET lock_timeout = '5s';
-- A scan lifts these two. The second frees the locks of a node that froze.
SET statement_timeout = '30s';
SET idle_in_transaction_session_timeout = '15s';
SET cursor_tuple_fraction = 1;
SET jit = off;
