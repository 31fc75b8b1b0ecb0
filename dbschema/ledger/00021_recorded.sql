-- +goose Up

-- The size of a rule's tables at one moment. Each array has an element for each of the tables.
CREATE TABLE ebb.sample (
	rule text NOT NULL,
	at timestamptz NOT NULL DEFAULT now(),
	tables text[] NOT NULL,
	bytes bigint[] NOT NULL,
	rows bigint[] NOT NULL,
	-- The largest partition, where the rule drops them.
	partition_bytes bigint[] NOT NULL,
	-- All that the rule has removed since its first sample, up to this run. A sum loses nothing when samples are thinned out.
	removed bigint[] NOT NULL,
	run bigint NOT NULL,
	due bigint,
	kept bigint NOT NULL,
	-- NULL unless every row of the tables goes after this time.
	period_seconds bigint,
	PRIMARY KEY (rule, at)
);
CREATE INDEX sample_at ON ebb.sample (at);

-- What a worker last found: the status, and the doctor's findings.
CREATE TABLE ebb.observation (
	task_queue text NOT NULL,
	kind text NOT NULL,
	at timestamptz NOT NULL DEFAULT now(),
	body json NOT NULL,
	PRIMARY KEY (task_queue, kind)
);

CALL ebb.grant_like_run('{ebb.sample, ebb.observation}');
