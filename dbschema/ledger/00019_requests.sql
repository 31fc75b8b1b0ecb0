-- +goose Up

-- The requests that an erasure serves, in the order of its IDs.
ALTER TABLE ebb.erasure ADD requests jsonb NOT NULL DEFAULT '[]';

-- A request to erase people, from when it is made. It waits here until it begins as an erasure, which it may share with others.
CREATE TABLE ebb.request (
	token uuid PRIMARY KEY DEFAULT gen_random_uuid(),
	subject text NOT NULL,
	people int NOT NULL DEFAULT 1,
	reference text NOT NULL DEFAULT '',
	not_before timestamptz,
	requested_by text NOT NULL,
	requested_at timestamptz NOT NULL DEFAULT now(),
	-- The application's transaction. A row that a later one wrote may be a stranger's.
	requested_in xid8,
	-- The ID as the application gave it, until a worker has encrypted it.
	plain_id text,
	-- The IDs and the marks that recognise their people, encrypted under the EBB_KEY that has this fingerprint.
	ids bytea,
	marks bytea[],
	key text NOT NULL DEFAULT '',
	marked_at timestamptz,
	-- Why it cannot go on. Workers leave it alone until rests_until.
	problem text NOT NULL DEFAULT '',
	rests_until timestamptz,
	-- Each change that the archive's list must learn of makes a new revision.
	revision int NOT NULL DEFAULT 1,
	listed_revision int NOT NULL DEFAULT 0,
	cancelled_at timestamptz,
	erasure uuid,
	-- Its erasure found no row of its people.
	unmatched boolean NOT NULL DEFAULT false,
	CHECK (cancelled_at IS NULL OR erasure IS NULL)
);
CREATE INDEX request_open ON ebb.request (requested_at) WHERE erasure IS NULL AND (cancelled_at IS NULL OR listed_revision < revision);
CREATE INDEX request_erasure ON ebb.request (erasure);

-- Each change of EBB_KEY, by the keys' fingerprints.
CREATE TABLE ebb.key_change (
	old_key text PRIMARY KEY,
	new_key text NOT NULL,
	finished boolean NOT NULL DEFAULT false
);

CREATE VIEW ebb.erasure_requests AS
SELECT r.token AS request, r.subject, nullif(r.reference, '') AS reference, r.requested_by, r.requested_at, r.not_before,
	CASE
		WHEN r.cancelled_at IS NOT NULL THEN 'cancelled'
		WHEN e.finished_at IS NOT NULL THEN CASE WHEN r.unmatched THEN 'unmatched' ELSE 'completed' END
		WHEN e.report->>'status' IN ('unfinished', 'failed') THEN e.report->>'status'
		WHEN r.problem <> '' THEN 'blocked'
		WHEN r.erasure IS NOT NULL THEN 'begun'
		WHEN r.marked_at IS NULL THEN 'received'
		ELSE 'scheduled'
	END AS state,
	CASE WHEN r.cancelled_at IS NULL AND e.finished_at IS NULL THEN
		coalesce((SELECT string_agg(wait, '; ') FROM jsonb_array_elements_text(e.report->'waits') AS wait), nullif(r.problem, ''))
	END AS detail,
	e.id AS erasure, coalesce(r.cancelled_at, e.finished_at) AS ended_at
FROM ebb.request r LEFT JOIN ebb.erasure e ON e.token = r.erasure;

-- No message repeats an argument, since any of them may be an ID in the wrong place.
-- +goose StatementBegin
CREATE FUNCTION ebb.request_erasure(subject text, id text, reference text DEFAULT NULL, not_before timestamptz DEFAULT NULL) RETURNS uuid
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	made uuid;
	mistake text := CASE
		WHEN subject IS NULL OR subject ~ '^[0-9]*$|@' OR length(subject) > 200 THEN 'the first argument is no subject: give the name of one of the policy''s subjects, and then the ID'
		WHEN id IS NULL OR id ~ '^\s*$' THEN 'the ID is empty: give the ID of the person to erase'
		WHEN length(id) > 1000 THEN 'the ID has more than 1000 characters: give one ID in each call'
		WHEN length(reference) > 200 THEN 'the reference has more than 200 characters: give a short one, such as a ticket''s number'
		WHEN length(id) >= 7 AND strpos(lower(reference), lower(id)) > 0 THEN 'the reference has the ID in it, and receipts keep it for good: give another, such as a ticket''s number'
		WHEN NOT isfinite(not_before) OR extract(year FROM not_before) NOT BETWEEN 1970 AND 9000 THEN 'not_before is out of range: give a real time, or leave it out'
	END;
BEGIN
	IF mistake IS NOT NULL THEN
		RAISE invalid_parameter_value USING MESSAGE = mistake;
	END IF;
	INSERT INTO ebb.request (subject, plain_id, reference, not_before, requested_by, requested_in)
	VALUES (subject, id, coalesce(reference, ''), not_before, 'role ' || session_user, pg_current_xact_id()) RETURNING token INTO made;
	RETURN made;
END
$$;
-- +goose StatementEnd

-- It is true if the request is cancelled now, and false if it has begun or is unknown. The row's lock decides a race with its start.
-- +goose StatementBegin
CREATE FUNCTION ebb.cancel_erasure(request uuid) RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
	WITH cancelled AS (
		UPDATE ebb.request SET cancelled_at = coalesce(cancelled_at, now()), plain_id = NULL, ids = NULL, marks = NULL, key = '', problem = '', revision = revision + 1
		WHERE token = $1 AND erasure IS NULL RETURNING 1)
	SELECT EXISTS (SELECT FROM cancelled)
$$;
-- +goose StatementEnd

REVOKE ALL ON FUNCTION ebb.request_erasure, ebb.cancel_erasure FROM PUBLIC;

CALL ebb.grant_like_run('{ebb.request, ebb.key_change, ebb.erasure_requests}');
