DROP TABLE IF EXISTS datasponge.warehouse, datasponge.versions, datasponge.staged, datasponge.loading, datasponge.ceilings, datasponge."~witness";
DROP FUNCTION IF EXISTS datasponge.files
