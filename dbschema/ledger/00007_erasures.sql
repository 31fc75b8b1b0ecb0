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
	-- When this ledger learnt of it, which after a restored backup is later.
	opened_at timestamptz NOT NULL DEFAULT now(),
	finished_at timestamptz,
	-- The archive's list had it as finished, so only segments that were read after opened_at can have the people.
	archive_was_clean boolean NOT NULL DEFAULT false,
	-- The number of the only attempt that may commit, and the end of its lease.
	fence bigint NOT NULL DEFAULT 0,
	lease_until timestamptz,
	-- Scheduled runs leave it alone until then.
	rests_until timestamptz,
	-- How often its live tables have been crossed. A segment that was read before a crossing ended is not stored.
	crossings bigint NOT NULL DEFAULT 0,
	-- The segments that were discarded by then may have the people. NULL while rows are still going.
	stale_until timestamptz,
	-- A bitmap of the IDs that have matched a row.
	matched bytea NOT NULL DEFAULT '',
	-- Until it is finished: the keys by which children hang on the people's rows, encrypted.
	parent_keys bytea,
	report jsonb NOT NULL DEFAULT '{}'
);
