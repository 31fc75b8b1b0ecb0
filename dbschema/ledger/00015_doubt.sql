-- +goose Up

-- Each period that a policy has given a rule's segments. It applies to those that were read by given_at.
CREATE TABLE ebb.period (
	rule text NOT NULL,
	keep text NOT NULL,
	given_at timestamptz NOT NULL DEFAULT now(),
	-- When someone said that it takes the place of the periods in the manifests.
	confirmed_at timestamptz,
	PRIMARY KEY (rule, keep)
);

-- The database as it was when its holds last agreed with the archive's. NULL if they have not been compared.
ALTER TABLE ebb.ledger ADD holds_confirmed jsonb;

-- A role that was granted the ledger's first tables gets the same on this one.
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
		EXECUTE format('GRANT %s ON ebb.period TO %s', granted.privilege_type, granted.grantee);
	END LOOP;
END
$$;
-- +goose StatementEnd
