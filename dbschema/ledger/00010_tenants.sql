-- +goose Up

-- For a rule that was made from one with schemas: that rule's name, and the tenant's schema.
ALTER TABLE ebb.rule_run
	ADD template text NOT NULL DEFAULT '',
	ADD tenant text NOT NULL DEFAULT '';
