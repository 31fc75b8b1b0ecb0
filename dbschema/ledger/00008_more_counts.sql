-- +goose Up

ALTER TABLE ebb.rule_run
	ADD unlinked bigint NOT NULL DEFAULT 0,
	ADD kept_newest bigint NOT NULL DEFAULT 0,
	ADD kept_rejected bigint NOT NULL DEFAULT 0;
