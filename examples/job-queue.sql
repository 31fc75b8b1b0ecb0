CREATE TYPE job_state AS ENUM ('waiting', 'succeeded', 'cancelled', 'failed');
CREATE TABLE queued_job (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	queue text NOT NULL,
	state job_state NOT NULL,
	arguments jsonb NOT NULL,
	finished_at timestamptz
);
CREATE INDEX ON queued_job (state, finished_at) WHERE finished_at IS NOT NULL;

INSERT INTO queued_job (queue, state, arguments, finished_at)
SELECT queue, state, jsonb_build_object('days', days), CASE WHEN state <> 'waiting' THEN now() - days * interval '1 day' END
FROM unnest('{mail,billing}'::text[]) queue, unnest(enum_range(NULL::job_state)) state, unnest('{0,2,10,40}'::int[]) days;
