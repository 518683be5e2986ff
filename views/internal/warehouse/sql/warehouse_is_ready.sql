-- True if warehouse_create and warehouse_claim would have nothing to do.
SELECT EXISTS (SELECT FROM datasponge.warehouse WHERE format = $1 AND lake = $2)
   AND to_regnamespace('views') IS NOT NULL
   AND to_regclass('datasponge.versions') IS NOT NULL
   AND to_regclass('datasponge.staged') IS NOT NULL
   AND to_regclass('datasponge.loading') IS NOT NULL
   AND to_regclass('datasponge.ceilings') IS NOT NULL
