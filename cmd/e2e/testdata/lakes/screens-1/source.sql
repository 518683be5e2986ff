SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.orders (
    id integer NOT NULL,
    region text,
    cents integer,
    updated_at timestamp with time zone DEFAULT now(),
    note text
);
CREATE TABLE public.regions (
    code text NOT NULL,
    name text,
    rate numeric(5,2),
    tags text[],
    opened date
);
COMMENT ON TABLE public.regions IS 'Where we sell';
INSERT INTO public.orders VALUES (3, 'r0', 300, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (4, 'r1', 400, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (6, 'r0', 600, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (7, 'r1', 700, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (8, 'r2', 800, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (9, 'r0', 900, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (11, 'r2', 1100, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (12, 'r0', 1200, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (13, 'r1', 1300, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (14, 'r2', 1400, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (16, 'r1', 1600, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (17, 'r2', 1700, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (18, 'r0', 1800, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (19, 'r1', 1900, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (21, 'r0', 2100, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (22, 'r1', 2200, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (23, 'r2', 2300, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (24, 'r0', 2400, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (26, 'r2', 2600, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (27, 'r0', 2700, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (28, 'r1', 2800, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (29, 'r2', 2900, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (31, 'r1', 3100, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (32, 'r2', 3200, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (33, 'r0', 3300, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (34, 'r1', 3400, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (36, 'r0', 3600, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (37, 'r1', 3700, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (38, 'r2', 3800, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (39, 'r0', 3900, '2026-12-30 09:49:06.702713+00', NULL);
INSERT INTO public.orders VALUES (41, 'new', 7, '2026-12-30 09:49:16.600213+00', NULL);
INSERT INTO public.orders VALUES (5, 'r2', 502, '2026-12-30 09:49:16.976155+00', NULL);
INSERT INTO public.orders VALUES (10, 'r1', 1002, '2026-12-30 09:49:16.976155+00', NULL);
INSERT INTO public.orders VALUES (15, 'r0', 1502, '2026-12-30 09:49:16.976155+00', NULL);
INSERT INTO public.orders VALUES (20, 'r2', 2002, '2026-12-30 09:49:16.976155+00', NULL);
INSERT INTO public.orders VALUES (25, 'r1', 2502, '2026-12-30 09:49:16.976155+00', NULL);
INSERT INTO public.orders VALUES (30, 'r0', 3002, '2026-12-30 09:49:16.976155+00', NULL);
INSERT INTO public.orders VALUES (35, 'r2', 3502, '2026-12-30 09:49:16.976155+00', NULL);
INSERT INTO public.orders VALUES (40, 'r1', 4002, '2026-12-30 09:49:16.976155+00', NULL);
INSERT INTO public.orders VALUES (42, 'new', 7, '2026-12-30 09:49:16.976155+00', NULL);
INSERT INTO public.regions VALUES ('r0', 'Øst', 1.50, '{a,NULL}', '2020-02-29');
INSERT INTO public.regions VALUES ('r1', NULL, 'NaN', '{{1},{2}}', 'infinity');
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.regions
    ADD CONSTRAINT regions_pkey PRIMARY KEY (code);
