-- +goose Up

ALTER TABLE ebb.erasure
	-- Which IDs are spent, and which rows were chosen, encrypted. The archive's list does not have this.
	ADD notes bytea,
	-- The tables may have come back from a backup since this moment, so only people who are recognised are erased.
	ADD again_after timestamptz,
	-- The places in the list, from 1, of the IDs that someone has said are other people's now.
	ADD dismissed int[] NOT NULL DEFAULT '{}';

-- Where each table of a subject was stored when people were last looked for in it. A restore changes that.
CREATE TABLE ebb.erased_table (
	subject text NOT NULL,
	name text NOT NULL,
	storage text NOT NULL,
	PRIMARY KEY (subject, name)
);
