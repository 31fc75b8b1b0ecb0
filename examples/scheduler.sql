CREATE TABLE batch (id bigint PRIMARY KEY, name text NOT NULL);
CREATE TABLE job (id bigint PRIMARY KEY, batch_id bigint NOT NULL REFERENCES batch, ended_at timestamptz);
CREATE TABLE step (id bigint PRIMARY KEY, job_id bigint NOT NULL REFERENCES job, exit_code int);
CREATE TABLE step_output (step_id bigint NOT NULL, line text);
CREATE INDEX ON job (batch_id);
CREATE INDEX ON step (job_id);
CREATE INDEX ON step_output (step_id);

INSERT INTO batch VALUES (1, 'long over'), (2, 'ended lately'), (3, 'still running'), (4, 'never started');
INSERT INTO job VALUES
	(11, 1, now() - interval '200 days'), (12, 1, now() - interval '100 days'),
	(21, 2, now() - interval '200 days'), (22, 2, now() - interval '10 days'),
	(31, 3, now() - interval '200 days'), (32, 3, NULL);
INSERT INTO step SELECT id * 10, id, 0 FROM job;
INSERT INTO step_output SELECT id, 'ok' FROM step, generate_series(1, 2);
