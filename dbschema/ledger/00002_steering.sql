-- +goose Up

-- The fence reads paused and closes_at, so they are on the row that it locks.
ALTER TABLE ebb.rule_run
	ADD paused boolean NOT NULL DEFAULT false,
	-- The end of the run's window.
	ADD closes_at timestamptz,
	-- What the rule's tables took on disk after the run.
	ADD table_bytes bigint;
CREATE INDEX rule_run_history ON ebb.rule_run (rule, run);
