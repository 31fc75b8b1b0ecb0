-- +goose Up

-- Before the first row goes: what a row of each table takes, and what the tables take.
ALTER TABLE ebb.rule_run ADD row_bytes float8[], ADD bytes_before bigint;
-- At the rule's end: how much smaller the tables are, and the size of its segments.
ALTER TABLE ebb.rule_run ADD freed_bytes bigint, ADD archive_bytes bigint;

-- The size of the segment's files when it was sealed.
ALTER TABLE ebb.segment ADD bytes bigint;

-- For each table, the share of its rows that may be dead before a vacuum makes their room free again.
ALTER TABLE ebb.sample ADD dead_shares float8[];
-- What a row of each table took when a run last weighed them, or 0.
ALTER TABLE ebb.sample ADD row_bytes float8[];
