-- +goose Up

-- Erasures, expiries and restores are runs too. Each has one row in rule_run, which is its lease, its fence and its counts.
ALTER TABLE ebb.run
	ADD kind text NOT NULL DEFAULT 'rules',
	-- The erasure or the restore that the run works on.
	ADD token text NOT NULL DEFAULT '',
	-- The run of rules that this one follows, and whose pause and window it takes over.
	ADD parent bigint,
	-- No further job follows the run.
	ADD cancelled boolean NOT NULL DEFAULT false;
CREATE INDEX run_open_jobs ON ebb.run (token) WHERE kind <> 'rules' AND ended_at IS NULL;

-- A worker that still went by these could not be paused or shut out.
ALTER TABLE ebb.erasure DROP fence, DROP lease_until;
ALTER TABLE ebb.restore DROP fence;
