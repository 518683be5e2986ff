-- The lake's user is no superuser. It makes the roles that views and queries run under.
\getenv password WAREHOUSE_PASSWORD
CREATE ROLE sponge LOGIN CREATEROLE PASSWORD :'password';
CREATE DATABASE warehouse OWNER sponge;
