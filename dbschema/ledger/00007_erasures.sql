-- +goose Up

-- One request to erase some people.
CREATE TABLE ebb.erasure (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	-- Stands for the request in Temporal and in the archive's list.
	token uuid NOT NULL UNIQUE,
	subject text NOT NULL,
	-- The IDs, encrypted under the EBB_KEY that has this fingerprint.
	ids bytea NOT NULL,
	people int NOT NULL,
	key text NOT NULL,
	requested_by text NOT NULL,
	requested_at timestamptz NOT NULL,
	finished_at timestamptz,
	-- Only the segments that were read between these two can have the people. The second is the end of the latest work on the live tables.
	clean_before timestamptz NOT NULL DEFAULT 'epoch',
	crossed_at timestamptz NOT NULL DEFAULT 'epoch',
	-- It was finished, and then older segments turned up.
	archive_only boolean NOT NULL DEFAULT false,
	-- The number of the only attempt that may commit, and the end of its lease.
	fence bigint NOT NULL DEFAULT 0,
	lease_until timestamptz,
	-- Scheduled runs leave it alone until then.
	rests_until timestamptz,
	-- A bitmap of the IDs that have matched a row.
	matched bytea NOT NULL DEFAULT '',
	-- The keys by which children hung on the erased rows, encrypted.
	parent_keys bytea[] NOT NULL DEFAULT '{}',
	report jsonb NOT NULL DEFAULT '{}'
);

-- When the segment's rows were read. It is NULL if the ledger did not see that.
ALTER TABLE ebb.segment ADD COLUMN read_at timestamptz;
