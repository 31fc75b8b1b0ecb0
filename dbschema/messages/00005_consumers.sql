-- +goose Up

-- Claims messages, and returns what a consumer needs of each.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.receive(only_interface text, most int, lease interval)
RETURNS TABLE (key bigint, attempt int, id text, interface text, queue text, payload bytea, step text, attributes jsonb)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
	claimed bigint[] := ebb_messages.claim(only_interface, most, lease);
BEGIN
	RETURN QUERY SELECT m.key, m.attempt, m.id, m.interface, m.queue, v.payload, v.step, m.attributes
	FROM ebb_messages.message m JOIN ebb_messages.version v ON v.message_key = m.key AND v.number = m.version
	WHERE m.key = ANY (claimed) ORDER BY m.key;
END $$;
-- +goose StatementEnd

-- A consumer's step. Unlike advance it raises a refusal, so that no effects commit after a lost lease.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.advance_leased(wanted bigint, step_name text, held int, detail text, new_payload bytea) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
	IF wanted IS NULL OR held IS NULL THEN
		PERFORM ebb_messages.refuse('lease: give the key and the attempt that receive returned');
	END IF;
	IF (ebb_messages.advance(wanted, step_name, held, detail, new_payload)).refusal IS NOT NULL THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'the lease is lost: roll back, since the message has ended or passed to another consumer';
	END IF;
END $$;
-- +goose StatementEnd

CREATE FUNCTION ebb_messages.complete(key bigint, attempt int) RETURNS void LANGUAGE sql
AS $$ SELECT ebb_messages.advance_leased(key, 'complete', attempt, NULL, NULL) $$;

CREATE FUNCTION ebb_messages.fail(key bigint, attempt int, reason text, restartable boolean DEFAULT true) RETURNS void LANGUAGE sql
AS $$ SELECT ebb_messages.advance_leased(key, CASE WHEN NOT restartable THEN 'abort' ELSE 'fail' END, attempt, reason, NULL) $$;

CREATE FUNCTION ebb_messages.record(key bigint, attempt int, step text, payload bytea DEFAULT NULL) RETURNS void LANGUAGE sql
AS $$ SELECT ebb_messages.advance_leased(key, 'record', attempt, step, payload) $$;

-- Reports whether the lease was still held.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.renew(key bigint, attempt int, lease interval) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
	fault text := ebb_messages.lease_fault(lease);
BEGIN
	IF fault IS NOT NULL THEN
		PERFORM ebb_messages.refuse(fault);
	END IF;
	UPDATE ebb_messages.message m SET lease_until = ebb_messages.clock() + lease
	WHERE m.key = renew.key AND m.attempt = renew.attempt AND m.state = 'delivering';
	RETURN FOUND;
END $$;
-- +goose StatementEnd
