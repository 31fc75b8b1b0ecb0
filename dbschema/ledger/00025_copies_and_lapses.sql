-- +goose Up

-- A move or a restore has put rows of the source into the target, so an erasure must look there too. Each table is known
-- by its name then, and by its OID or 0. The OIDs hold while ebb.hold has the one in "ledger", and so not after a dump.
CREATE TABLE ebb.copied (
	ledger oid NOT NULL,
	source oid NOT NULL,
	source_name text NOT NULL,
	target oid NOT NULL,
	target_name text NOT NULL,
	PRIMARY KEY (ledger, source, source_name, target, target_name)
);

CALL ebb.grant_like_run('{ebb.copied}');

-- The stretches of time that a take-over has found this ledger to have missed. Someone else may have had the IDs then.
ALTER TABLE ebb.erasure ADD lapses jsonb NOT NULL DEFAULT '[]';
