-- +goose Up

-- For each task queue, the policy that was applied last and those that it superseded.
ALTER TABLE ebb.ledger ADD policies jsonb NOT NULL DEFAULT '{}';

ALTER TABLE ebb.run
	ADD task_queue text NOT NULL DEFAULT '',
	-- Stands for the policy, wherever its file and its archive's folder lie.
	ADD edition text NOT NULL DEFAULT '',
	-- The schemas in which the policy's bare names are looked up. NULL if that was not recorded.
	ADD search_path text[],
	-- Why the run could not start, and the rules that it was asked for (NULL: all).
	ADD start_failure text,
	ADD asked_rules text[];
