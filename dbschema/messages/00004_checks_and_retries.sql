-- +goose Up

-- Columns rather than a table, so that the grants of the application's role still suffice.
ALTER TABLE ebb_messages.interface
	ADD retries int NOT NULL DEFAULT 0,
	ADD retry_after interval NOT NULL DEFAULT '1 minute',
	ADD retry_at_most interval NOT NULL DEFAULT '1 hour',
	ADD CONSTRAINT retries_make_sense CHECK (retries >= 0 AND retry_after > '0' AND retry_at_most >= retry_after);

-- retry_at is set only in the state error. retries counts since intake or the last restart.
ALTER TABLE ebb_messages.message ADD retries int NOT NULL DEFAULT 0, ADD retry_at timestamptz;
CREATE INDEX message_retry ON ebb_messages.message (retry_at) WHERE retry_at IS NOT NULL;

-- Each function named *_fault says what is wrong with an argument, or returns NULL. Outside UTF8, the
-- codes above 127 may be parts of ordinary characters.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.name_fault(what text, name text) RETURNS text LANGUAGE sql STABLE AS $$
SELECT CASE WHEN name IS NULL OR octet_length(name) NOT BETWEEN 1 AND 255
	OR name ~ CASE getdatabaseencoding() WHEN 'UTF8' THEN E'[\\x01-\\x1f\\x7f-\\x9f]' ELSE E'[\\x01-\\x1f\\x7f]' END
THEN what || ': give 1 to 255 bytes without control characters' END
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION ebb_messages.payload_fault(payload bytea) RETURNS text LANGUAGE sql IMMUTABLE AS $$
SELECT CASE WHEN octet_length(payload) > 16 * 1024 * 1024 THEN 'payload: it is over the limit of 16 MiB, so store it elsewhere and send a reference' END
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION ebb_messages.lease_fault(lease interval) RETURNS text LANGUAGE sql IMMUTABLE AS $$
SELECT CASE WHEN lease IS NULL OR lease <= '0' THEN 'length of lease: give one above 0' END
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION ebb_messages.attributes_fault(attributes jsonb) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
	IF jsonb_typeof(attributes) <> 'object' THEN
		RETURN 'attributes: give a JSON object of strings';
	END IF;
	RETURN (SELECT CASE
		WHEN bool_or(jsonb_typeof(value) <> 'string') THEN 'attributes: each value must be a JSON string, so put numbers in quotes'
		WHEN sum(octet_length(key) + octet_length(value #>> '{}') + 2) > 8192 THEN 'attributes: give at most 8 KiB'
	END FROM jsonb_each(attributes));
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION ebb_messages.refuse(fault text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	RAISE invalid_parameter_value USING MESSAGE = 'invalid ' || fault;
END $$;
-- +goose StatementEnd

-- Returns the new message's key, or NULL for a duplicate.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION ebb_messages.accept(new_id text, new_transport_id text, new_interface text, new_qos ebb_messages.qos,
	new_queue text, new_payload bytea, new_attributes jsonb DEFAULT NULL, await_ack boolean DEFAULT false) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
	new_key bigint;
	new_state ebb_messages.state := 'waiting';
	last_number bigint;
	is_new boolean;
	moment timestamptz;
	fault text;
BEGIN
	new_transport_id := nullif(new_transport_id, '');
	new_queue := nullif(new_queue, '');
	new_attributes := nullif(new_attributes, 'null');
	fault := coalesce(
		ebb_messages.name_fault('id', new_id), ebb_messages.name_fault('interface', new_interface), ebb_messages.payload_fault(new_payload),
		CASE WHEN new_transport_id IS NOT NULL THEN ebb_messages.name_fault('transport_id', new_transport_id) END,
		CASE WHEN new_attributes IS NOT NULL THEN ebb_messages.attributes_fault(new_attributes) END,
		CASE
			WHEN new_qos IS NULL THEN 'qos: use BE, EO or EOIO'
			WHEN new_qos = 'EOIO' THEN ebb_messages.name_fault('queue', new_queue)
			WHEN new_queue IS NOT NULL THEN 'queue: only EOIO keeps order, so use that or leave the queue out'
		END);
	IF fault IS NOT NULL THEN
		PERFORM ebb_messages.refuse(fault);
	END IF;

	IF new_qos = 'BE' THEN
		-- A synchronous call may be repeated, but must not shadow an asynchronous message.
		is_new := NOT EXISTS (SELECT FROM ebb_messages.history WHERE message_id = new_id AND number = 0 AND qos <> 'BE');
		new_state := 'delivering';
	ELSE
		is_new := ebb_messages.note_ids(new_id, new_transport_id);
	END IF;
	IF NOT is_new THEN
		INSERT INTO ebb_messages.audit VALUES (0, DEFAULT, ebb_messages.clock(), new_id, 'duplicate');
		RETURN NULL;
	END IF;

	IF new_queue IS NOT NULL THEN
		PERFORM ebb_messages.lock_queue(new_queue);
		SELECT number INTO last_number FROM ebb_messages.message WHERE queue = new_queue AND final_at IS NULL ORDER BY number DESC LIMIT 1;
		IF FOUND THEN
			new_state := 'holding';
		ELSE
			UPDATE ebb_messages.sequence_state SET empty = false WHERE queue = new_queue;
		END IF;
		last_number := greatest(0, last_number, (SELECT ended FROM ebb_messages.sequence_number WHERE queue = new_queue));
	END IF;

	moment := ebb_messages.clock();
	INSERT INTO ebb_messages.message (accepted_at, changed_at, number, qos, state, adapter, sync, id, interface, queue, transport_id, attributes)
	VALUES (moment, moment, last_number + 1, new_qos, new_state, CASE WHEN await_ack THEN 'waiting' ELSE 'none'::ebb_messages.adapter_state END,
		new_qos = 'BE', new_id, new_interface, new_queue, new_transport_id, new_attributes)
	RETURNING key INTO new_key;
	INSERT INTO ebb_messages.version VALUES (new_key, moment, 0, 'accept', coalesce(new_payload, ''));
	INSERT INTO ebb_messages.history VALUES (new_key, moment, moment, 0, new_qos, new_state, 'accept', new_id, new_interface);
	RETURN new_key;
END $$;
-- +goose StatementEnd

-- The state machine: the state that a step leads to, or NULL if the step is not allowed.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION ebb_messages.next_state(state ebb_messages.state, step text, sync boolean) RETURNS ebb_messages.state
LANGUAGE sql IMMUTABLE AS $$
SELECT CASE
	WHEN sync THEN CASE
		WHEN state <> 'delivering' THEN NULL
		WHEN step = 'record' THEN state
		WHEN step = 'complete' THEN 'delivered'
		WHEN step IN ('fail', 'abort') THEN 'failed'
		WHEN step = 'cancel' THEN 'cancelled'
	END
	WHEN step = 'promote' AND state = 'holding' THEN 'waiting'
	WHEN step = 'claim' AND state = 'waiting' THEN 'delivering'
	WHEN step = 'record' AND state = 'delivering' THEN state
	WHEN step = 'lapse' AND state = 'delivering' THEN 'waiting'
	WHEN step = 'blacklist' AND state = 'delivering' THEN 'blacklisted'
	WHEN step = 'complete' AND state IN ('waiting', 'delivering') THEN 'delivered'
	WHEN step = 'fail' AND state IN ('waiting', 'delivering') THEN 'error'
	WHEN step = 'abort' AND state IN ('waiting', 'delivering') THEN 'not_restartable'
	WHEN step = 'restart' AND state IN ('error', 'blacklisted') THEN 'waiting'
	WHEN step = 'retry' AND state = 'error' THEN 'waiting'
	WHEN step = 'edit' AND state IN ('holding', 'waiting', 'error', 'not_restartable', 'blacklisted') THEN state
	WHEN step = 'cancel' AND state NOT IN ('delivered', 'failed', 'cancelled') THEN 'cancelled'
END
$$;
-- +goose StatementEnd

-- Takes one step, and is the only code that changes a message's state. held is the attempt that
-- the caller has a lease on, or NULL. A refusal changes nothing and leaves the transaction usable.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION ebb_messages.advance(wanted bigint, step_name text, held int, detail text,
	new_payload bytea DEFAULT NULL, lease interval DEFAULT NULL, OUT refusal text, OUT found_state ebb_messages.state)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
	m record;
	new_state ebb_messages.state;
	is_final boolean;
	moment timestamptz;
	next_try timestamptz;
	fault text := coalesce(ebb_messages.payload_fault(new_payload), CASE
		WHEN step_name = 'record' THEN ebb_messages.name_fault('name of step', detail)
		WHEN step_name = 'claim' THEN ebb_messages.lease_fault(lease)
		WHEN step_name = 'edit' AND new_payload IS NULL THEN 'payload: an edit needs one'
		WHEN step_name IN ('complete', 'fail', 'abort', 'restart', 'edit', 'cancel', 'promote', 'lapse', 'blacklist', 'retry') THEN NULL
		ELSE 'step: use complete, fail, abort, record, restart, edit or cancel'
	END);
BEGIN
	IF fault IS NOT NULL THEN
		PERFORM ebb_messages.refuse(fault);
	END IF;
	detail := left(coalesce(detail, ''), 8192);
	IF step_name IN ('complete', 'cancel') THEN
		-- The queue comes first, as at intake.
		PERFORM ebb_messages.lock_queue(queue) FROM ebb_messages.message WHERE key = wanted AND queue IS NOT NULL;
	END IF;
	SELECT id, interface, qos, sync, queue, number, state, attempt, steps, version, accepted_at, changed_at, lease_until, retries
	INTO m FROM ebb_messages.message WHERE key = wanted FOR NO KEY UPDATE;
	moment := ebb_messages.clock();
	found_state := m.state;
	new_state := ebb_messages.next_state(m.state, step_name, m.sync);
	IF step_name = 'promote' THEN
		IF EXISTS (SELECT FROM ebb_messages.message WHERE queue = m.queue AND final_at IS NULL AND number < m.number) THEN
			new_state := NULL;
		END IF;
	END IF;
	refusal := CASE
		WHEN held IS NOT NULL AND (m.state = 'delivering' AND m.attempt = held) IS NOT TRUE THEN 'lease lost'
		WHEN m.id IS NULL THEN 'not found'
		WHEN held IS NULL AND m.lease_until > moment THEN 'leased'
		WHEN new_state IS NULL THEN 'wrong state'
	END;
	IF refusal IS NOT NULL THEN
		RETURN;
	END IF;

	IF step_name = 'fail' AND new_state = 'error' THEN
		SELECT moment + make_interval(secs => least(
			extract(epoch FROM i.retry_after)::float8 * 2 ^ least(m.retries, 60), extract(epoch FROM i.retry_at_most)::float8))
		INTO next_try FROM ebb_messages.interface i WHERE i.name = m.interface AND m.retries < i.retries;
	END IF;
	is_final := new_state IN ('delivered', 'failed', 'cancelled');
	UPDATE ebb_messages.message SET
		state = new_state, changed_at = moment, steps = steps + 1,
		final_at = CASE WHEN is_final THEN moment END,
		lease_until = CASE WHEN new_state = 'delivering' THEN coalesce(moment + lease, lease_until) END,
		attempt = attempt + (step_name = 'claim')::int,
		crashes = CASE WHEN step_name = 'restart' THEN 0 ELSE crashes + (step_name IN ('lapse', 'blacklist'))::int END,
		version = version + (new_payload IS NOT NULL)::int,
		error = CASE WHEN step_name IN ('fail', 'abort') THEN detail WHEN step_name IN ('restart', 'retry') THEN NULL ELSE error END,
		retries = CASE WHEN step_name = 'restart' THEN 0 ELSE retries + (step_name = 'retry')::int END,
		retry_at = CASE WHEN step_name = 'edit' THEN retry_at ELSE next_try END,
		action = CASE WHEN step_name IN ('cancel', 'edit') OR new_state = 'failed' AND ebb_messages.is_archived(interface) THEN 'ARCH' ELSE action END,
		-- No adapter will answer for a message that was never delivered.
		adapter = CASE WHEN new_state IN ('failed', 'cancelled') AND adapter IN ('waiting', 'rejected') THEN 'abandoned' ELSE adapter END
	WHERE key = wanted;
	INSERT INTO ebb_messages.history VALUES (wanted, m.accepted_at, moment, m.steps + 1, m.qos, new_state, step_name, m.id, m.interface);
	IF new_payload IS NOT NULL THEN
		INSERT INTO ebb_messages.version VALUES (wanted, moment, m.version + 1, CASE WHEN step_name = 'record' THEN detail ELSE step_name END, new_payload);
	END IF;
	IF step_name IN ('promote', 'claim') THEN
		RETURN;
	END IF;

	INSERT INTO ebb_messages.audit VALUES (wanted, DEFAULT, moment, m.id, concat_ws(': ', step_name, nullif(detail, '')));
	INSERT INTO ebb_messages.log VALUES (moment, DEFAULT, moment - m.changed_at, m.id, m.interface, step_name, detail);
	INSERT INTO ebb_messages.log_stat AS s VALUES (date_trunc('hour', moment, 'UTC'), m.interface, step_name, pg_backend_pid(), 1, moment - m.changed_at)
	ON CONFLICT (hour, interface, step, backend) DO UPDATE SET entries = s.entries + 1, took = s.took + excluded.took;
	IF step_name = 'blacklist' THEN
		INSERT INTO ebb_messages.blacklist VALUES (wanted, moment, m.id);
	ELSIF step_name = 'restart' THEN
		DELETE FROM ebb_messages.blacklist WHERE message_key = wanted;
	ELSIF is_final AND m.queue IS NOT NULL THEN
		PERFORM ebb_messages.move_queue_on(m.queue, m.number);
	END IF;
END $$;
-- +goose StatementEnd

-- Takes back the leases that have run out, offers the errors whose retry is due, and then leases the
-- oldest waiting messages. A message in error stays first in its queue, so a retry keeps the order.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION ebb_messages.claim(only_interface text, most int, lease interval) RETURNS bigint[]
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
	moment timestamptz := ebb_messages.clock();
	waiting refcursor;
	m record;
	claimed bigint[] := '{}';
	fault text := CASE WHEN most > 0 THEN ebb_messages.lease_fault(lease) ELSE 'limit: claim at least 1 message' END;
BEGIN
	IF fault IS NOT NULL THEN
		PERFORM ebb_messages.refuse(fault);
	END IF;
	FOR m IN SELECT key, attempt, crashes FROM ebb_messages.message
		WHERE state = 'delivering' AND final_at IS NULL AND lease_until <= moment ORDER BY key LIMIT 100 FOR NO KEY UPDATE SKIP LOCKED
	LOOP
		PERFORM ebb_messages.advance(m.key, CASE WHEN m.crashes = 0 THEN 'lapse' ELSE 'blacklist' END, m.attempt, 'the consumer''s lease ran out');
	END LOOP;
	FOR m IN SELECT key FROM ebb_messages.message WHERE retry_at <= moment ORDER BY retry_at LIMIT greatest(most, 100) FOR NO KEY UPDATE SKIP LOCKED
	LOOP
		PERFORM ebb_messages.advance(m.key, 'retry', NULL, '');
	END LOOP;

	IF coalesce(only_interface, '') = '' THEN
		OPEN waiting FOR SELECT key, crashes FROM ebb_messages.message
			WHERE state = 'waiting' AND final_at IS NULL ORDER BY key LIMIT most FOR NO KEY UPDATE SKIP LOCKED;
	ELSE
		OPEN waiting FOR SELECT key, crashes FROM ebb_messages.message
			WHERE state = 'waiting' AND interface = only_interface ORDER BY key LIMIT most FOR NO KEY UPDATE SKIP LOCKED;
	END IF;
	LOOP
		FETCH waiting INTO m;
		-- After a crash a message travels alone, so that its neighbours are not blacklisted with it.
		EXIT WHEN NOT FOUND OR m.crashes > 0 AND claimed <> '{}';
		PERFORM ebb_messages.advance(m.key, 'claim', NULL, '', NULL, lease);
		claimed := claimed || m.key;
		EXIT WHEN m.crashes > 0;
	END LOOP;
	CLOSE waiting;
	RETURN claimed;
END $$;
-- +goose StatementEnd
