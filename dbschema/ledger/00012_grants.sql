-- +goose Up

-- A role that was granted the ledger's first tables gets the same on the later ones, or its runs would stop at the upgrade.
-- +goose StatementBegin
DO $$
DECLARE
	granted record;
BEGIN
	FOR granted IN
		SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee
		FROM pg_class, aclexplode(relacl) WHERE oid = 'ebb.run'::regclass
		UNION SELECT 'ALL', relowner::regrole::text FROM pg_class WHERE oid = 'ebb.run'::regclass
	LOOP
		EXECUTE format('GRANT %s ON ebb.erasure, ebb.event, ebb.chain TO %s', granted.privilege_type, granted.grantee);
	END LOOP;
END
$$;
-- +goose StatementEnd
