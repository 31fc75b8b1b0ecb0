-- +goose Up

-- The rows of one table that one batch moved, for an undo. Each is known by its mark: a hash of its key, or of all its values.
CREATE TABLE ebb.moved (
	run bigint NOT NULL,
	rule text NOT NULL,
	batch bigint NOT NULL,
	slot int NOT NULL,
	source regclass NOT NULL,
	target regclass NOT NULL,
	shape jsonb NOT NULL,
	marks bigint[] NOT NULL,
	-- The marks of the rows that an undo has moved back.
	back bigint[] NOT NULL DEFAULT '{}',
	at timestamptz NOT NULL DEFAULT now(),
	PRIMARY KEY (run, rule, batch, slot)
);
CREATE INDEX moved_at ON ebb.moved (at);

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
		EXECUTE format('GRANT %s ON ebb.moved TO %s', granted.privilege_type, granted.grantee);
	END LOOP;
END
$$;
-- +goose StatementEnd
