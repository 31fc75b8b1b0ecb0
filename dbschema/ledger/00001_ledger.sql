-- +goose Up

-- The ledger's one row. Its id marks the archives that it owns.
CREATE TABLE ebb.ledger (
	one boolean PRIMARY KEY DEFAULT true CHECK (one),
	id uuid NOT NULL DEFAULT gen_random_uuid(),
	-- Grows with each change to an archive, so that a restored copy of this database falls behind.
	generation bigint NOT NULL DEFAULT 0
);
INSERT INTO ebb.ledger DEFAULT VALUES;

CREATE TABLE ebb.run (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	job text NOT NULL,
	workflow_id text NOT NULL,
	execution text NOT NULL UNIQUE,
	started_by text NOT NULL,
	policy_hash text NOT NULL,
	as_of timestamptz NOT NULL,
	status text NOT NULL DEFAULT 'running',
	started_at timestamptz NOT NULL DEFAULT now(),
	ended_at timestamptz
);

-- One rule in one run: its lease, its fence and its counts.
CREATE TABLE ebb.rule_run (
	run bigint NOT NULL REFERENCES ebb.run ON DELETE CASCADE,
	rule text NOT NULL,
	position int NOT NULL,
	action text NOT NULL,
	cutoff timestamptz NOT NULL,
	status text NOT NULL DEFAULT 'pending',
	reason text NOT NULL DEFAULT '',
	lease_until timestamptz,
	-- For each lane, the number of the only attempt that may commit.
	fences bigint[] NOT NULL,
	pass int NOT NULL DEFAULT 0,
	-- Whether a due row moved away from the cursor in this pass.
	missed boolean NOT NULL DEFAULT false,
	units_before_pass bigint NOT NULL DEFAULT 0,
	technique text NOT NULL DEFAULT '',
	expected bigint NOT NULL DEFAULT 0,
	tables text[] NOT NULL,
	deleted bigint[] NOT NULL,
	tombstone_table text,
	tombstones bigint NOT NULL DEFAULT 0,
	kept_held bigint NOT NULL DEFAULT 0,
	kept_referenced bigint NOT NULL DEFAULT 0,
	kept_unless bigint NOT NULL DEFAULT 0,
	kept_no_age bigint NOT NULL DEFAULT 0,
	kept_busy bigint NOT NULL DEFAULT 0,
	kept_too_large bigint NOT NULL DEFAULT 0,
	notes text[] NOT NULL DEFAULT '{}',
	maintenance jsonb NOT NULL DEFAULT '[]',
	-- NULL until a table switch has been tried, and then whether it swapped.
	switched boolean,
	step text NOT NULL DEFAULT '',
	waiting text NOT NULL DEFAULT '',
	-- When the work so far will have been paid for, at the rule's pace.
	paced_until timestamptz,
	started_at timestamptz,
	ended_at timestamptz,
	PRIMARY KEY (run, rule)
) WITH (fillfactor = 30);
CREATE UNIQUE INDEX rule_run_lease ON ebb.rule_run (rule) WHERE status = 'running';

-- A part of one leaf that one lane crosses in the present pass.
CREATE TABLE ebb.stretch (
	run bigint NOT NULL,
	rule text NOT NULL,
	number int NOT NULL,
	leaf oid NOT NULL,
	-- A rewrite of the leaf moves its rows to a new file, past any cursor.
	filenode oid,
	technique text NOT NULL,
	cursor bigint NOT NULL,
	stop bigint NOT NULL,
	ages bigint[],
	row_bytes bigint NOT NULL,
	lane int,
	done boolean NOT NULL DEFAULT false,
	PRIMARY KEY (run, rule, number),
	FOREIGN KEY (run, rule) REFERENCES ebb.rule_run ON DELETE CASCADE
) WITH (fillfactor = 30);

CREATE TABLE ebb.segment (
	name text PRIMARY KEY,
	archive text NOT NULL,
	rule text NOT NULL,
	run bigint NOT NULL,
	lane int NOT NULL,
	state text NOT NULL CHECK (state IN ('writing', 'written', 'closed', 'sealed', 'discarded')),
	-- Every file that may exist, recorded before it is written.
	files text[] NOT NULL,
	-- Stands for the contents of the data files.
	checksum text NOT NULL DEFAULT '',
	-- Until the segment is sealed: where its root rows were, how many have been tried, and for
	-- each file a bitmap of the rows that have left the database.
	roots bytea,
	tried int NOT NULL DEFAULT 0,
	removed bytea[],
	changed_at timestamptz NOT NULL DEFAULT now(),
	cleared_at timestamptz
);
CREATE INDEX segment_unsettled ON ebb.segment (rule) WHERE state <> 'sealed';

CREATE TABLE ebb.hold (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	name text NOT NULL,
	-- A hold follows its table through a rename, and also binds a new table of the old name.
	relation regclass NOT NULL,
	table_schema text NOT NULL,
	table_name text NOT NULL,
	condition text NOT NULL,
	reason text NOT NULL DEFAULT '',
	until timestamptz,
	placed_by text NOT NULL,
	placed_at timestamptz NOT NULL DEFAULT now(),
	released_by text,
	released_at timestamptz
);
CREATE UNIQUE INDEX hold_name ON ebb.hold (name) WHERE released_at IS NULL;

-- A change to a table's definition that is under way, and how to take it back.
CREATE TABLE ebb.undo (
	kind text NOT NULL,
	relation oid NOT NULL,
	run bigint NOT NULL,
	rule text NOT NULL,
	detail jsonb NOT NULL,
	PRIMARY KEY (kind, relation)
);
