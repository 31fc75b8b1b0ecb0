-- +goose Up

-- While a segment is open: which version of which row each of its copies is, and what its files must add up to.
-- The places alone prove nothing, so the units of a segment that has only those are archived anew.
ALTER TABLE ebb.segment DROP roots, ADD originals bytea;
-- When its files were last read back and found right. No row goes before that.
ALTER TABLE ebb.segment ADD verified_at timestamptz;
