-- +goose Up

-- What has happened and has no receipt yet. A row commits no later than the change that it tells of.
CREATE TABLE ebb.event (
	id text PRIMARY KEY DEFAULT gen_random_uuid(),
	kind text NOT NULL,
	-- The rows of one batch make one receipt.
	batch text NOT NULL DEFAULT gen_random_uuid(),
	ready boolean NOT NULL DEFAULT true,
	-- The receipt waits for the end of this run or restore.
	run bigint,
	restore bigint,
	at timestamptz NOT NULL DEFAULT clock_timestamp(),
	caused_by text NOT NULL,
	-- The archive that gets the receipt, or '' for the first that asks. The task queue finds it if its URL changes.
	archive text NOT NULL DEFAULT '',
	task_queue text NOT NULL DEFAULT '',
	policy_hash text NOT NULL DEFAULT '',
	policy_text text NOT NULL DEFAULT '',
	detail jsonb NOT NULL DEFAULT '{}'
);
INSERT INTO ebb.event (kind, run, caused_by, policy_hash) SELECT 'run', id, started_by, policy_hash FROM ebb.run WHERE ended_at IS NULL;

-- The newest receipt of each archive.
CREATE TABLE ebb.chain (
	archive text PRIMARY KEY,
	number bigint NOT NULL DEFAULT 0,
	sha256 text NOT NULL DEFAULT '',
	signed boolean NOT NULL DEFAULT false,
	head bytea,
	-- The files of the next receipt, fixed before they are stored, so that every writer stores the same bytes.
	next_receipt bytea,
	next_head bytea
);

CREATE INDEX segment_run ON ebb.segment (run);
