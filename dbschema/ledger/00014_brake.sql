-- +goose Up

-- How a table stood when the brake last let a rule through. The table is known by its name and, through a rename, as a relation.
CREATE TABLE ebb.brake (
	table_name text NOT NULL,
	rule text NOT NULL,
	relation regclass,
	run bigint NOT NULL,
	passed_at timestamptz NOT NULL DEFAULT now(),
	memory jsonb NOT NULL,
	-- The limit at which the brake has held since, so that waiting cannot raise it.
	held_at_limit bigint,
	PRIMARY KEY (table_name, rule)
);
CREATE INDEX ON ebb.brake (relation);

CREATE TABLE ebb.approval (
	rule text PRIMARY KEY,
	policy_hash text NOT NULL,
	units bigint NOT NULL,
	approved_by text NOT NULL
);

-- The fence refuses a transaction that would take the rule past this many units.
ALTER TABLE ebb.rule_run ADD brake_limit bigint;

-- The brake starts from each rule's last pass, if that was complete. What a rule with no period removed counts as usual.
INSERT INTO ebb.brake (table_name, rule, run, passed_at, memory)
SELECT tables[1], rule, run, last.started_at, jsonb_build_object(
	'as_of', as_of, 'cutoff', cutoff, 'redacts', action = 'redact', 'ages_confirmed', true, 'held', kept_held, 'due', deleted[1], 'first', run = first_run AND cutoff = as_of,
	'surprises', (
		SELECT jsonb_agg(jsonb_build_object('as_of', as_of, 'units', units)) FROM (
			SELECT max(deleted[1]) AS units FROM ebb.rule_run r
			WHERE last.cutoff = as_of AND r.rule = last.rule AND r.run > first_run AND r.ended_at > last.ended_at - interval '7 days'
			HAVING count(*) > 0) AS recent))
FROM (
	SELECT DISTINCT ON (rule) *, min(run) FILTER (WHERE status = 'completed') OVER (PARTITION BY rule) AS first_run
	FROM ebb.rule_run WHERE pass > 0 AND started_at IS NOT NULL ORDER BY rule, run DESC
) AS last JOIN ebb.run ON run.id = last.run
WHERE last.status = 'completed';

CALL ebb.grant_like_run('{ebb.brake, ebb.approval}');
