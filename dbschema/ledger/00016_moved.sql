-- +goose Up

-- The rows of one table that one batch moved, for an undo. Each is known by its mark: a hash of its key, or of all its values.
CREATE TABLE ebb.moved (
	run bigint NOT NULL,
	rule text NOT NULL,
	batch bigint NOT NULL,
	slot int NOT NULL,
	source regclass NOT NULL,
	target regclass NOT NULL,
	shape jsonb NOT NULL,
	marks bigint[] NOT NULL,
	-- The marks of the rows that an undo has moved back.
	back bigint[] NOT NULL DEFAULT '{}',
	at timestamptz NOT NULL DEFAULT now(),
	PRIMARY KEY (run, rule, batch, slot)
);
CREATE INDEX moved_at ON ebb.moved (at);

CALL ebb.grant_like_run('{ebb.moved}');
