-- +goose Up

-- No later than the newest age in the segment's manifest, which has the last word on expiry.
ALTER TABLE ebb.segment ADD COLUMN newest timestamptz NOT NULL DEFAULT '0001-01-01 00:00:00+00';

CREATE TABLE ebb.restore (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	-- Stands for the restore in Temporal, whose history must not hold the values in the request.
	token uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
	request jsonb NOT NULL,
	started_by text NOT NULL,
	status text NOT NULL DEFAULT 'running',
	reason text NOT NULL DEFAULT '',
	-- The number of the only attempt that may commit.
	fence bigint NOT NULL DEFAULT 0,
	outcome jsonb NOT NULL DEFAULT '{}',
	started_at timestamptz NOT NULL DEFAULT now(),
	ended_at timestamptz
);

-- Bitmaps of a segment's root rows: those that a restore has dealt with, and those that it put
-- back into a live table without a key, which nothing else could tell from their equals.
CREATE TABLE ebb.restore_segment (
	restore bigint NOT NULL REFERENCES ebb.restore ON DELETE CASCADE,
	segment text NOT NULL,
	done bytea NOT NULL,
	restored bytea,
	began_at timestamptz NOT NULL DEFAULT now(),
	PRIMARY KEY (segment, restore)
);

-- A restore's holds share its name, one for each table.
ALTER TABLE ebb.hold ADD COLUMN restore bigint REFERENCES ebb.restore;
DROP INDEX ebb.hold_name;
CREATE UNIQUE INDEX hold_name ON ebb.hold (name) WHERE released_at IS NULL AND restore IS NULL;

-- What a restore's hold protects, as ranges that do not overlap: of an integer key, or of any other key's hash.
CREATE TABLE ebb.held_range (
	hold bigint NOT NULL,
	first bigint NOT NULL,
	last bigint NOT NULL,
	PRIMARY KEY (hold, first)
);
