CREATE TABLE run (id bigint PRIMARY KEY, workflow text NOT NULL, state text NOT NULL, started_at timestamptz NOT NULL);
CREATE TABLE task (id bigint PRIMARY KEY, run_id bigint NOT NULL REFERENCES run ON DELETE CASCADE);
CREATE TABLE log_entry (
	id bigint PRIMARY KEY,
	run_id bigint REFERENCES run ON DELETE CASCADE,
	task_id bigint REFERENCES task ON DELETE CASCADE
);
CREATE INDEX ON run (workflow, started_at);
CREATE INDEX ON task (run_id);
CREATE INDEX ON log_entry (run_id);
CREATE INDEX ON log_entry (task_id);

INSERT INTO run VALUES
	(1, 'daily', 'succeeded', now() - interval '100 days'),
	(2, 'daily', 'running', now() - interval '99 days'),
	(3, 'daily', 'succeeded', now() - interval '1 day'),
	(4, 'yearly', 'failed', now() - interval '600 days'),
	(5, 'yearly', 'succeeded', now() - interval '235 days');
INSERT INTO task SELECT id * 10, id FROM run;
INSERT INTO log_entry
SELECT id * 10 + kind, CASE WHEN kind <> 1 THEN run_id END, CASE WHEN kind <> 2 THEN id END FROM task, generate_series(1, 3) kind;
