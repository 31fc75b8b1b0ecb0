-- This makes up the 45 nights before the one real run, by scaling that run's figures.
CREATE TEMPORARY VIEW night AS
SELECT n AS run, (46 - n) * interval '1 day' AS ago, 1 + 0.13 * sin(n * 2 * pi() / 7) + 0.05 * sin(n * 2.3) AS bustle FROM generate_series(1, 45) n;

CREATE TEMPORARY VIEW scaled AS
SELECT night.run, ago, r.rule, size, (1 + 2 * size) / 3 * bustle AS work
FROM night, ebb.rule_run r, LATERAL (SELECT CASE WHEN r.rule IN ('sessions', 'deliveries') THEN 1 WHEN r.rule = 'page-views' THEN 0.72 + 0.28 * night.run / 46.0 ELSE 0.62 + 0.38 * night.run / 46.0 END AS size) trend
WHERE r.run = 46;

INSERT INTO ebb.run (id, job, workflow_id, execution, started_by, policy_hash, task_queue, status, as_of, started_at, ended_at) OVERRIDING SYSTEM VALUE
SELECT run, job, '', 'made up ' || run, 'the demo (made up)', policy_hash, task_queue, status, as_of - ago, started_at - ago, started_at - ago + (ended_at - started_at) * bustle
FROM night, ebb.run WHERE id = 46;

INSERT INTO ebb.rule_run (run, rule, template, tenant, position, action, status, fences, pass, tables, deleted, kept_unless,
	row_bytes, freed_bytes, archive_bytes, cutoff, started_at, ended_at)
SELECT s.run, rule, template, tenant, position, action, status, fences, pass, tables, ARRAY(SELECT (n * work)::bigint FROM unnest(deleted) n), kept_unless,
	row_bytes, 0, archive_bytes * work, cutoff - ago, started_at - ago, ended_at - ago
FROM scaled s JOIN ebb.rule_run r USING (rule) WHERE r.run = 46;

DELETE FROM ebb.sample s WHERE at < (SELECT max(at) FROM ebb.sample WHERE rule = s.rule);

INSERT INTO ebb.sample (rule, at, tables, bytes, rows, partition_bytes, removed, run, due, kept, period_seconds, dead_shares, row_bytes)
SELECT rule, at - ago, tables, ARRAY(SELECT (n * size)::bigint FROM unnest(bytes) n), ARRAY(SELECT (n * size)::bigint FROM unnest(rows) n), partition_bytes,
	removed, s.run, 0, kept, period_seconds, dead_shares, row_bytes
FROM scaled s JOIN ebb.sample USING (rule);

UPDATE ebb.sample s SET removed = ARRAY(
	SELECT sum(deleted[slot]) FROM ebb.rule_run r, generate_subscripts(s.tables, 1) slot WHERE r.rule = s.rule AND r.run <= s.run GROUP BY slot ORDER BY slot);

DELETE FROM ebb.observation;
