-- +goose Up

-- Rows of the source have been moved to the target, so a hold on the source covers the target too. Each
-- table is known by its name and, through a rename, as a relation. A target that is yet to be made has none.
CREATE TABLE ebb.move (
	source_schema name NOT NULL,
	source_name name NOT NULL,
	target_schema name NOT NULL,
	source regclass NOT NULL,
	target regclass,
	PRIMARY KEY (source_schema, source_name, target_schema)
);

-- A role that was granted the ledger's first tables gets the same on each later one, or its runs would stop at the upgrade.
-- +goose StatementBegin
CREATE PROCEDURE ebb.grant_like_run(tables regclass[]) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	granted record;
BEGIN
	FOR granted IN
		SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee
		FROM pg_class, aclexplode(relacl) WHERE oid = 'ebb.run'::regclass
		UNION SELECT 'ALL', relowner::regrole::text FROM pg_class WHERE oid = 'ebb.run'::regclass
	LOOP
		EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, array_to_string(tables, ', '), granted.grantee);
	END LOOP;
END
$$;
-- +goose StatementEnd

CALL ebb.grant_like_run('{ebb.move}');
