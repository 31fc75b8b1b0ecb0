-- +goose Up

-- The state machine: the state that a step leads to, or NULL if the step is not allowed.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.next_state(state ebb_messages.state, step text, sync boolean) RETURNS ebb_messages.state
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
	WHEN step = 'edit' AND state IN ('holding', 'waiting', 'error', 'not_restartable', 'blacklisted') THEN state
	WHEN step = 'cancel' AND state NOT IN ('delivered', 'failed', 'cancelled') THEN 'cancelled'
END
$$;
-- +goose StatementEnd

-- Takes one step, and is the only code that changes a message's state. held is the attempt that
-- the caller has a lease on, or NULL. A refusal changes nothing and leaves the transaction usable.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.advance(wanted bigint, step_name text, held int, detail text,
	new_payload bytea DEFAULT NULL, lease interval DEFAULT NULL, OUT refusal text, OUT found_state ebb_messages.state)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
	m record;
	new_state ebb_messages.state;
	is_final boolean;
	moment timestamptz;
BEGIN
	IF step_name IN ('complete', 'cancel') THEN
		-- The queue comes first, as at intake.
		PERFORM ebb_messages.lock_queue(queue) FROM ebb_messages.message WHERE key = wanted AND queue IS NOT NULL;
	END IF;
	SELECT id, interface, qos, sync, queue, number, state, attempt, steps, version, accepted_at, changed_at, lease_until
	INTO m FROM ebb_messages.message WHERE key = wanted FOR NO KEY UPDATE;
	moment := ebb_messages.clock();
	found_state := m.state;
	new_state := ebb_messages.next_state(m.state, step_name, m.sync);
	refusal := CASE
		WHEN held IS NOT NULL AND (m.state = 'delivering' AND m.attempt = held) IS NOT TRUE THEN 'lease lost'
		WHEN m.id IS NULL THEN 'not found'
		WHEN held IS NULL AND m.lease_until > moment THEN 'leased'
		WHEN new_state IS NULL THEN 'wrong state'
	END;
	IF refusal IS NOT NULL THEN
		RETURN;
	END IF;

	is_final := new_state IN ('delivered', 'failed', 'cancelled');
	UPDATE ebb_messages.message SET
		state = new_state, changed_at = moment, steps = steps + 1,
		final_at = CASE WHEN is_final THEN moment END,
		lease_until = CASE WHEN new_state = 'delivering' THEN coalesce(moment + lease, lease_until) END,
		attempt = attempt + (step_name = 'claim')::int,
		crashes = CASE WHEN step_name = 'restart' THEN 0 ELSE crashes + (step_name IN ('lapse', 'blacklist'))::int END,
		version = version + (new_payload IS NOT NULL)::int,
		error = CASE WHEN step_name IN ('fail', 'abort') THEN detail WHEN step_name = 'restart' THEN NULL ELSE error END,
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

-- +goose StatementBegin
CREATE FUNCTION ebb_messages.move_queue_on(name text, ended_number bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	head record;
BEGIN
	INSERT INTO ebb_messages.sequence_number AS n VALUES (name, ended_number)
	ON CONFLICT (queue) DO UPDATE SET ended = greatest(n.ended, excluded.ended);
	SELECT key, state INTO head FROM ebb_messages.message WHERE queue = name AND final_at IS NULL ORDER BY number LIMIT 1;
	IF NOT FOUND THEN
		UPDATE ebb_messages.sequence_state SET empty = true WHERE queue = name;
	ELSIF head.state = 'holding' THEN
		PERFORM ebb_messages.advance(head.key, 'promote', NULL, '');
	END IF;
END $$;
-- +goose StatementEnd

-- Takes back the leases that have run out, and then leases the oldest waiting messages.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.claim(only_interface text, most int, lease interval) RETURNS bigint[]
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
	moment timestamptz := ebb_messages.clock();
	waiting refcursor;
	m record;
	claimed bigint[] := '{}';
BEGIN
	FOR m IN SELECT key, attempt, crashes FROM ebb_messages.message
		WHERE state = 'delivering' AND final_at IS NULL AND lease_until <= moment ORDER BY key LIMIT 100 FOR NO KEY UPDATE SKIP LOCKED
	LOOP
		PERFORM ebb_messages.advance(m.key, CASE WHEN m.crashes = 0 THEN 'lapse' ELSE 'blacklist' END, m.attempt, 'the consumer''s lease ran out');
	END LOOP;

	IF only_interface = '' THEN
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

-- Moves a recorded acknowledgement onto its message, and reports whether it did. It never waits for the message.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.settle(wanted bigint) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
	wanted_id text;
	outcome ebb_messages.adapter_state;
BEGIN
	SELECT id INTO wanted_id FROM ebb_messages.message WHERE key = wanted AND adapter IN ('waiting', 'rejected') FOR NO KEY UPDATE SKIP LOCKED;
	DELETE FROM ebb_messages.acknowledgement WHERE message_id = wanted_id
	RETURNING CASE WHEN positive THEN 'acknowledged' ELSE 'rejected' END INTO outcome;
	IF NOT FOUND THEN
		RETURN false;
	END IF;
	UPDATE ebb_messages.message SET adapter = outcome, changed_at = ebb_messages.clock() WHERE key = wanted;
	INSERT INTO ebb_messages.audit VALUES (wanted, DEFAULT, ebb_messages.clock(), wanted_id, 'adapter: ' || outcome);
	RETURN true;
END $$;
-- +goose StatementEnd

-- Forces a message that the caller has locked to be final and released, and has it archived.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.finalize(wanted bigint) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
	IF (SELECT final_at IS NULL FROM ebb_messages.message WHERE key = wanted) THEN
		RETURN (SELECT refusal IS NULL FROM ebb_messages.advance(wanted, 'cancel', NULL, 'finalized'));
	END IF;
	PERFORM ebb_messages.settle(wanted);
	WITH given_up AS (
		UPDATE ebb_messages.message SET adapter = 'abandoned', action = 'ARCH', changed_at = ebb_messages.clock()
		WHERE key = wanted AND adapter IN ('waiting', 'rejected') RETURNING id, changed_at)
	INSERT INTO ebb_messages.audit (message_key, written_at, message_id, entry) SELECT wanted, changed_at, id, 'adapter: abandoned' FROM given_up;
	RETURN true;
END $$;
-- +goose StatementEnd
