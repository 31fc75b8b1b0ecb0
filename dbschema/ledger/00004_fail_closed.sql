-- +goose Up
ALTER TABLE ebb.rule_run
	-- The fence lets no more units through than this.
	ADD max_rows bigint,
	-- When a cursor or a count last moved, and how often a lane has reported more work since.
	ADD progressed_at timestamptz,
	ADD idle_reports int NOT NULL DEFAULT 0;

-- What the names in a hold stood for when it was placed. NULL if that was not recorded.
ALTER TABLE ebb.hold ADD meaning jsonb;

-- What the names in the policies stood for in the latest run, by a hash of the text that has them.
ALTER TABLE ebb.ledger ADD meanings jsonb NOT NULL DEFAULT '{}';
