-- +goose Up

-- A request to partition or to compact a table.
CREATE TABLE ebb.reshape (
	token uuid PRIMARY KEY DEFAULT gen_random_uuid(),
	kind text NOT NULL,
	table_name text NOT NULL,
	request jsonb NOT NULL,
	started_by text NOT NULL,
	status text NOT NULL DEFAULT 'running',
	reason text NOT NULL DEFAULT '',
	-- Set in the transaction that replaces the table.
	swapped boolean NOT NULL DEFAULT false,
	bytes_before bigint NOT NULL
);
CREATE UNIQUE INDEX reshape_open ON ebb.reshape (table_name) WHERE status = 'running';

-- A table that ebb has replaced, for the manifests and the requests that know it by its OID.
CREATE TABLE ebb.replaced (
	-- The OID of ebb.hold at the time. The others mean nothing in a dump's copy, where that differs.
	ledger oid NOT NULL,
	original oid NOT NULL,
	successor oid NOT NULL,
	-- Each column's number in the successor, by its number in the original. A dropped column has 0.
	numbers int[] NOT NULL,
	-- The name under which the original stays as a partition, or ''.
	partition text NOT NULL,
	at timestamptz NOT NULL DEFAULT clock_timestamp(),
	PRIMARY KEY (ledger, original, successor)
);

CALL ebb.grant_like_run('{ebb.reshape, ebb.replaced}');
