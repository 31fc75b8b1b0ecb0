SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA ebb;
CREATE SCHEMA ebb_calls;
CREATE SCHEMA ebb_messages;
CREATE SCHEMA ebb_stage;
CREATE TYPE ebb_messages.action AS ENUM (
    'INIT',
    'DEL',
    'ARCH'
);
CREATE TYPE ebb_messages.adapter_state AS ENUM (
    'none',
    'waiting',
    'rejected',
    'acknowledged',
    'abandoned'
);
CREATE TYPE ebb_messages.qos AS ENUM (
    'BE',
    'EO',
    'EOIO'
);
CREATE TYPE ebb_messages.state AS ENUM (
    'holding',
    'waiting',
    'delivering',
    'error',
    'not_restartable',
    'blacklisted',
    'delivered',
    'failed',
    'cancelled'
);
CREATE FUNCTION ebb.cancel_erasure(request uuid) RETURNS boolean
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
	WITH cancelled AS (
		UPDATE ebb.request SET cancelled_at = coalesce(cancelled_at, now()), plain_id = NULL, ids = NULL, marks = NULL, key = '', problem = '', revision = revision + 1
		WHERE token = $1 AND erasure IS NULL RETURNING 1)
	SELECT EXISTS (SELECT FROM cancelled)
$_$;
CREATE PROCEDURE ebb.grant_like_run(IN tables regclass[])
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
	granted record;
BEGIN
	FOR granted IN
		SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee
		FROM pg_class, aclexplode(relacl) WHERE oid = 'ebb.run'::regclass
		UNION SELECT 'ALL', relowner::regrole::text FROM pg_class WHERE oid = 'ebb.run'::regclass
	LOOP
		EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, array_to_string(tables, ', '), granted.grantee);
	END LOOP;
END
$$;
CREATE FUNCTION ebb.request_erasure(subject text, id text, reference text DEFAULT NULL::text, not_before timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS uuid
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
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
$_$;
CREATE FUNCTION ebb_calls.clock() RETURNS timestamp with time zone
    LANGUAGE sql
    AS $$SELECT clock_timestamp()$$;
CREATE FUNCTION ebb_calls.find(name text, call_id text, OUT request_hash bytea, OUT response bytea) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    AS $_$
BEGIN
	EXECUTE format('SELECT request_hash, response FROM (TABLE %s UNION ALL TABLE %s
			UNION ALL SELECT *, NULL FROM %s UNION ALL SELECT *, NULL FROM %s) entry
		WHERE id = $1 ORDER BY response IS NULL LIMIT 1',
		ebb_calls.table_of(name, 'responses', 0), ebb_calls.table_of(name, 'responses', 1),
		ebb_calls.table_of(name, 'ids', 0), ebb_calls.table_of(name, 'ids', 1))
	INTO request_hash, response USING call_id;
	-- Rolling this block back frees its table locks, so that a slow handler cannot hold up a rotation.
	RAISE SQLSTATE 'EB000';
EXCEPTION WHEN SQLSTATE 'EB000' THEN
	RETURN;
END $_$;
CREATE FUNCTION ebb_calls.lock_of(client text, kind text) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT hashtextextended('ebb_calls pair ' || client || ' ' || kind, 0) $$;
CREATE FUNCTION ebb_calls.register(name text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
	IF EXISTS (SELECT FROM ebb_calls.pair WHERE client = name) THEN
		RETURN;
	END IF;
	PERFORM pg_advisory_xact_lock(ebb_calls.lock_of(name, 'register'));
	INSERT INTO ebb_calls.pair (client, kind) VALUES (name, 'responses'), (name, 'ids') ON CONFLICT DO NOTHING;
	IF NOT FOUND THEN
		RETURN;
	END IF;
	FOR number IN 0..1 LOOP
		EXECUTE format('CREATE TABLE %s (id text COLLATE "C" PRIMARY KEY, request_hash bytea NOT NULL, response bytea NOT NULL)',
			ebb_calls.table_of(name, 'responses', number));
		EXECUTE format('CREATE TABLE %s (id text COLLATE "C" PRIMARY KEY, request_hash bytea NOT NULL)',
			ebb_calls.table_of(name, 'ids', number));
	END LOOP;
END $$;
CREATE FUNCTION ebb_calls.store(name text, call_id text, request_hash bytea, response bytea) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    AS $_$
DECLARE
	responses text;
	ids text;
BEGIN
	PERFORM pg_advisory_xact_lock_shared(ebb_calls.lock_of(name, 'responses')), pg_advisory_xact_lock_shared(ebb_calls.lock_of(name, 'ids'));
	-- A later statement than the lock's, so it sees the rotation that it may have waited for.
	SELECT ebb_calls.table_of(name, 'responses', min(active) FILTER (WHERE kind = 'responses')),
		ebb_calls.table_of(name, 'ids', min(active) FILTER (WHERE kind = 'ids'))
	INTO responses, ids FROM ebb_calls.pair WHERE client = name;
	EXECUTE format('WITH known AS (INSERT INTO %s VALUES ($1, $2)) INSERT INTO %s VALUES ($1, $2, $3)', ids, responses)
	USING call_id, request_hash, response;
END $_$;
CREATE FUNCTION ebb_calls.table_of(client text, kind text, number integer) RETURNS text
    LANGUAGE sql STABLE
    AS $$ SELECT format('ebb_calls.%I', client || '_' || kind || '_' || number) $$;
CREATE FUNCTION ebb_messages.accept(new_id text, new_transport_id text, new_interface text, new_qos ebb_messages.qos, new_queue text, new_payload bytea, new_attributes jsonb DEFAULT NULL::jsonb, await_ack boolean DEFAULT false) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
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
CREATE FUNCTION ebb_messages.advance(wanted bigint, step_name text, held integer, detail text, new_payload bytea DEFAULT NULL::bytea, lease interval DEFAULT NULL::interval, OUT refusal text, OUT found_state ebb_messages.state) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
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
CREATE FUNCTION ebb_messages.advance_leased(wanted bigint, step_name text, held integer, detail text, new_payload bytea) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
	IF wanted IS NULL OR held IS NULL THEN
		PERFORM ebb_messages.refuse('lease: give the key and the attempt that receive returned');
	END IF;
	IF (ebb_messages.advance(wanted, step_name, held, detail, new_payload)).refusal IS NOT NULL THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'the lease is lost: roll back, since the message has ended or passed to another consumer';
	END IF;
END $$;
CREATE FUNCTION ebb_messages.attributes_fault(attributes jsonb) RETURNS text
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
	IF jsonb_typeof(attributes) <> 'object' THEN
		RETURN 'attributes: give a JSON object of strings';
	END IF;
	RETURN (SELECT CASE
		WHEN bool_or(jsonb_typeof(value) <> 'string') THEN 'attributes: each value must be a JSON string, so put numbers in quotes'
		WHEN sum(octet_length(key) + octet_length(value #>> '{}') + 2) > 8192 THEN 'attributes: give at most 8 KiB'
	END FROM jsonb_each(attributes));
END $$;
CREATE FUNCTION ebb_messages.claim(only_interface text, most integer, lease interval) RETURNS bigint[]
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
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
CREATE FUNCTION ebb_messages.clock() RETURNS timestamp with time zone
    LANGUAGE sql
    AS $$SELECT clock_timestamp()$$;
CREATE FUNCTION ebb_messages.complete(key bigint, attempt integer) RETURNS void
    LANGUAGE sql
    AS $$ SELECT ebb_messages.advance_leased(key, 'complete', attempt, NULL, NULL) $$;
CREATE FUNCTION ebb_messages.fail(key bigint, attempt integer, reason text, restartable boolean DEFAULT true) RETURNS void
    LANGUAGE sql
    AS $$ SELECT ebb_messages.advance_leased(key, CASE WHEN NOT restartable THEN 'abort' ELSE 'fail' END, attempt, reason, NULL) $$;
CREATE FUNCTION ebb_messages.finalize(wanted bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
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
CREATE FUNCTION ebb_messages.is_archived(interface_name text) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$SELECT EXISTS (SELECT FROM ebb_messages.interface WHERE name = interface_name AND archive)$$;
CREATE FUNCTION ebb_messages.key_of(wanted text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
	RETURN (SELECT m.key FROM ebb_messages.history h, LATERAL (SELECT key, final_at FROM ebb_messages.message WHERE key = h.message_key OFFSET 0) m
		WHERE h.message_id = wanted AND h.number = 0 ORDER BY m.final_at IS NOT NULL, m.key DESC LIMIT 1);
END $$;
CREATE FUNCTION ebb_messages.lease_fault(lease interval) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
SELECT CASE WHEN lease IS NULL OR lease <= '0' THEN 'length of lease: give one above 0' END
$$;
CREATE FUNCTION ebb_messages.lock_queue(name text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
	INSERT INTO ebb_messages.sequence_state AS s (queue, used_at, used_by) VALUES (name, ebb_messages.clock(), pg_current_xact_id())
	ON CONFLICT (queue) DO UPDATE SET used_at = excluded.used_at, used_by = excluded.used_by WHERE s.used_by <> excluded.used_by;
END $$;
CREATE FUNCTION ebb_messages.move_queue_on(name text, ended_number bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION ebb_messages.name_fault(what text, name text) RETURNS text
    LANGUAGE sql STABLE
    AS $$
SELECT CASE WHEN name IS NULL OR octet_length(name) NOT BETWEEN 1 AND 255
	OR name ~ CASE getdatabaseencoding() WHEN 'UTF8' THEN E'[\\x01-\\x1f\\x7f-\\x9f]' ELSE E'[\\x01-\\x1f\\x7f]' END
THEN what || ': give 1 to 255 bytes without control characters' END
$$;
CREATE FUNCTION ebb_messages.next_state(state ebb_messages.state, step text, sync boolean) RETURNS ebb_messages.state
    LANGUAGE sql IMMUTABLE
    AS $$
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
CREATE FUNCTION ebb_messages.note_ids(new_id text, new_transport_id text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
	INSERT INTO ebb_messages.dup_check VALUES (ebb_messages.clock(), false, new_id) ON CONFLICT DO NOTHING;
	IF NOT FOUND THEN
		RETURN false;
	END IF;
	IF NOT EXISTS (SELECT FROM ebb_messages.history WHERE message_id = new_id AND number = 0) THEN
		IF new_transport_id IS NULL THEN
			RETURN true;
		END IF;
		INSERT INTO ebb_messages.dup_check VALUES (ebb_messages.clock(), true, new_transport_id) ON CONFLICT DO NOTHING;
		IF FOUND THEN
			RETURN true;
		END IF;
	END IF;
	DELETE FROM ebb_messages.dup_check WHERE id = new_id AND NOT transport;
	RETURN false;
END $$;
CREATE FUNCTION ebb_messages.payload(wanted bigint) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$SELECT payload FROM ebb_messages.version WHERE message_key = wanted ORDER BY number DESC LIMIT 1$$;
CREATE FUNCTION ebb_messages.payload_fault(payload bytea) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
SELECT CASE WHEN octet_length(payload) > 16 * 1024 * 1024 THEN 'payload: it is over the limit of 16 MiB, so store it elsewhere and send a reference' END
$$;
CREATE FUNCTION ebb_messages.receive(only_interface text, most integer, lease interval) RETURNS TABLE(key bigint, attempt integer, id text, interface text, queue text, payload bytea, step text, attributes jsonb)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
	claimed bigint[] := ebb_messages.claim(only_interface, most, lease);
BEGIN
	RETURN QUERY SELECT m.key, m.attempt, m.id, m.interface, m.queue, v.payload, v.step, m.attributes
	FROM ebb_messages.message m JOIN ebb_messages.version v ON v.message_key = m.key AND v.number = m.version
	WHERE m.key = ANY (claimed) ORDER BY m.key;
END $$;
CREATE FUNCTION ebb_messages.record(key bigint, attempt integer, step text, payload bytea DEFAULT NULL::bytea) RETURNS void
    LANGUAGE sql
    AS $$ SELECT ebb_messages.advance_leased(key, 'record', attempt, step, payload) $$;
CREATE FUNCTION ebb_messages.refuse(fault text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
	RAISE invalid_parameter_value USING MESSAGE = 'invalid ' || fault;
END $$;
CREATE FUNCTION ebb_messages.refuse_restamp() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
	RAISE check_violation USING MESSAGE = format('a message stamped %s cannot become %s', OLD.action, NEW.action);
END $$;
CREATE FUNCTION ebb_messages.renew(key bigint, attempt integer, lease interval) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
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
CREATE FUNCTION ebb_messages.settle(wanted bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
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
CREATE FUNCTION ebb_messages.stamp() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
	IF NEW.action = 'INIT' THEN
		NEW.action := CASE WHEN NOT NEW.sync AND EXISTS (SELECT FROM ebb_messages.interface WHERE name = NEW.interface AND archive)
			THEN 'ARCH' ELSE 'DEL' END;
	ELSIF TG_TABLE_NAME = 'message' THEN
		-- A restored message can be found by its ID again, and its history's period starts afresh.
		DELETE FROM ebb_messages.removal WHERE message_key = NEW.key;
		INSERT INTO ebb_messages.history
		VALUES (NEW.key, NEW.accepted_at, ebb_messages.clock(), 0, NEW.qos, NEW.state, 'restore', NEW.id, NEW.interface)
		ON CONFLICT DO NOTHING;
	END IF;
	RETURN NEW;
END $$;
CREATE FUNCTION ebb_stage.note_forgotten() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
	INSERT INTO ebb_stage.forgotten AS f
	SELECT pool, client, sender_partner, sender_port, max(rank) FROM gone WHERE rank IS NOT NULL GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
	ON CONFLICT (pool, client, sender_partner, sender_port) DO UPDATE SET rank = greatest(f.rank, excluded.rank);
	RETURN NULL;
END $$;
CREATE AGGREGATE ebb_stage.overlaid(jsonb) (
    SFUNC = jsonb_concat,
    STYPE = jsonb
);
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE ebb.approval (
    rule text NOT NULL,
    policy_hash text NOT NULL,
    units bigint NOT NULL,
    approved_by text NOT NULL
);
CREATE TABLE ebb.brake (
    table_name text NOT NULL,
    rule text NOT NULL,
    relation regclass,
    run bigint NOT NULL,
    passed_at timestamp with time zone DEFAULT now() NOT NULL,
    memory jsonb NOT NULL,
    held_at_limit bigint
);
CREATE TABLE ebb.chain (
    archive text NOT NULL,
    number bigint DEFAULT 0 NOT NULL,
    sha256 text DEFAULT ''::text NOT NULL,
    signed boolean DEFAULT false NOT NULL,
    head bytea,
    next_receipt bytea,
    next_head bytea
);
CREATE TABLE ebb.copied (
    ledger oid NOT NULL,
    source oid NOT NULL,
    source_name text NOT NULL,
    target oid NOT NULL,
    target_name text NOT NULL
);
CREATE TABLE ebb.erased_table (
    subject text NOT NULL,
    name text NOT NULL,
    storage text NOT NULL
);
CREATE TABLE ebb.erasure (
    id bigint NOT NULL,
    token uuid NOT NULL,
    subject text NOT NULL,
    ids bytea NOT NULL,
    people integer NOT NULL,
    key text NOT NULL,
    requested_by text NOT NULL,
    requested_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    clean_before timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    crossed_at timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    archive_only boolean DEFAULT false NOT NULL,
    rests_until timestamp with time zone,
    matched bytea DEFAULT '\x'::bytea NOT NULL,
    parent_keys bytea[] DEFAULT '{}'::bytea[] NOT NULL,
    report jsonb DEFAULT '{}'::jsonb NOT NULL,
    notes bytea,
    again_after timestamp with time zone,
    dismissed integer[] DEFAULT '{}'::integer[] NOT NULL,
    requests jsonb DEFAULT '[]'::jsonb NOT NULL,
    asking_rule text,
    lapses jsonb DEFAULT '[]'::jsonb NOT NULL
);
ALTER TABLE ebb.erasure ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME ebb.erasure_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb.request (
    token uuid DEFAULT gen_random_uuid() NOT NULL,
    subject text NOT NULL,
    people integer DEFAULT 1 NOT NULL,
    reference text DEFAULT ''::text NOT NULL,
    not_before timestamp with time zone,
    requested_by text NOT NULL,
    requested_at timestamp with time zone DEFAULT now() NOT NULL,
    requested_in xid8,
    plain_id text,
    ids bytea,
    marks bytea[],
    key text DEFAULT ''::text NOT NULL,
    marked_at timestamp with time zone,
    problem text DEFAULT ''::text NOT NULL,
    rests_until timestamp with time zone,
    revision integer DEFAULT 1 NOT NULL,
    listed_revision integer DEFAULT 0 NOT NULL,
    cancelled_at timestamp with time zone,
    erasure uuid,
    unmatched boolean DEFAULT false NOT NULL,
    CONSTRAINT request_check CHECK (((cancelled_at IS NULL) OR (erasure IS NULL)))
);
CREATE VIEW ebb.erasure_requests AS
 SELECT r.token AS request,
    r.subject,
    NULLIF(r.reference, ''::text) AS reference,
    r.requested_by,
    r.requested_at,
    r.not_before,
        CASE
            WHEN (r.cancelled_at IS NOT NULL) THEN 'cancelled'::text
            WHEN (e.finished_at IS NOT NULL) THEN
            CASE
                WHEN r.unmatched THEN 'unmatched'::text
                ELSE 'completed'::text
            END
            WHEN ((e.report ->> 'status'::text) = ANY (ARRAY['unfinished'::text, 'failed'::text])) THEN (e.report ->> 'status'::text)
            WHEN (r.problem <> ''::text) THEN 'blocked'::text
            WHEN (r.erasure IS NOT NULL) THEN 'begun'::text
            WHEN (r.marked_at IS NULL) THEN 'received'::text
            ELSE 'scheduled'::text
        END AS state,
        CASE
            WHEN ((r.cancelled_at IS NULL) AND (e.finished_at IS NULL)) THEN COALESCE(( SELECT string_agg(wait.value, '; '::text) AS string_agg
               FROM jsonb_array_elements_text((e.report -> 'waits'::text)) wait(value)), NULLIF(r.problem, ''::text))
            ELSE NULL::text
        END AS detail,
    e.id AS erasure,
    COALESCE(r.cancelled_at, e.finished_at) AS ended_at
   FROM (ebb.request r
     LEFT JOIN ebb.erasure e ON ((e.token = r.erasure)));
CREATE TABLE ebb.event (
    id text DEFAULT gen_random_uuid() NOT NULL,
    kind text NOT NULL,
    batch text DEFAULT gen_random_uuid() NOT NULL,
    ready boolean DEFAULT true NOT NULL,
    run bigint,
    restore bigint,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    caused_by text NOT NULL,
    archive text DEFAULT ''::text NOT NULL,
    task_queue text DEFAULT ''::text NOT NULL,
    policy_hash text DEFAULT ''::text NOT NULL,
    policy_text text DEFAULT ''::text NOT NULL,
    detail jsonb DEFAULT '{}'::jsonb NOT NULL
);
CREATE TABLE ebb.held_range (
    hold bigint NOT NULL,
    first bigint NOT NULL,
    last bigint NOT NULL
);
CREATE TABLE ebb.hold (
    id bigint NOT NULL,
    name text NOT NULL,
    relation regclass NOT NULL,
    table_schema text NOT NULL,
    table_name text NOT NULL,
    condition text NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    until timestamp with time zone,
    placed_by text NOT NULL,
    placed_at timestamp with time zone DEFAULT now() NOT NULL,
    released_by text,
    released_at timestamp with time zone,
    restore bigint,
    meaning jsonb
);
ALTER TABLE ebb.hold ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME ebb.hold_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb.key_change (
    old_key text NOT NULL,
    new_key text NOT NULL,
    finished boolean DEFAULT false NOT NULL
);
CREATE TABLE ebb.ledger (
    one boolean DEFAULT true NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    generation bigint DEFAULT 0 NOT NULL,
    meanings jsonb DEFAULT '{}'::jsonb NOT NULL,
    policies jsonb DEFAULT '{}'::jsonb NOT NULL,
    home text DEFAULT ''::text NOT NULL,
    former_ids uuid[] DEFAULT '{}'::uuid[] NOT NULL,
    taking_over text[] DEFAULT '{}'::text[] NOT NULL,
    troubles jsonb DEFAULT '{}'::jsonb NOT NULL,
    holds_confirmed jsonb,
    CONSTRAINT ledger_one_check CHECK (one)
);
CREATE TABLE ebb.move (
    source_schema name NOT NULL,
    source_name name NOT NULL,
    target_schema name NOT NULL,
    source regclass NOT NULL,
    target regclass
);
CREATE TABLE ebb.moved (
    run bigint NOT NULL,
    rule text NOT NULL,
    batch bigint NOT NULL,
    slot integer NOT NULL,
    source regclass NOT NULL,
    target regclass NOT NULL,
    shape jsonb NOT NULL,
    marks bigint[] NOT NULL,
    back bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE ebb.observation (
    task_queue text NOT NULL,
    kind text NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    body json NOT NULL
);
CREATE TABLE ebb.period (
    rule text NOT NULL,
    keep text NOT NULL,
    given_at timestamp with time zone DEFAULT now() NOT NULL,
    confirmed_at timestamp with time zone
);
CREATE TABLE ebb.replaced (
    ledger oid NOT NULL,
    original oid NOT NULL,
    successor oid NOT NULL,
    numbers integer[] NOT NULL,
    partition text NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
CREATE TABLE ebb.reshape (
    token uuid DEFAULT gen_random_uuid() NOT NULL,
    kind text NOT NULL,
    table_name text NOT NULL,
    request jsonb NOT NULL,
    started_by text NOT NULL,
    status text DEFAULT 'running'::text NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    swapped boolean DEFAULT false NOT NULL,
    bytes_before bigint NOT NULL
);
CREATE TABLE ebb.restore (
    id bigint NOT NULL,
    token uuid DEFAULT gen_random_uuid() NOT NULL,
    request jsonb NOT NULL,
    started_by text NOT NULL,
    status text DEFAULT 'running'::text NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    outcome jsonb DEFAULT '{}'::jsonb NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    ended_at timestamp with time zone
);
ALTER TABLE ebb.restore ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME ebb.restore_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb.restore_segment (
    restore bigint NOT NULL,
    segment text NOT NULL,
    done bytea NOT NULL,
    restored bytea,
    began_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE ebb.rule_run (
    run bigint NOT NULL,
    rule text NOT NULL,
    "position" integer NOT NULL,
    action text NOT NULL,
    cutoff timestamp with time zone NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    lease_until timestamp with time zone,
    fences bigint[] NOT NULL,
    pass integer DEFAULT 0 NOT NULL,
    missed boolean DEFAULT false NOT NULL,
    units_before_pass bigint DEFAULT 0 NOT NULL,
    technique text DEFAULT ''::text NOT NULL,
    expected bigint DEFAULT 0 NOT NULL,
    tables text[] NOT NULL,
    deleted bigint[] NOT NULL,
    tombstone_table text,
    tombstones bigint DEFAULT 0 NOT NULL,
    kept_held bigint DEFAULT 0 NOT NULL,
    kept_referenced bigint DEFAULT 0 NOT NULL,
    kept_unless bigint DEFAULT 0 NOT NULL,
    kept_no_age bigint DEFAULT 0 NOT NULL,
    kept_busy bigint DEFAULT 0 NOT NULL,
    kept_too_large bigint DEFAULT 0 NOT NULL,
    notes text[] DEFAULT '{}'::text[] NOT NULL,
    maintenance jsonb DEFAULT '[]'::jsonb NOT NULL,
    switched boolean,
    step text DEFAULT ''::text NOT NULL,
    waiting text DEFAULT ''::text NOT NULL,
    paced_until timestamp with time zone,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    paused boolean DEFAULT false NOT NULL,
    closes_at timestamp with time zone,
    table_bytes bigint,
    max_rows bigint,
    progressed_at timestamp with time zone,
    idle_reports integer DEFAULT 0 NOT NULL,
    unlinked bigint DEFAULT 0 NOT NULL,
    kept_newest bigint DEFAULT 0 NOT NULL,
    kept_rejected bigint DEFAULT 0 NOT NULL,
    template text DEFAULT ''::text NOT NULL,
    tenant text DEFAULT ''::text NOT NULL,
    brake_limit bigint,
    origin text,
    row_bytes double precision[],
    bytes_before bigint,
    freed_bytes bigint,
    archive_bytes bigint
)
WITH (fillfactor='30');
CREATE TABLE ebb.run (
    id bigint NOT NULL,
    job text NOT NULL,
    workflow_id text NOT NULL,
    execution text NOT NULL,
    started_by text NOT NULL,
    policy_hash text NOT NULL,
    as_of timestamp with time zone NOT NULL,
    status text DEFAULT 'running'::text NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    ended_at timestamp with time zone,
    task_queue text DEFAULT ''::text NOT NULL,
    edition text DEFAULT ''::text NOT NULL,
    search_path text[],
    start_failure text,
    asked_rules text[],
    kind text DEFAULT 'rules'::text NOT NULL,
    token text DEFAULT ''::text NOT NULL,
    parent bigint,
    cancelled boolean DEFAULT false NOT NULL,
    following boolean DEFAULT false NOT NULL
);
ALTER TABLE ebb.run ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME ebb.run_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb.sample (
    rule text NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    tables text[] NOT NULL,
    bytes bigint[] NOT NULL,
    rows bigint[] NOT NULL,
    partition_bytes bigint[] NOT NULL,
    removed bigint[] NOT NULL,
    run bigint NOT NULL,
    due bigint,
    kept bigint NOT NULL,
    period_seconds bigint,
    dead_shares double precision[],
    row_bytes double precision[]
);
CREATE TABLE ebb.schema_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE ebb.schema_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME ebb.schema_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb.segment (
    name text NOT NULL,
    archive text NOT NULL,
    rule text NOT NULL,
    run bigint NOT NULL,
    lane integer NOT NULL,
    state text NOT NULL,
    files text[] NOT NULL,
    checksum text DEFAULT ''::text NOT NULL,
    tried integer DEFAULT 0 NOT NULL,
    removed bytea[],
    changed_at timestamp with time zone DEFAULT now() NOT NULL,
    cleared_at timestamp with time zone,
    newest timestamp with time zone DEFAULT '0001-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    keep text,
    read_at timestamp with time zone,
    bytes bigint,
    originals bytea,
    verified_at timestamp with time zone,
    CONSTRAINT segment_state_check CHECK ((state = ANY (ARRAY['writing'::text, 'written'::text, 'closed'::text, 'sealed'::text, 'discarded'::text])))
);
CREATE TABLE ebb.stretch (
    run bigint NOT NULL,
    rule text NOT NULL,
    number integer NOT NULL,
    leaf oid NOT NULL,
    filenode oid,
    technique text NOT NULL,
    cursor bigint NOT NULL,
    stop bigint NOT NULL,
    ages bigint[],
    row_bytes bigint NOT NULL,
    lane integer,
    done boolean DEFAULT false NOT NULL
)
WITH (fillfactor='30');
CREATE TABLE ebb.undo (
    kind text NOT NULL,
    relation oid NOT NULL,
    run bigint NOT NULL,
    rule text NOT NULL,
    detail jsonb NOT NULL
);
CREATE TABLE ebb_calls.pair (
    client text NOT NULL,
    kind text NOT NULL,
    active integer DEFAULT 0 NOT NULL,
    rotated_at timestamp with time zone,
    rotated_by text DEFAULT ''::text NOT NULL,
    CONSTRAINT client_name CHECK ((client ~ '^[a-z0-9][a-z0-9_-]{0,39}$'::text)),
    CONSTRAINT pair_active_check CHECK ((active = ANY (ARRAY[0, 1]))),
    CONSTRAINT pair_kind_check CHECK ((kind = ANY (ARRAY['responses'::text, 'ids'::text])))
);
CREATE TABLE ebb_calls.schema_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE ebb_calls.schema_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME ebb_calls.schema_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb_messages.acknowledgement (
    message_id text NOT NULL COLLATE pg_catalog."C",
    positive boolean NOT NULL,
    recorded_at timestamp with time zone DEFAULT ebb_messages.clock() NOT NULL
);
CREATE TABLE ebb_messages.audit (
    message_key bigint NOT NULL,
    number bigint NOT NULL,
    written_at timestamp with time zone NOT NULL,
    message_id text NOT NULL COLLATE pg_catalog."C",
    entry text NOT NULL
);
ALTER TABLE ebb_messages.audit ALTER COLUMN number ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME ebb_messages.audit_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb_messages.blacklist (
    message_key bigint NOT NULL,
    listed_at timestamp with time zone NOT NULL,
    message_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE ebb_messages.dup_check (
    seen_at timestamp with time zone NOT NULL,
    transport boolean NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE ebb_messages.history (
    message_key bigint NOT NULL,
    accepted_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    number integer NOT NULL,
    qos ebb_messages.qos NOT NULL,
    state ebb_messages.state NOT NULL,
    step text NOT NULL,
    message_id text NOT NULL COLLATE pg_catalog."C",
    interface text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE ebb_messages.id_map (
    adapter text NOT NULL COLLATE pg_catalog."C",
    external_id text NOT NULL COLLATE pg_catalog."C",
    message_id text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE ebb_messages.interface (
    name text NOT NULL COLLATE pg_catalog."C",
    archive boolean NOT NULL,
    registered_at timestamp with time zone DEFAULT ebb_messages.clock() NOT NULL,
    retries integer DEFAULT 0 NOT NULL,
    retry_after interval DEFAULT '00:01:00'::interval NOT NULL,
    retry_at_most interval DEFAULT '01:00:00'::interval NOT NULL,
    CONSTRAINT retries_make_sense CHECK (((retries >= 0) AND (retry_after > '00:00:00'::interval) AND (retry_at_most >= retry_after)))
);
CREATE TABLE ebb_messages.log (
    logged_at timestamp with time zone NOT NULL,
    number bigint NOT NULL,
    took interval NOT NULL,
    message_id text NOT NULL COLLATE pg_catalog."C",
    interface text NOT NULL COLLATE pg_catalog."C",
    step text NOT NULL,
    detail text NOT NULL
);
ALTER TABLE ebb_messages.log ALTER COLUMN number ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME ebb_messages.log_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb_messages.log_stat (
    hour timestamp with time zone NOT NULL,
    interface text NOT NULL COLLATE pg_catalog."C",
    step text NOT NULL,
    backend integer NOT NULL,
    entries bigint NOT NULL,
    took interval NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE ebb_messages.message (
    key bigint NOT NULL,
    accepted_at timestamp with time zone NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    final_at timestamp with time zone,
    lease_until timestamp with time zone,
    number bigint,
    qos ebb_messages.qos NOT NULL,
    state ebb_messages.state NOT NULL,
    action ebb_messages.action DEFAULT 'INIT'::ebb_messages.action NOT NULL,
    adapter ebb_messages.adapter_state NOT NULL,
    attempt integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    steps integer DEFAULT 0 NOT NULL,
    version integer DEFAULT 0 NOT NULL,
    sync boolean NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    interface text NOT NULL COLLATE pg_catalog."C",
    queue text COLLATE pg_catalog."C",
    transport_id text COLLATE pg_catalog."C",
    error text,
    attributes jsonb,
    retries integer DEFAULT 0 NOT NULL,
    retry_at timestamp with time zone
);
ALTER TABLE ebb_messages.message ALTER COLUMN key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME ebb_messages.message_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb_messages.pending_removal (
    message_key bigint NOT NULL,
    final_at timestamp with time zone NOT NULL
);
CREATE TABLE ebb_messages.removal (
    message_key bigint NOT NULL,
    removed_at timestamp with time zone DEFAULT ebb_messages.clock() NOT NULL
);
CREATE TABLE ebb_messages.schema_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE ebb_messages.schema_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME ebb_messages.schema_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb_messages.sequence_number (
    queue text NOT NULL COLLATE pg_catalog."C",
    ended bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE ebb_messages.sequence_state (
    queue text NOT NULL COLLATE pg_catalog."C",
    empty boolean DEFAULT true NOT NULL,
    used_at timestamp with time zone NOT NULL,
    used_by xid8 NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE ebb_messages.version (
    message_key bigint NOT NULL,
    saved_at timestamp with time zone NOT NULL,
    number integer NOT NULL,
    step text NOT NULL,
    payload bytea NOT NULL
);
CREATE TABLE ebb_stage.action (
    id bigint NOT NULL,
    pool text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    target text NOT NULL COLLATE pg_catalog."C",
    trigger text NOT NULL,
    state text DEFAULT 'PENDING'::text NOT NULL,
    count bigint DEFAULT 0 NOT NULL,
    failed bigint DEFAULT 0 NOT NULL,
    "position" bigint DEFAULT 0 NOT NULL,
    until bigint DEFAULT 0 NOT NULL,
    as_of bigint DEFAULT 0 NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    retry_at timestamp with time zone,
    error text DEFAULT ''::text NOT NULL,
    followers bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    queued_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    CONSTRAINT action_check CHECK (((target = ''::text) = (kind = 'compose'::text))),
    CONSTRAINT action_kind_check CHECK ((kind = ANY (ARRAY['compose'::text, 'publish'::text, 'resend'::text]))),
    CONSTRAINT action_state_check CHECK ((state = ANY (ARRAY['PENDING'::text, 'RUNNING'::text, 'SUCCESS'::text, 'COMPLETE_WITH_ERRORS'::text, 'FAILURE'::text])))
);
ALTER TABLE ebb_stage.action ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME ebb_stage.action_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb_stage.composition (
    pool text NOT NULL COLLATE pg_catalog."C",
    composed bigint DEFAULT 0 NOT NULL
);
CREATE TABLE ebb_stage.document (
    pool text NOT NULL COLLATE pg_catalog."C",
    sender_port text NOT NULL COLLATE pg_catalog."C",
    sender_partner text NOT NULL COLLATE pg_catalog."C",
    client text NOT NULL COLLATE pg_catalog."C",
    docnum text NOT NULL COLLATE pg_catalog."C",
    loaded_at timestamp with time zone DEFAULT now() NOT NULL,
    rank text COLLATE pg_catalog."C",
    first_item bigint,
    last_item bigint
);
CREATE TABLE ebb_stage.failure (
    pool text NOT NULL COLLATE pg_catalog."C",
    target text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    error text NOT NULL,
    failed_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE ebb_stage.forgotten (
    pool text NOT NULL COLLATE pg_catalog."C",
    client text NOT NULL COLLATE pg_catalog."C",
    sender_partner text NOT NULL COLLATE pg_catalog."C",
    sender_port text NOT NULL COLLATE pg_catalog."C",
    rank text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE ebb_stage.item (
    pool text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    attributes jsonb NOT NULL,
    composed_in bigint NOT NULL,
    composed_at timestamp with time zone DEFAULT now() NOT NULL,
    superseded_in bigint,
    superseded_at timestamp with time zone,
    deleted boolean DEFAULT false NOT NULL
);
ALTER TABLE ebb_stage.item ALTER COLUMN version ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME ebb_stage.item_version_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb_stage.pool (
    name text NOT NULL COLLATE pg_catalog."C",
    loaded bigint DEFAULT 0 NOT NULL
);
CREATE TABLE ebb_stage.publication (
    pool text NOT NULL COLLATE pg_catalog."C",
    target text NOT NULL COLLATE pg_catalog."C",
    published bigint DEFAULT 0 NOT NULL,
    active boolean DEFAULT true NOT NULL,
    marks jsonb
);
CREATE TABLE ebb_stage.raw_item (
    pool text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    docnum text NOT NULL COLLATE pg_catalog."C",
    segment text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    attributes jsonb NOT NULL,
    loaded_at timestamp with time zone DEFAULT now() NOT NULL,
    effect text,
    copy_of bigint
);
CREATE TABLE ebb_stage.schema_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE ebb_stage.schema_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME ebb_stage.schema_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ebb_stage.segment_use (
    pool text NOT NULL COLLATE pg_catalog."C",
    message_type text NOT NULL COLLATE pg_catalog."C",
    segment text NOT NULL COLLATE pg_catalog."C",
    sent bigint NOT NULL,
    used bigint NOT NULL
);
CREATE TABLE public.events (
    id integer NOT NULL,
    at timestamp with time zone
);
CREATE TABLE public.items (
    order_id bigint NOT NULL,
    line integer NOT NULL,
    price numeric
);
CREATE TABLE public.orders (
    id bigint NOT NULL,
    at timestamp with time zone,
    customer integer,
    small smallint,
    paid boolean,
    weight real,
    score double precision,
    total numeric(10,2),
    token uuid,
    scan bytea,
    day date,
    hour time without time zone,
    local timestamp without time zone,
    note text,
    details jsonb,
    tags text[]
);
CREATE TABLE public.product (
    material text NOT NULL,
    product_group text,
    weight numeric,
    version bigint NOT NULL
);
CREATE TABLE public.product_text (
    material text NOT NULL,
    language text NOT NULL,
    text text,
    version bigint NOT NULL
);
INSERT INTO ebb.brake VALUES
	('public.orders', 'orders', 'public.orders', 1, '2027-01-02 07:21:00.704891+00', '{"due": 200, "held": 0, "rows": 300, "as_of": "2027-01-02T07:21:00.370902Z", "first": true, "holds": ["dispute"], "cutoff": "2026-10-04T07:21:00.370902Z", "margin": 30, "redacts": false, "founders": {"orders": {"age": "d56d8f4a9584", "set": "74234e98afe7", "done": "74234e98afe7", "keep": "90d", "where": "74234e98afe7", "unless": "74234e98afe7", "unlink": "74234e98afe7", "cascade": "fcbcf165908d", "children": "f8239ca1095c", "keep_last": "74234e98afe7"}}, "surprises": null, "definition": {"age": "d56d8f4a9584", "set": "74234e98afe7", "done": "74234e98afe7", "keep": "90d", "where": "74234e98afe7", "unless": "74234e98afe7", "unlink": "74234e98afe7", "cascade": "fcbcf165908d", "children": "f8239ca1095c", "keep_last": "74234e98afe7", "place among the table''s rules": "74234e98afe7"}, "ages_confirmed": false}', NULL);
INSERT INTO ebb.chain VALUES
	('/srv/shop/archive', 3, 'f9df40904861833a289308d814ac909327b711c2d2b536c2f0ed17a856614b7e', true, '\x7b22736861323536223a202263383964636233366533623231303239653031396561343065303862316163613939373038326433303938303835343864343738633238663961373361303964222c20227369676e6174757265223a20223565346164356665656239623031353839363961643333663662373961656436643863336561336130633039373235303063333333333534386166313163643264383461363766393431383135346531396463376630353136616631336238343231643734383434623935303139653063643061313434643838656236353038222c0a2020227075626c69635f6b6579223a202237633732616465363736633331643365366432346265336135376663303538333236623863346536363837623332626435366639663363346465356535383565222c0a2020226e6577657374223a20332c0a2020226e65776573745f736861323536223a202266396466343039303438363138333361323839333038643831346163393039333237623731316332643262353336633266306564313761383536363134623765220a7d0a', NULL, NULL);
INSERT INTO ebb.erased_table VALUES
	('order', 'public.items', '18345:18345'),
	('order', 'public.orders', '18337:18337');
INSERT INTO ebb.erasure OVERRIDING SYSTEM VALUE VALUES
	(1, '8c43bcf8-b675-6ff7-9004-7877beff0dac', 'order', '\x9db049602c37963327f97a47412fbd4d844e3db93ff00f26e76ffbc70e93cb047b', 1, '39ea63dbe224c1fc', 'operator', '2027-01-02 07:21:01.364472+00', '2027-01-02 07:21:01.651489+00', '1970-01-01 00:00:00+00', '2027-01-02 07:21:01.623296+00', false, NULL, '\x01', '{"\\x3beaeb6745c31bc810e4be89c7edc4c3f6364da640bca883c041be61a87a8cc6e5a9367637aff61fb35dfdb9d6b7e4c17f69ddc00c16ea38"}', '{"ids": 0, "status": "completed", "tables": [{"live": {"deleted": 0, "deferred": 0, "redacted": 0, "retained": 0}, "table": "public.orders", "archived": {"deleted": 1, "deferred": 0, "redacted": 0, "retained": 0}}, {"live": {"deleted": 0, "deferred": 0, "redacted": 0, "retained": 0}, "table": "public.items", "archived": {"deleted": 2, "deferred": 0, "redacted": 0, "retained": 0}}], "erasure": 0, "subject": "", "segments": 1}', '\xd6e4f2dedbf795ba9cd39c18eef3c66a6ec03d764a3e1853180d5a5eb971234e9a9afa26a3e98ea60a98d3546cf98a6be32819224cb393ed877eda19616eead158bbe5d550f3fe52b0486fe4a347a77b268d1c3afb7b17dca6d04fcc77d2cd0075e02848387e44e3345f0c2d7c8585595b01d8cda078b2574ee0f512cddb890b1237dd86ec07c6d2edf05731ae6b8bd8dc9dd5cb2aa86a776600aea735ad49949f8fbac0c2fa73c67144dcabc7adbef4f89f2315c10b4e65bb3fb1bd5c59fc33c35a13bc4f58cb23ebebb4036087189923296f3d94070c979da96fd94d9beedb7a9b8baded15af63fba26bc7cca16cbf0b5575ed7053381231a2dd3019e08f0e3f2f844b1c4049132e702d45dcca70a3c116c11fdb8eb38aa55f3e3a5f1a0b6341e09180', NULL, '{}', '[]', NULL, '[]');
INSERT INTO ebb.hold OVERRIDING SYSTEM VALUE VALUES
	(1, 'dispute', 'public.orders', 'public', 'orders', 'id = 190', '', NULL, 'operator', '2027-01-02 07:21:00.111673+00', NULL, NULL, NULL, '{"rules": {"orders": {"tables": ["public.orders", "public.items"]}}, "ledger": "18824", "origin": {"names": {"type id": "a number", "column id": "the outer table"}, "order": ["id", "at", "customer", "small", "paid", "weight", "score", "total", "token", "scan", "day", "hour", "local", "note", "details", "tags"], "table": 18337}, "columns": [{"name": "id", "number": 1, "relation": "18337"}], "covered": {"moved": [], "names": [{"name": "orders", "schema": "public"}], "parts": [], "ledger": "18824", "tables": ["18337"]}, "bare_table": true}');
INSERT INTO ebb.ledger VALUES
	(true, '7e74ba1c-b884-4443-987b-92f0ac51301d', 9, '{"5df12ea9a1d42453": {"table events": "public.events"}, "86a1f739f809055c": {"table orders": "public.orders"}, "cda7b43c4b0a8104": {"table items": "public.items"}}', '{"test_jio6f24lifyi": {"in_use": ["3fc79e28f847e8e7"], "search_path": null}}', '7726106960284612305/18336', '{}', '{}', '{}', '{"server": "1798874456.794225", "history": "18824/00000001", "database": "7726106960284612305/18336"}');
INSERT INTO ebb.observation VALUES
	('test_jio6f24lifyi', 'status', '2027-01-02 07:21:00.367352+00', '{"database":"test_jio6f24lifyi","task_queue":"test_jio6f24lifyi","as_of":"2027-01-02T07:21:00.050475Z","behind":true,"rules":[{"rule":"orders","table":"public.orders","due":199,"estimated":false,"overdue_seconds":213261600,"table_bytes":229376,"last_success":null,"last_run":null,"behind":true,"why":"it has never run","cause":"never-run","old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"events","table":"public.events","due":200,"estimated":false,"overdue_seconds":213261600,"table_bytes":73728,"last_success":null,"last_run":null,"behind":true,"why":"it has never run","cause":"never-run","old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-delete","table":"ebb_messages.message","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":98304,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-delete-sync","table":"ebb_messages.message","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":98304,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-delete-sync-errors","table":"ebb_messages.message","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":98304,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-archive","table":"ebb_messages.message","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":98304,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-archive-sync","table":"ebb_messages.message","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":98304,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-removals","table":"ebb_messages.pending_removal","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":8192,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-history","table":"ebb_messages.removal","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":90112,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-orphan-audit","table":"ebb_messages.audit","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":16384,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-acknowledgements","table":"ebb_messages.acknowledgement","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":16384,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-log","table":"ebb_messages.log","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":16384,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-log-stat","table":"ebb_messages.log_stat","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":16384,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-id-map","table":"ebb_messages.id_map","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":24576,"last_success":null,"last_run":null,"next_run":"2027-01-02T08:00:00Z","schedule":"messages:id-map","behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-duplicates","table":"ebb_messages.dup_check","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":24576,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-queues","table":"ebb_messages.sequence_state","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":32768,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"messages-blacklist","table":"ebb_messages.blacklist","due":0,"estimated":false,"overdue_seconds":0,"table_bytes":16384,"last_success":null,"last_run":null,"behind":false,"old":0,"blocked":false,"braked":false,"idle_seconds":0}],"failed_starts":0}');
INSERT INTO ebb.rule_run VALUES
	(1, 'orders', 0, 'archive', '2026-10-04 07:21:00.370902+00', 'completed', '', '2027-01-02 07:21:16.11463+00', '{5}', 1, false, 0, 'sweep', 200, '{public.orders,public.items}', '{199,398}', NULL, 0, 1, 0, 0, 0, 0, 0, '{}', '[]', NULL, '', '', '2027-01-02 07:21:01.114345+00', '2027-01-02 07:21:00.63671+00', '2027-01-02 07:21:01.145082+00', false, NULL, 229376, NULL, '2027-01-02 07:21:01.086499+00', 0, 0, 0, 0, '', '', NULL, NULL, '{242.89772727272728,81.25}', 229376, 0, 21604),
	(2, '(erasure)', 0, 'erasure', '2027-01-02 07:21:01.465615+00', 'completed', '', '2027-01-02 07:21:16.651986+00', '{1}', 0, false, 0, '', 0, '{"erased rows"}', '{3}', NULL, 0, 0, 0, 0, 0, 0, 0, '{}', '[]', NULL, '', '', '2027-01-02 07:21:01.651489+00', '2027-01-02 07:21:01.467353+00', '2027-01-02 07:21:01.653503+00', false, NULL, NULL, NULL, '2027-01-02 07:21:01.65199+00', 0, 0, 0, 0, '', '', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO ebb.run OVERRIDING SYSTEM VALUE VALUES
	(1, 'Housekeeping', 'test_jio6f24lifyi-housekeeping-orders', '01a2d545-f0aa-77c1-a14b-b05f828b0dec', 'operator', '33f5cd4cdfc858e2', '2027-01-02 07:21:00.370902+00', 'completed', '2027-01-02 07:21:00.505478+00', '2027-01-02 07:21:01.176343+00', 'test_jio6f24lifyi', '3fc79e28f847e8e7', '{public}', NULL, NULL, 'rules', '', NULL, false, false),
	(2, 'EraseJob', 'test_jio6f24lifyi-erase-8c43bcf8-b675-6ff7-9004-7877beff0dac', '01a2d545-f4b8-7cda-9122-5cf8ad5c0e8b', 'operator', '33f5cd4cdfc858e2', '2027-01-02 07:21:01.465615+00', 'completed', '2027-01-02 07:21:01.465615+00', '2027-01-02 07:21:01.653503+00', 'test_jio6f24lifyi', '3fc79e28f847e8e7', NULL, NULL, NULL, 'erasure', '8c43bcf8-b675-6ff7-9004-7877beff0dac', NULL, false, false);
INSERT INTO ebb.sample VALUES
	('events', '2027-01-02 07:21:00.34955+00', '{public.events}', '{73728}', '{0}', '{0}', '{0}', 0, 200, 0, 7776000, '{0.2}', '{0}'),
	('messages-delete', '2027-01-02 07:21:00.34955+00', '{ebb_messages.message,ebb_messages.version,ebb_messages.audit}', '{65536,16384,16384}', '{0,0,0}', '{0,0,0}', '{0,0,0}', 0, 0, 0, NULL, '{0.2,0.2,0.2}', '{0,0,0}'),
	('messages-delete-sync', '2027-01-02 07:21:00.34955+00', '{ebb_messages.message,ebb_messages.version,ebb_messages.audit}', '{65536,16384,16384}', '{0,0,0}', '{0,0,0}', '{0,0,0}', 0, 0, 0, NULL, '{0.2,0.2,0.2}', '{0,0,0}'),
	('messages-delete-sync-errors', '2027-01-02 07:21:00.34955+00', '{ebb_messages.message,ebb_messages.version,ebb_messages.audit}', '{65536,16384,16384}', '{0,0,0}', '{0,0,0}', '{0,0,0}', 0, 0, 0, NULL, '{0.2,0.2,0.2}', '{0,0,0}'),
	('messages-archive', '2027-01-02 07:21:00.34955+00', '{ebb_messages.message,ebb_messages.version,ebb_messages.audit}', '{65536,16384,16384}', '{0,0,0}', '{0,0,0}', '{0,0,0}', 0, 0, 0, NULL, '{0.2,0.2,0.2}', '{0,0,0}'),
	('messages-archive-sync', '2027-01-02 07:21:00.34955+00', '{ebb_messages.message,ebb_messages.version,ebb_messages.audit}', '{65536,16384,16384}', '{0,0,0}', '{0,0,0}', '{0,0,0}', 0, 0, 0, NULL, '{0.2,0.2,0.2}', '{0,0,0}'),
	('messages-removals', '2027-01-02 07:21:00.34955+00', '{ebb_messages.pending_removal}', '{8192}', '{0}', '{0}', '{0}', 0, 0, 0, NULL, '{0.2}', '{0}'),
	('messages-history', '2027-01-02 07:21:00.34955+00', '{ebb_messages.removal,ebb_messages.history}', '{16384,73728}', '{0,0}', '{0,0}', '{0,0}', 0, 0, 0, NULL, '{0.2,0.2}', '{0,0}'),
	('messages-orphan-audit', '2027-01-02 07:21:00.34955+00', '{ebb_messages.audit}', '{16384}', '{0}', '{0}', '{0}', 0, 0, 0, NULL, '{0.2}', '{0}'),
	('messages-acknowledgements', '2027-01-02 07:21:00.34955+00', '{ebb_messages.acknowledgement}', '{16384}', '{0}', '{0}', '{0}', 0, 0, 0, NULL, '{0.2}', '{0}'),
	('messages-log', '2027-01-02 07:21:00.34955+00', '{ebb_messages.log}', '{16384}', '{0}', '{0}', '{0}', 0, 0, 0, 604800, '{0.2}', '{0}'),
	('messages-log-stat', '2027-01-02 07:21:00.34955+00', '{ebb_messages.log_stat}', '{16384}', '{0}', '{0}', '{0}', 0, 0, 0, 604800, '{0.2}', '{0}'),
	('messages-id-map', '2027-01-02 07:21:00.34955+00', '{ebb_messages.id_map}', '{24576}', '{0}', '{0}', '{0}', 0, 0, 0, NULL, '{0.2}', '{0}'),
	('messages-duplicates', '2027-01-02 07:21:00.34955+00', '{ebb_messages.dup_check}', '{24576}', '{0}', '{0}', '{0}', 0, 0, 0, 2592000, '{0.2}', '{0}'),
	('messages-queues', '2027-01-02 07:21:00.34955+00', '{ebb_messages.sequence_state,ebb_messages.sequence_number}', '{16384,16384}', '{0,0}', '{0,0}', '{0,0}', 0, 0, 0, NULL, '{0.2,0.2}', '{0,0}'),
	('messages-blacklist', '2027-01-02 07:21:00.34955+00', '{ebb_messages.blacklist}', '{16384}', '{0}', '{0}', '{0}', 0, 0, 0, NULL, '{0.2}', '{0}'),
	('orders', '2027-01-02 07:21:01.18155+00', '{public.orders,public.items}', '{122880,106496}', '{0,0}', '{0,0}', '{199,398}', 1, 0, 1, 7776000, '{0.2,0.2}', '{242.89772727272728,81.25}');
INSERT INTO ebb.schema_version VALUES
	(1, 0, true, '2027-01-02 07:20:59.944548'),
	(2, 1, true, '2027-01-02 07:20:59.947495'),
	(3, 2, true, '2027-01-02 07:20:59.958397'),
	(4, 3, true, '2027-01-02 07:20:59.960585'),
	(5, 4, true, '2027-01-02 07:20:59.964532'),
	(6, 5, true, '2027-01-02 07:20:59.966986'),
	(7, 6, true, '2027-01-02 07:20:59.968329'),
	(8, 7, true, '2027-01-02 07:20:59.970685'),
	(9, 8, true, '2027-01-02 07:20:59.972989'),
	(10, 9, true, '2027-01-02 07:20:59.975291'),
	(11, 10, true, '2027-01-02 07:20:59.977525'),
	(12, 11, true, '2027-01-02 07:20:59.97871'),
	(13, 12, true, '2027-01-02 07:20:59.981599'),
	(14, 13, true, '2027-01-02 07:20:59.984063'),
	(15, 14, true, '2027-01-02 07:20:59.986129'),
	(16, 15, true, '2027-01-02 07:20:59.991155'),
	(17, 16, true, '2027-01-02 07:20:59.993381'),
	(18, 17, true, '2027-01-02 07:20:59.99541'),
	(19, 18, true, '2027-01-02 07:20:59.997508'),
	(20, 19, true, '2027-01-02 07:20:59.999251'),
	(21, 20, true, '2027-01-02 07:21:00.004349'),
	(22, 21, true, '2027-01-02 07:21:00.00566'),
	(23, 22, true, '2027-01-02 07:21:00.008804'),
	(24, 23, true, '2027-01-02 07:21:00.010082'),
	(25, 24, true, '2027-01-02 07:21:00.012377'),
	(26, 25, true, '2027-01-02 07:21:00.016773');
INSERT INTO ebb.segment VALUES
	('20270102T072100.787Z-wzg6apxl', '/srv/shop/archive', 'orders', 1, 1, 'sealed', '{_manifests/orders/20270102T072100.787Z-wzg6apxl.json,public.orders/2020-01-01/20270102T072100.787Z-wzg6apxl.parquet,public.items/2020-01-01/20270102T072100.787Z-wzg6apxl.parquet,_search/orders/20270102T072100.787Z-wzg6apxl.rhs4uw.search}', '65d8f21ea45cc0b5b136141ebcf8c7baec21b4a5180e03063113dcfd9c584154', 102, NULL, '2027-01-02 07:21:00.942096+00', NULL, '2020-01-01 01:43:00+00', NULL, '2027-01-02 07:21:00.746497+00', 10935, NULL, '2027-01-02 07:21:00.829764+00'),
	('20270102T072100.993Z-h57kzd5v', '/srv/shop/archive', 'orders', 1, 1, 'discarded', '{_manifests/orders/20270102T072100.993Z-h57kzd5v.json,public.orders/2020-01-01/20270102T072100.993Z-h57kzd5v.parquet,public.items/2020-01-01/20270102T072100.993Z-h57kzd5v.parquet,_search/orders/20270102T072100.993Z-h57kzd5v.mkryhb.search}', '61745b033bb64db77615615d630808fc97ac09b1bf9750d550fed5edf575a867', 0, NULL, '2027-01-02 07:21:01.546829+00', '2027-01-02 07:21:01.552402+00', '2020-01-01 03:20:00+00', NULL, '2027-01-02 07:21:00.972812+00', 10669, NULL, '2027-01-02 07:21:01.02031+00'),
	('20270102T072101.541Z-3tq5cgdu', '/srv/shop/archive', 'orders', 1, -1, 'sealed', '{_manifests/orders/20270102T072101.541Z-3tq5cgdu.json,public.orders/2020-01-01/20270102T072101.541Z-3tq5cgdu.parquet,public.items/2020-01-01/20270102T072101.541Z-3tq5cgdu.parquet,_search/orders/20270102T072101.541Z-3tq5cgdu.kbsl2j.search}', 'ef3780c6f51e63c63afaf5e9ceb1f08338436cb593514b2063e4e5b7f667bcf4', 0, NULL, '2027-01-02 07:21:01.546829+00', NULL, '2020-01-01 03:20:00+00', NULL, '2027-01-02 07:21:00.972812+00', 10562, NULL, NULL);
INSERT INTO ebb_calls.schema_version VALUES
	(1, 0, true, '2027-01-02 07:20:59.692313'),
	(2, 1, true, '2027-01-02 07:20:59.694039');
INSERT INTO ebb_messages.audit VALUES
	(1, 1, '2027-01-02 07:21:01.757592+00', '4711', 'complete');
INSERT INTO ebb_messages.dup_check VALUES
	('2027-01-02 07:21:01.728718+00', false, '4711'),
	('2027-01-02 07:21:02.181112+00', false, 'waiting');
INSERT INTO ebb_messages.history VALUES
	(1, '2027-01-02 07:21:01.729202+00', '2027-01-02 07:21:01.729202+00', 0, 'EO', 'waiting', 'accept', '4711', 'orders'),
	(1, '2027-01-02 07:21:01.729202+00', '2027-01-02 07:21:01.757592+00', 1, 'EO', 'delivered', 'complete', '4711', 'orders'),
	(2, '2027-01-02 07:21:02.181509+00', '2027-01-02 07:21:02.181509+00', 0, 'EO', 'waiting', 'accept', 'waiting', 'orders');
INSERT INTO ebb_messages.log VALUES
	('2027-01-02 07:21:01.757592+00', 1, '00:00:00.02839', '4711', 'orders', 'complete', '');
INSERT INTO ebb_messages.log_stat VALUES
	('2027-01-02 07:00:00+00', 'orders', 'complete', 15057, 1, '00:00:00.02839');
INSERT INTO ebb_messages.message VALUES
	(1, '2027-01-02 07:21:01.729202+00', '2027-01-02 07:21:01.757592+00', '2027-01-02 07:21:01.757592+00', NULL, NULL, 'EO', 'delivered', 'DEL', 'none', 0, 0, 1, 0, false, '4711', 'orders', NULL, NULL, NULL, NULL, 0, NULL),
	(2, '2027-01-02 07:21:02.181509+00', '2027-01-02 07:21:02.181509+00', NULL, NULL, NULL, 'EO', 'waiting', 'DEL', 'none', 0, 0, 0, 0, false, 'waiting', 'orders', NULL, NULL, NULL, NULL, 0, NULL);
INSERT INTO ebb_messages.schema_version VALUES
	(1, 0, true, '2027-01-02 07:20:59.631601'),
	(2, 1, true, '2027-01-02 07:20:59.63349'),
	(3, 2, true, '2027-01-02 07:20:59.644062'),
	(4, 3, true, '2027-01-02 07:20:59.646862'),
	(5, 4, true, '2027-01-02 07:20:59.648549'),
	(6, 5, true, '2027-01-02 07:20:59.651441');
INSERT INTO ebb_messages.version VALUES
	(1, '2027-01-02 07:21:01.729202+00', 0, 'accept', '\x3c6f726465722f3e'),
	(2, '2027-01-02 07:21:02.181509+00', 0, 'accept', '\x3c6f726465722f3e');
INSERT INTO ebb_stage.action VALUES
	(1, 'main', 'compose', '', 'manual', 'SUCCESS', 5, 0, 5, 5, 0, 0, NULL, '', '{}', '2027-01-02 07:21:01.898817+00', '2027-01-02 07:21:01.942011+00', '2027-01-02 07:21:01.948403+00'),
	(2, 'main', 'publish', 'products', 'manual', 'SUCCESS', 2, 0, 5, 5, 1, 0, NULL, '', '{}', '2027-01-02 07:21:02.035993+00', '2027-01-02 07:21:02.085939+00', '2027-01-02 07:21:02.106268+00'),
	(3, 'main', 'publish', 'texts', 'manual', 'SUCCESS', 3, 0, 5, 5, 1, 0, NULL, '', '{}', '2027-01-02 07:21:02.035993+00', '2027-01-02 07:21:02.091254+00', '2027-01-02 07:21:02.116353+00');
INSERT INTO ebb_stage.composition VALUES
	('main', 5);
INSERT INTO ebb_stage.document VALUES
	('main', 'SAPERP', 'ERPCLNT100', '100', '0000000000004711/f529a50a08780ddbe0f2ba13ac49c078', '2027-01-02 07:21:01.855871+00', '000000000044711', 1, 3),
	('main', 'SAPERP', 'ERPCLNT100', '100', '0000000000004712/bc8a525405a5f28d845790325697cc5a', '2027-01-02 07:21:01.855871+00', '000000000044712', 4, 5);
INSERT INTO ebb_stage.item VALUES
	('main', 1, 'product', '["000000000000001001"]', '{"weight": "0.250", "material": "000000000000001001", "product_group": "010"}', 1, '2027-01-02 07:21:01.944847+00', NULL, NULL, false),
	('main', 2, 'product', '["000000000000001002"]', '{"weight": "1.100", "material": "000000000000001002", "product_group": "020"}', 1, '2027-01-02 07:21:01.944847+00', NULL, NULL, false),
	('main', 3, 'product_text', '["000000000000001001","DE"]', '{"text": "Maulschlüssel 13 mm", "language": "DE", "material": "000000000000001001"}', 1, '2027-01-02 07:21:01.944847+00', NULL, NULL, false),
	('main', 4, 'product_text', '["000000000000001001","EN"]', '{"text": "Spanner 13 mm", "language": "EN", "material": "000000000000001001"}', 1, '2027-01-02 07:21:01.944847+00', NULL, NULL, false),
	('main', 5, 'product_text', '["000000000000001002","EN"]', '{"text": "Nuts & bolts, assorted", "language": "EN", "material": "000000000000001002"}', 1, '2027-01-02 07:21:01.944847+00', NULL, NULL, false);
INSERT INTO ebb_stage.pool VALUES
	('main', 5);
INSERT INTO ebb_stage.publication VALUES
	('main', 'products', 5, true, '{"product": 5}'),
	('main', 'texts', 5, true, '{"product_text": 5}');
INSERT INTO ebb_stage.raw_item VALUES
	('main', 1, '0000000000004711', 'E1MARAM', 'product', '["000000000000001001"]', '{"weight": "0.250", "material": "000000000000001001", "product_group": "010"}', '2027-01-02 07:21:01.855871+00', NULL, NULL),
	('main', 2, '0000000000004711', 'E1MAKTM', 'product_text', '["000000000000001001","DE"]', '{"text": "Maulschlüssel 13 mm", "language": "DE", "material": "000000000000001001"}', '2027-01-02 07:21:01.855871+00', NULL, NULL),
	('main', 3, '0000000000004711', 'E1MAKTM', 'product_text', '["000000000000001001","EN"]', '{"text": "Spanner 13 mm", "language": "EN", "material": "000000000000001001"}', '2027-01-02 07:21:01.855871+00', NULL, NULL),
	('main', 4, '0000000000004712', 'E1MARAM', 'product', '["000000000000001002"]', '{"weight": "1.100", "material": "000000000000001002", "product_group": "020"}', '2027-01-02 07:21:01.855871+00', NULL, NULL),
	('main', 5, '0000000000004712', 'E1MAKTM', 'product_text', '["000000000000001002","EN"]', '{"text": "Nuts & bolts, assorted", "language": "EN", "material": "000000000000001002"}', '2027-01-02 07:21:01.855871+00', NULL, NULL);
INSERT INTO ebb_stage.schema_version VALUES
	(1, 0, true, '2027-01-02 07:20:59.754515'),
	(2, 1, true, '2027-01-02 07:20:59.758552'),
	(3, 2, true, '2027-01-02 07:20:59.771481'),
	(4, 3, true, '2027-01-02 07:20:59.773404');
INSERT INTO ebb_stage.segment_use VALUES
	('main', 'MATMAS', 'E1MAKTM', 4, 4),
	('main', 'MATMAS', 'E1MARCM', 1, 0),
	('main', 'MATMAS', 'E1MARDM', 2, 0),
	('main', 'MATMAS', 'E1MARAM', 2, 2);
INSERT INTO public.events VALUES
	(1, '2020-01-01 00:01:00+00'),
	(2, '2020-01-01 00:02:00+00'),
	(3, '2020-01-01 00:03:00+00'),
	(4, '2020-01-01 00:04:00+00'),
	(5, '2020-01-01 00:05:00+00'),
	(6, '2020-01-01 00:06:00+00'),
	(7, '2020-01-01 00:07:00+00'),
	(8, '2020-01-01 00:08:00+00'),
	(9, '2020-01-01 00:09:00+00'),
	(10, '2020-01-01 00:10:00+00'),
	(11, '2020-01-01 00:11:00+00'),
	(12, '2020-01-01 00:12:00+00'),
	(13, '2020-01-01 00:13:00+00'),
	(14, '2020-01-01 00:14:00+00'),
	(15, '2020-01-01 00:15:00+00'),
	(16, '2020-01-01 00:16:00+00'),
	(17, '2020-01-01 00:17:00+00'),
	(18, '2020-01-01 00:18:00+00'),
	(19, '2020-01-01 00:19:00+00'),
	(20, '2020-01-01 00:20:00+00'),
	(21, '2020-01-01 00:21:00+00'),
	(22, '2020-01-01 00:22:00+00'),
	(23, '2020-01-01 00:23:00+00'),
	(24, '2020-01-01 00:24:00+00'),
	(25, '2020-01-01 00:25:00+00'),
	(26, '2020-01-01 00:26:00+00'),
	(27, '2020-01-01 00:27:00+00'),
	(28, '2020-01-01 00:28:00+00'),
	(29, '2020-01-01 00:29:00+00'),
	(30, '2020-01-01 00:30:00+00'),
	(31, '2020-01-01 00:31:00+00'),
	(32, '2020-01-01 00:32:00+00'),
	(33, '2020-01-01 00:33:00+00'),
	(34, '2020-01-01 00:34:00+00'),
	(35, '2020-01-01 00:35:00+00'),
	(36, '2020-01-01 00:36:00+00'),
	(37, '2020-01-01 00:37:00+00'),
	(38, '2020-01-01 00:38:00+00'),
	(39, '2020-01-01 00:39:00+00'),
	(40, '2020-01-01 00:40:00+00'),
	(41, '2020-01-01 00:41:00+00'),
	(42, '2020-01-01 00:42:00+00'),
	(43, '2020-01-01 00:43:00+00'),
	(44, '2020-01-01 00:44:00+00'),
	(45, '2020-01-01 00:45:00+00'),
	(46, '2020-01-01 00:46:00+00'),
	(47, '2020-01-01 00:47:00+00'),
	(48, '2020-01-01 00:48:00+00'),
	(49, '2020-01-01 00:49:00+00'),
	(50, '2020-01-01 00:50:00+00'),
	(51, '2020-01-01 00:51:00+00'),
	(52, '2020-01-01 00:52:00+00'),
	(53, '2020-01-01 00:53:00+00'),
	(54, '2020-01-01 00:54:00+00'),
	(55, '2020-01-01 00:55:00+00'),
	(56, '2020-01-01 00:56:00+00'),
	(57, '2020-01-01 00:57:00+00'),
	(58, '2020-01-01 00:58:00+00'),
	(59, '2020-01-01 00:59:00+00'),
	(60, '2020-01-01 01:00:00+00'),
	(61, '2020-01-01 01:01:00+00'),
	(62, '2020-01-01 01:02:00+00'),
	(63, '2020-01-01 01:03:00+00'),
	(64, '2020-01-01 01:04:00+00'),
	(65, '2020-01-01 01:05:00+00'),
	(66, '2020-01-01 01:06:00+00'),
	(67, '2020-01-01 01:07:00+00'),
	(68, '2020-01-01 01:08:00+00'),
	(69, '2020-01-01 01:09:00+00'),
	(70, '2020-01-01 01:10:00+00'),
	(71, '2020-01-01 01:11:00+00'),
	(72, '2020-01-01 01:12:00+00'),
	(73, '2020-01-01 01:13:00+00'),
	(74, '2020-01-01 01:14:00+00'),
	(75, '2020-01-01 01:15:00+00'),
	(76, '2020-01-01 01:16:00+00'),
	(77, '2020-01-01 01:17:00+00'),
	(78, '2020-01-01 01:18:00+00'),
	(79, '2020-01-01 01:19:00+00'),
	(80, '2020-01-01 01:20:00+00'),
	(81, '2020-01-01 01:21:00+00'),
	(82, '2020-01-01 01:22:00+00'),
	(83, '2020-01-01 01:23:00+00'),
	(84, '2020-01-01 01:24:00+00'),
	(85, '2020-01-01 01:25:00+00'),
	(86, '2020-01-01 01:26:00+00'),
	(87, '2020-01-01 01:27:00+00'),
	(88, '2020-01-01 01:28:00+00'),
	(89, '2020-01-01 01:29:00+00'),
	(90, '2020-01-01 01:30:00+00'),
	(91, '2020-01-01 01:31:00+00'),
	(92, '2020-01-01 01:32:00+00'),
	(93, '2020-01-01 01:33:00+00'),
	(94, '2020-01-01 01:34:00+00'),
	(95, '2020-01-01 01:35:00+00'),
	(96, '2020-01-01 01:36:00+00'),
	(97, '2020-01-01 01:37:00+00'),
	(98, '2020-01-01 01:38:00+00'),
	(99, '2020-01-01 01:39:00+00'),
	(100, '2020-01-01 01:40:00+00'),
	(101, '2020-01-01 01:41:00+00'),
	(102, '2020-01-01 01:42:00+00'),
	(103, '2020-01-01 01:43:00+00'),
	(104, '2020-01-01 01:44:00+00'),
	(105, '2020-01-01 01:45:00+00'),
	(106, '2020-01-01 01:46:00+00'),
	(107, '2020-01-01 01:47:00+00'),
	(108, '2020-01-01 01:48:00+00'),
	(109, '2020-01-01 01:49:00+00'),
	(110, '2020-01-01 01:50:00+00'),
	(111, '2020-01-01 01:51:00+00'),
	(112, '2020-01-01 01:52:00+00'),
	(113, '2020-01-01 01:53:00+00'),
	(114, '2020-01-01 01:54:00+00'),
	(115, '2020-01-01 01:55:00+00'),
	(116, '2020-01-01 01:56:00+00'),
	(117, '2020-01-01 01:57:00+00'),
	(118, '2020-01-01 01:58:00+00'),
	(119, '2020-01-01 01:59:00+00'),
	(120, '2020-01-01 02:00:00+00'),
	(121, '2020-01-01 02:01:00+00'),
	(122, '2020-01-01 02:02:00+00'),
	(123, '2020-01-01 02:03:00+00'),
	(124, '2020-01-01 02:04:00+00'),
	(125, '2020-01-01 02:05:00+00'),
	(126, '2020-01-01 02:06:00+00'),
	(127, '2020-01-01 02:07:00+00'),
	(128, '2020-01-01 02:08:00+00'),
	(129, '2020-01-01 02:09:00+00'),
	(130, '2020-01-01 02:10:00+00'),
	(131, '2020-01-01 02:11:00+00'),
	(132, '2020-01-01 02:12:00+00'),
	(133, '2020-01-01 02:13:00+00'),
	(134, '2020-01-01 02:14:00+00'),
	(135, '2020-01-01 02:15:00+00'),
	(136, '2020-01-01 02:16:00+00'),
	(137, '2020-01-01 02:17:00+00'),
	(138, '2020-01-01 02:18:00+00'),
	(139, '2020-01-01 02:19:00+00'),
	(140, '2020-01-01 02:20:00+00'),
	(141, '2020-01-01 02:21:00+00'),
	(142, '2020-01-01 02:22:00+00'),
	(143, '2020-01-01 02:23:00+00'),
	(144, '2020-01-01 02:24:00+00'),
	(145, '2020-01-01 02:25:00+00'),
	(146, '2020-01-01 02:26:00+00'),
	(147, '2020-01-01 02:27:00+00'),
	(148, '2020-01-01 02:28:00+00'),
	(149, '2020-01-01 02:29:00+00'),
	(150, '2020-01-01 02:30:00+00'),
	(151, '2020-01-01 02:31:00+00'),
	(152, '2020-01-01 02:32:00+00'),
	(153, '2020-01-01 02:33:00+00'),
	(154, '2020-01-01 02:34:00+00'),
	(155, '2020-01-01 02:35:00+00'),
	(156, '2020-01-01 02:36:00+00'),
	(157, '2020-01-01 02:37:00+00'),
	(158, '2020-01-01 02:38:00+00'),
	(159, '2020-01-01 02:39:00+00'),
	(160, '2020-01-01 02:40:00+00'),
	(161, '2020-01-01 02:41:00+00'),
	(162, '2020-01-01 02:42:00+00'),
	(163, '2020-01-01 02:43:00+00'),
	(164, '2020-01-01 02:44:00+00'),
	(165, '2020-01-01 02:45:00+00'),
	(166, '2020-01-01 02:46:00+00'),
	(167, '2020-01-01 02:47:00+00'),
	(168, '2020-01-01 02:48:00+00'),
	(169, '2020-01-01 02:49:00+00'),
	(170, '2020-01-01 02:50:00+00'),
	(171, '2020-01-01 02:51:00+00'),
	(172, '2020-01-01 02:52:00+00'),
	(173, '2020-01-01 02:53:00+00'),
	(174, '2020-01-01 02:54:00+00'),
	(175, '2020-01-01 02:55:00+00'),
	(176, '2020-01-01 02:56:00+00'),
	(177, '2020-01-01 02:57:00+00'),
	(178, '2020-01-01 02:58:00+00'),
	(179, '2020-01-01 02:59:00+00'),
	(180, '2020-01-01 03:00:00+00'),
	(181, '2020-01-01 03:01:00+00'),
	(182, '2020-01-01 03:02:00+00'),
	(183, '2020-01-01 03:03:00+00'),
	(184, '2020-01-01 03:04:00+00'),
	(185, '2020-01-01 03:05:00+00'),
	(186, '2020-01-01 03:06:00+00'),
	(187, '2020-01-01 03:07:00+00'),
	(188, '2020-01-01 03:08:00+00'),
	(189, '2020-01-01 03:09:00+00'),
	(190, '2020-01-01 03:10:00+00'),
	(191, '2020-01-01 03:11:00+00'),
	(192, '2020-01-01 03:12:00+00'),
	(193, '2020-01-01 03:13:00+00'),
	(194, '2020-01-01 03:14:00+00'),
	(195, '2020-01-01 03:15:00+00'),
	(196, '2020-01-01 03:16:00+00'),
	(197, '2020-01-01 03:17:00+00'),
	(198, '2020-01-01 03:18:00+00'),
	(199, '2020-01-01 03:19:00+00'),
	(200, '2020-01-01 03:20:00+00'),
	(201, '2999-01-01 03:21:00+00'),
	(202, '2999-01-01 03:22:00+00'),
	(203, '2999-01-01 03:23:00+00'),
	(204, '2999-01-01 03:24:00+00'),
	(205, '2999-01-01 03:25:00+00'),
	(206, '2999-01-01 03:26:00+00'),
	(207, '2999-01-01 03:27:00+00'),
	(208, '2999-01-01 03:28:00+00'),
	(209, '2999-01-01 03:29:00+00'),
	(210, '2999-01-01 03:30:00+00'),
	(211, '2999-01-01 03:31:00+00'),
	(212, '2999-01-01 03:32:00+00'),
	(213, '2999-01-01 03:33:00+00'),
	(214, '2999-01-01 03:34:00+00'),
	(215, '2999-01-01 03:35:00+00'),
	(216, '2999-01-01 03:36:00+00'),
	(217, '2999-01-01 03:37:00+00'),
	(218, '2999-01-01 03:38:00+00'),
	(219, '2999-01-01 03:39:00+00'),
	(220, '2999-01-01 03:40:00+00'),
	(221, '2999-01-01 03:41:00+00'),
	(222, '2999-01-01 03:42:00+00'),
	(223, '2999-01-01 03:43:00+00'),
	(224, '2999-01-01 03:44:00+00'),
	(225, '2999-01-01 03:45:00+00'),
	(226, '2999-01-01 03:46:00+00'),
	(227, '2999-01-01 03:47:00+00'),
	(228, '2999-01-01 03:48:00+00'),
	(229, '2999-01-01 03:49:00+00'),
	(230, '2999-01-01 03:50:00+00'),
	(231, '2999-01-01 03:51:00+00'),
	(232, '2999-01-01 03:52:00+00'),
	(233, '2999-01-01 03:53:00+00'),
	(234, '2999-01-01 03:54:00+00'),
	(235, '2999-01-01 03:55:00+00'),
	(236, '2999-01-01 03:56:00+00'),
	(237, '2999-01-01 03:57:00+00'),
	(238, '2999-01-01 03:58:00+00'),
	(239, '2999-01-01 03:59:00+00'),
	(240, '2999-01-01 04:00:00+00'),
	(241, '2999-01-01 04:01:00+00'),
	(242, '2999-01-01 04:02:00+00'),
	(243, '2999-01-01 04:03:00+00'),
	(244, '2999-01-01 04:04:00+00'),
	(245, '2999-01-01 04:05:00+00'),
	(246, '2999-01-01 04:06:00+00'),
	(247, '2999-01-01 04:07:00+00'),
	(248, '2999-01-01 04:08:00+00'),
	(249, '2999-01-01 04:09:00+00'),
	(250, '2999-01-01 04:10:00+00'),
	(251, '2999-01-01 04:11:00+00'),
	(252, '2999-01-01 04:12:00+00'),
	(253, '2999-01-01 04:13:00+00'),
	(254, '2999-01-01 04:14:00+00'),
	(255, '2999-01-01 04:15:00+00'),
	(256, '2999-01-01 04:16:00+00'),
	(257, '2999-01-01 04:17:00+00'),
	(258, '2999-01-01 04:18:00+00'),
	(259, '2999-01-01 04:19:00+00'),
	(260, '2999-01-01 04:20:00+00'),
	(261, '2999-01-01 04:21:00+00'),
	(262, '2999-01-01 04:22:00+00'),
	(263, '2999-01-01 04:23:00+00'),
	(264, '2999-01-01 04:24:00+00'),
	(265, '2999-01-01 04:25:00+00'),
	(266, '2999-01-01 04:26:00+00'),
	(267, '2999-01-01 04:27:00+00'),
	(268, '2999-01-01 04:28:00+00'),
	(269, '2999-01-01 04:29:00+00'),
	(270, '2999-01-01 04:30:00+00'),
	(271, '2999-01-01 04:31:00+00'),
	(272, '2999-01-01 04:32:00+00'),
	(273, '2999-01-01 04:33:00+00'),
	(274, '2999-01-01 04:34:00+00'),
	(275, '2999-01-01 04:35:00+00'),
	(276, '2999-01-01 04:36:00+00'),
	(277, '2999-01-01 04:37:00+00'),
	(278, '2999-01-01 04:38:00+00'),
	(279, '2999-01-01 04:39:00+00'),
	(280, '2999-01-01 04:40:00+00'),
	(281, '2999-01-01 04:41:00+00'),
	(282, '2999-01-01 04:42:00+00'),
	(283, '2999-01-01 04:43:00+00'),
	(284, '2999-01-01 04:44:00+00'),
	(285, '2999-01-01 04:45:00+00'),
	(286, '2999-01-01 04:46:00+00'),
	(287, '2999-01-01 04:47:00+00'),
	(288, '2999-01-01 04:48:00+00'),
	(289, '2999-01-01 04:49:00+00'),
	(290, '2999-01-01 04:50:00+00'),
	(291, '2999-01-01 04:51:00+00'),
	(292, '2999-01-01 04:52:00+00'),
	(293, '2999-01-01 04:53:00+00'),
	(294, '2999-01-01 04:54:00+00'),
	(295, '2999-01-01 04:55:00+00'),
	(296, '2999-01-01 04:56:00+00'),
	(297, '2999-01-01 04:57:00+00'),
	(298, '2999-01-01 04:58:00+00'),
	(299, '2999-01-01 04:59:00+00'),
	(300, '2999-01-01 05:00:00+00');
INSERT INTO public.items VALUES
	(190, 1, 1.50),
	(190, 2, 3.00),
	(201, 1, 1.50),
	(201, 2, 3.00),
	(202, 1, 1.50),
	(202, 2, 3.00),
	(203, 1, 1.50),
	(203, 2, 3.00),
	(204, 1, 1.50),
	(204, 2, 3.00),
	(205, 1, 1.50),
	(205, 2, 3.00),
	(206, 1, 1.50),
	(206, 2, 3.00),
	(207, 1, 1.50),
	(207, 2, 3.00),
	(208, 1, 1.50),
	(208, 2, 3.00),
	(209, 1, 1.50),
	(209, 2, 3.00),
	(210, 1, 1.50),
	(210, 2, 3.00),
	(211, 1, 1.50),
	(211, 2, 3.00),
	(212, 1, 1.50),
	(212, 2, 3.00),
	(213, 1, 1.50),
	(213, 2, 3.00),
	(214, 1, 1.50),
	(214, 2, 3.00),
	(215, 1, 1.50),
	(215, 2, 3.00),
	(216, 1, 1.50),
	(216, 2, 3.00),
	(217, 1, 1.50),
	(217, 2, 3.00),
	(218, 1, 1.50),
	(218, 2, 3.00),
	(219, 1, 1.50),
	(219, 2, 3.00),
	(220, 1, 1.50),
	(220, 2, 3.00),
	(221, 1, 1.50),
	(221, 2, 3.00),
	(222, 1, 1.50),
	(222, 2, 3.00),
	(223, 1, 1.50),
	(223, 2, 3.00),
	(224, 1, 1.50),
	(224, 2, 3.00),
	(225, 1, 1.50),
	(225, 2, 3.00),
	(226, 1, 1.50),
	(226, 2, 3.00),
	(227, 1, 1.50),
	(227, 2, 3.00),
	(228, 1, 1.50),
	(228, 2, 3.00),
	(229, 1, 1.50),
	(229, 2, 3.00),
	(230, 1, 1.50),
	(230, 2, 3.00),
	(231, 1, 1.50),
	(231, 2, 3.00),
	(232, 1, 1.50),
	(232, 2, 3.00),
	(233, 1, 1.50),
	(233, 2, 3.00),
	(234, 1, 1.50),
	(234, 2, 3.00),
	(235, 1, 1.50),
	(235, 2, 3.00),
	(236, 1, 1.50),
	(236, 2, 3.00),
	(237, 1, 1.50),
	(237, 2, 3.00),
	(238, 1, 1.50),
	(238, 2, 3.00),
	(239, 1, 1.50),
	(239, 2, 3.00),
	(240, 1, 1.50),
	(240, 2, 3.00),
	(241, 1, 1.50),
	(241, 2, 3.00),
	(242, 1, 1.50),
	(242, 2, 3.00),
	(243, 1, 1.50),
	(243, 2, 3.00),
	(244, 1, 1.50),
	(244, 2, 3.00),
	(245, 1, 1.50),
	(245, 2, 3.00),
	(246, 1, 1.50),
	(246, 2, 3.00),
	(247, 1, 1.50),
	(247, 2, 3.00),
	(248, 1, 1.50),
	(248, 2, 3.00),
	(249, 1, 1.50),
	(249, 2, 3.00),
	(250, 1, 1.50),
	(250, 2, 3.00),
	(251, 1, 1.50),
	(251, 2, 3.00),
	(252, 1, 1.50),
	(252, 2, 3.00),
	(253, 1, 1.50),
	(253, 2, 3.00),
	(254, 1, 1.50),
	(254, 2, 3.00),
	(255, 1, 1.50),
	(255, 2, 3.00),
	(256, 1, 1.50),
	(256, 2, 3.00),
	(257, 1, 1.50),
	(257, 2, 3.00),
	(258, 1, 1.50),
	(258, 2, 3.00),
	(259, 1, 1.50),
	(259, 2, 3.00),
	(260, 1, 1.50),
	(260, 2, 3.00),
	(261, 1, 1.50),
	(261, 2, 3.00),
	(262, 1, 1.50),
	(262, 2, 3.00),
	(263, 1, 1.50),
	(263, 2, 3.00),
	(264, 1, 1.50),
	(264, 2, 3.00),
	(265, 1, 1.50),
	(265, 2, 3.00),
	(266, 1, 1.50),
	(266, 2, 3.00),
	(267, 1, 1.50),
	(267, 2, 3.00),
	(268, 1, 1.50),
	(268, 2, 3.00),
	(269, 1, 1.50),
	(269, 2, 3.00),
	(270, 1, 1.50),
	(270, 2, 3.00),
	(271, 1, 1.50),
	(271, 2, 3.00),
	(272, 1, 1.50),
	(272, 2, 3.00),
	(273, 1, 1.50),
	(273, 2, 3.00),
	(274, 1, 1.50),
	(274, 2, 3.00),
	(275, 1, 1.50),
	(275, 2, 3.00),
	(276, 1, 1.50),
	(276, 2, 3.00),
	(277, 1, 1.50),
	(277, 2, 3.00),
	(278, 1, 1.50),
	(278, 2, 3.00),
	(279, 1, 1.50),
	(279, 2, 3.00),
	(280, 1, 1.50),
	(280, 2, 3.00),
	(281, 1, 1.50),
	(281, 2, 3.00),
	(282, 1, 1.50),
	(282, 2, 3.00),
	(283, 1, 1.50),
	(283, 2, 3.00),
	(284, 1, 1.50),
	(284, 2, 3.00),
	(285, 1, 1.50),
	(285, 2, 3.00),
	(286, 1, 1.50),
	(286, 2, 3.00),
	(287, 1, 1.50),
	(287, 2, 3.00),
	(288, 1, 1.50),
	(288, 2, 3.00),
	(289, 1, 1.50),
	(289, 2, 3.00),
	(290, 1, 1.50),
	(290, 2, 3.00),
	(291, 1, 1.50),
	(291, 2, 3.00),
	(292, 1, 1.50),
	(292, 2, 3.00),
	(293, 1, 1.50),
	(293, 2, 3.00),
	(294, 1, 1.50),
	(294, 2, 3.00),
	(295, 1, 1.50),
	(295, 2, 3.00),
	(296, 1, 1.50),
	(296, 2, 3.00),
	(297, 1, 1.50),
	(297, 2, 3.00),
	(298, 1, 1.50),
	(298, 2, 3.00),
	(299, 1, 1.50),
	(299, 2, 3.00),
	(300, 1, 1.50),
	(300, 2, 3.00);
INSERT INTO public.orders VALUES
	(190, '2020-01-01 03:10:00+00', 0, -190, true, 23.75, 63.333333333333336, 191.90, 'cfecdb27-6f63-4854-f3ef-915e2e980c31', '\x000000be', '1970-06-09', '12:03:10.000001', '1970-01-01 02:10:00', '', '{"coupon": "C190"}', '{"a,b",NULL}'),
	(201, '2999-01-01 03:21:00+00', 1, -201, false, 25.125, 67, 203.01, '757b505c-fd34-c64c-85ca-5b5690ee5293', '\x000000c9', '1970-06-20', '12:03:21.000001', '1970-01-01 02:21:00', NULL, '{"coupon": "C201"}', '{"a,b",NULL}'),
	(202, '2999-01-01 03:22:00+00', 2, -202, true, 25.25, 67.33333333333333, 204.02, '854d6fae-5ee4-2911-677c-739ee1734486', '\x000000ca', '1970-06-21', '12:03:22.000001', '1970-01-01 02:22:00', '', '{"coupon": "C202"}', '{"a,b",NULL}'),
	(203, '2999-01-01 03:23:00+00', 3, -203, false, 25.375, 67.66666666666667, 205.03, 'e2c0be24-560d-78c5-e599-c2a9c9d0bbd2', '\x000000cb', '1970-06-22', '12:03:23.000001', '1970-01-01 02:23:00', 'tab	\N é', '{"coupon": "C203"}', '{"a,b",NULL}'),
	(204, '2999-01-01 03:24:00+00', 4, -204, true, 25.5, 68, 206.04, '274ad478-6c3a-bca6-9fa0-97b85867d9a4', '\x000000cc', '1970-06-23', '12:03:24.000001', '1970-01-01 02:24:00', NULL, '{"coupon": "C204"}', '{"a,b",NULL}'),
	(205, '2999-01-01 03:25:00+00', 5, -205, false, 25.625, 68.33333333333333, 207.05, 'eae27d77-ca20-db30-9e05-6e3d2dcd7d69', '\x000000cd', '1970-06-24', '12:03:25.000001', '1970-01-01 02:25:00', '', '{"coupon": "C205"}', '{"a,b",NULL}'),
	(206, '2999-01-01 03:26:00+00', 6, -206, true, 25.75, 68.66666666666667, 208.06, '7eabe3a1-649f-fa2b-3ff8-c02ebfd5659f', '\x000000ce', '1970-06-25', '12:03:26.000001', '1970-01-01 02:26:00', 'tab	\N é', '{"coupon": "C206"}', '{"a,b",NULL}'),
	(207, '2999-01-01 03:27:00+00', 7, -207, false, 25.875, 69, 209.07, '69adc1e1-07f7-f7d0-35d7-baf04342e1ca', '\x000000cf', '1970-06-26', '12:03:27.000001', '1970-01-01 02:27:00', NULL, '{"coupon": "C207"}', '{"a,b",NULL}'),
	(208, '2999-01-01 03:28:00+00', 8, -208, true, 26, 69.33333333333333, 210.08, '091d584f-ced3-01b4-4265-4dd8c23b3fc9', '\x000000d0', '1970-06-27', '12:03:28.000001', '1970-01-01 02:28:00', '', '{"coupon": "C208"}', '{"a,b",NULL}'),
	(209, '2999-01-01 03:29:00+00', 9, -209, false, 26.125, 69.66666666666667, 211.09, 'b1d10e7b-afa4-4212-18a5-1b1e1f1b0ba2', '\x000000d1', '1970-06-28', '12:03:29.000001', '1970-01-01 02:29:00', 'tab	\N é', '{"coupon": "C209"}', '{"a,b",NULL}'),
	(210, '2999-01-01 03:30:00+00', 0, -210, true, 26.25, 70, 212.10, '6f3ef77a-c0e3-619e-9815-9e9b6febf557', '\x000000d2', '1970-06-29', '12:03:30.000001', '1970-01-01 02:30:00', NULL, '{"coupon": "C210"}', '{"a,b",NULL}'),
	(211, '2999-01-01 03:31:00+00', 1, -211, false, 26.375, 70.33333333333333, 213.11, 'eb163727-917c-bba1-eea2-08541a643e74', '\x000000d3', '1970-06-30', '12:03:31.000001', '1970-01-01 02:31:00', '', '{"coupon": "C211"}', '{"a,b",NULL}'),
	(212, '2999-01-01 03:32:00+00', 2, -212, true, 26.5, 70.66666666666667, 214.12, '1534b76d-325a-8f59-1b52-d302e7181331', '\x000000d4', '1970-07-01', '12:03:32.000001', '1970-01-01 02:32:00', 'tab	\N é', '{"coupon": "C212"}', '{"a,b",NULL}'),
	(213, '2999-01-01 03:33:00+00', 3, -213, false, 26.625, 71, 215.13, '979d472a-8480-4b9f-647b-c185a877a8b5', '\x000000d5', '1970-07-02', '12:03:33.000001', '1970-01-01 02:33:00', NULL, '{"coupon": "C213"}', '{"a,b",NULL}'),
	(214, '2999-01-01 03:34:00+00', 4, -214, true, 26.75, 71.33333333333333, 216.14, 'ca46c1b9-512a-7a83-15fa-3c5a946e8265', '\x000000d6', '1970-07-03', '12:03:34.000001', '1970-01-01 02:34:00', '', '{"coupon": "C214"}', '{"a,b",NULL}'),
	(215, '2999-01-01 03:35:00+00', 5, -215, false, 26.875, 71.66666666666667, 217.15, '3b8a6142-26a9-53a8-cd95-26fca6fe9ba5', '\x000000d7', '1970-07-04', '12:03:35.000001', '1970-01-01 02:35:00', 'tab	\N é', '{"coupon": "C215"}', '{"a,b",NULL}'),
	(216, '2999-01-01 03:36:00+00', 6, -216, true, 27, 72, 218.16, '45fbc6d3-e05e-bd93-369c-e542e8f2322d', '\x000000d8', '1970-07-05', '12:03:36.000001', '1970-01-01 02:36:00', NULL, '{"coupon": "C216"}', '{"a,b",NULL}'),
	(217, '2999-01-01 03:37:00+00', 7, -217, false, 27.125, 72.33333333333333, 219.17, '63dc7ed1-010d-3c3b-8269-faf0ba7491d4', '\x000000d9', '1970-07-06', '12:03:37.000001', '1970-01-01 02:37:00', '', '{"coupon": "C217"}', '{"a,b",NULL}'),
	(218, '2999-01-01 03:38:00+00', 8, -218, true, 27.25, 72.66666666666667, 220.18, 'e96ed478-dab8-595a-7dbd-a4cbcbee168f', '\x000000da', '1970-07-07', '12:03:38.000001', '1970-01-01 02:38:00', 'tab	\N é', '{"coupon": "C218"}', '{"a,b",NULL}'),
	(219, '2999-01-01 03:39:00+00', 9, -219, false, 27.375, 73, 221.19, 'c0e190d8-267e-3670-8f95-5d7ab048990d', '\x000000db', '1970-07-08', '12:03:39.000001', '1970-01-01 02:39:00', NULL, '{"coupon": "C219"}', '{"a,b",NULL}'),
	(220, '2999-01-01 03:40:00+00', 0, -220, true, 27.5, 73.33333333333333, 222.20, 'ec8ce6ab-b3e9-52a8-5b85-51ba726a1227', '\x000000dc', '1970-07-09', '12:03:40.000001', '1970-01-01 02:40:00', '', '{"coupon": "C220"}', '{"a,b",NULL}'),
	(221, '2999-01-01 03:41:00+00', 1, -221, false, 27.625, 73.66666666666667, 223.21, '060ad924-8994-7d41-0d89-7474079c1477', '\x000000dd', '1970-07-10', '12:03:41.000001', '1970-01-01 02:41:00', 'tab	\N é', '{"coupon": "C221"}', '{"a,b",NULL}'),
	(222, '2999-01-01 03:42:00+00', 2, -222, true, 27.75, 74, 224.22, 'bcbe3365-e6ac-95ea-2c03-43a2395834dd', '\x000000de', '1970-07-11', '12:03:42.000001', '1970-01-01 02:42:00', NULL, '{"coupon": "C222"}', '{"a,b",NULL}'),
	(223, '2999-01-01 03:43:00+00', 3, -223, false, 27.875, 74.33333333333333, 225.23, '115f8950-3138-416a-242f-40fb7d7f338e', '\x000000df', '1970-07-12', '12:03:43.000001', '1970-01-01 02:43:00', '', '{"coupon": "C223"}', '{"a,b",NULL}'),
	(224, '2999-01-01 03:44:00+00', 4, -224, true, 28, 74.66666666666667, 226.24, '13fe9d84-310e-77f1-3a6d-184dbf1232f3', '\x000000e0', '1970-07-13', '12:03:44.000001', '1970-01-01 02:44:00', 'tab	\N é', '{"coupon": "C224"}', '{"a,b",NULL}'),
	(225, '2999-01-01 03:45:00+00', 5, -225, false, 28.125, 75, 227.25, 'd1c38a09-acc3-4845-c6be-3a127a5aacaf', '\x000000e1', '1970-07-14', '12:03:45.000001', '1970-01-01 02:45:00', NULL, '{"coupon": "C225"}', '{"a,b",NULL}'),
	(226, '2999-01-01 03:46:00+00', 6, -226, true, 28.25, 75.33333333333333, 228.26, '9cfdf10e-8fc0-47a4-4b08-ed031e1f0ed1', '\x000000e2', '1970-07-15', '12:03:46.000001', '1970-01-01 02:46:00', '', '{"coupon": "C226"}', '{"a,b",NULL}'),
	(227, '2999-01-01 03:47:00+00', 7, -227, false, 28.375, 75.66666666666667, 229.27, '705f2172-8346-6678-8607-efbfca35afb3', '\x000000e3', '1970-07-16', '12:03:47.000001', '1970-01-01 02:47:00', 'tab	\N é', '{"coupon": "C227"}', '{"a,b",NULL}'),
	(228, '2999-01-01 03:48:00+00', 8, -228, true, 28.5, 76, 230.28, '74db120f-0a8e-5646-ef5a-30154e9f6deb', '\x000000e4', '1970-07-17', '12:03:48.000001', '1970-01-01 02:48:00', NULL, '{"coupon": "C228"}', '{"a,b",NULL}'),
	(229, '2999-01-01 03:49:00+00', 9, -229, false, 28.625, 76.33333333333333, 231.29, '57aeee35-c982-0509-1e18-d1140e9f38cf', '\x000000e5', '1970-07-18', '12:03:49.000001', '1970-01-01 02:49:00', '', '{"coupon": "C229"}', '{"a,b",NULL}'),
	(230, '2999-01-01 03:50:00+00', 0, -230, true, 28.75, 76.66666666666667, 232.30, '6da9003b-743b-65f4-c0cc-d295cc484e57', '\x000000e6', '1970-07-19', '12:03:50.000001', '1970-01-01 02:50:00', 'tab	\N é', '{"coupon": "C230"}', '{"a,b",NULL}'),
	(231, '2999-01-01 03:51:00+00', 1, -231, false, 28.875, 77, 233.31, '9b04d152-845e-c0a3-7839-4003c96da594', '\x000000e7', '1970-07-20', '12:03:51.000001', '1970-01-01 02:51:00', NULL, '{"coupon": "C231"}', '{"a,b",NULL}'),
	(232, '2999-01-01 03:52:00+00', 2, -232, true, 29, 77.33333333333333, 234.32, 'be83ab3e-cd0d-b773-eb2d-c1b0a17836a1', '\x000000e8', '1970-07-21', '12:03:52.000001', '1970-01-01 02:52:00', '', '{"coupon": "C232"}', '{"a,b",NULL}'),
	(233, '2999-01-01 03:53:00+00', 3, -233, false, 29.125, 77.66666666666667, 235.33, 'e1654211-10ba-0309-9a1c-0393373c5b43', '\x000000e9', '1970-07-22', '12:03:53.000001', '1970-01-01 02:53:00', 'tab	\N é', '{"coupon": "C233"}', '{"a,b",NULL}'),
	(234, '2999-01-01 03:54:00+00', 4, -234, true, 29.25, 78, 236.34, '289dff07-669d-7a23-de0e-f88d2f7129e7', '\x000000ea', '1970-07-23', '12:03:54.000001', '1970-01-01 02:54:00', NULL, '{"coupon": "C234"}', '{"a,b",NULL}'),
	(235, '2999-01-01 03:55:00+00', 5, -235, false, 29.375, 78.33333333333333, 237.35, '577ef115-4f32-40ad-5b9b-413aa7346a1e', '\x000000eb', '1970-07-24', '12:03:55.000001', '1970-01-01 02:55:00', '', '{"coupon": "C235"}', '{"a,b",NULL}'),
	(236, '2999-01-01 03:56:00+00', 6, -236, true, 29.5, 78.66666666666667, 238.36, '01161aaa-0b6d-1345-dd8f-e4e481144d84', '\x000000ec', '1970-07-25', '12:03:56.000001', '1970-01-01 02:56:00', 'tab	\N é', '{"coupon": "C236"}', '{"a,b",NULL}'),
	(237, '2999-01-01 03:57:00+00', 7, -237, false, 29.625, 79, 239.37, '539fd53b-59e3-bb12-d203-f45a912eeaf2', '\x000000ed', '1970-07-26', '12:03:57.000001', '1970-01-01 02:57:00', NULL, '{"coupon": "C237"}', '{"a,b",NULL}'),
	(238, '2999-01-01 03:58:00+00', 8, -238, true, 29.75, 79.33333333333333, 240.38, 'ac1dd209-cbcc-5e5d-1c6e-28598e8cbbe8', '\x000000ee', '1970-07-27', '12:03:58.000001', '1970-01-01 02:58:00', '', '{"coupon": "C238"}', '{"a,b",NULL}'),
	(239, '2999-01-01 03:59:00+00', 9, -239, false, 29.875, 79.66666666666667, 241.39, '555d6702-c950-ecb7-29a9-66504af0a635', '\x000000ef', '1970-07-28', '12:03:59.000001', '1970-01-01 02:59:00', 'tab	\N é', '{"coupon": "C239"}', '{"a,b",NULL}'),
	(240, '2999-01-01 04:00:00+00', 0, -240, true, 30, 80, 242.40, '335f5352-088d-7d9b-f741-91e006d8e24c', '\x000000f0', '1970-07-29', '12:04:00.000001', '1970-01-01 03:00:00', NULL, '{"coupon": "C240"}', '{"a,b",NULL}'),
	(241, '2999-01-01 04:01:00+00', 1, -241, false, 30.125, 80.33333333333333, 243.41, 'f340f1b1-f65b-6df5-b5e3-f94d95b11daf', '\x000000f1', '1970-07-30', '12:04:01.000001', '1970-01-01 03:01:00', '', '{"coupon": "C241"}', '{"a,b",NULL}'),
	(242, '2999-01-01 04:02:00+00', 2, -242, true, 30.25, 80.66666666666667, 244.42, 'e4a6222c-db5b-3437-5400-904f03d8e6a5', '\x000000f2', '1970-07-31', '12:04:02.000001', '1970-01-01 03:02:00', 'tab	\N é', '{"coupon": "C242"}', '{"a,b",NULL}'),
	(243, '2999-01-01 04:03:00+00', 3, -243, false, 30.375, 81, 245.43, 'cb70ab37-5662-576b-d1ac-5aaf16b3fca4', '\x000000f3', '1970-08-01', '12:04:03.000001', '1970-01-01 03:03:00', NULL, '{"coupon": "C243"}', '{"a,b",NULL}'),
	(244, '2999-01-01 04:04:00+00', 4, -244, true, 30.5, 81.33333333333333, 246.44, '9188905e-74c2-8e48-9b44-e954ec0b9bca', '\x000000f4', '1970-08-02', '12:04:04.000001', '1970-01-01 03:04:00', '', '{"coupon": "C244"}', '{"a,b",NULL}'),
	(245, '2999-01-01 04:05:00+00', 5, -245, false, 30.625, 81.66666666666667, 247.45, '0266e33d-3f54-6cb5-436a-10798e657d97', '\x000000f5', '1970-08-03', '12:04:05.000001', '1970-01-01 03:05:00', 'tab	\N é', '{"coupon": "C245"}', '{"a,b",NULL}'),
	(246, '2999-01-01 04:06:00+00', 6, -246, true, 30.75, 82, 248.46, '38db3aed-920c-f82a-b059-bfccbd02be6a', '\x000000f6', '1970-08-04', '12:04:06.000001', '1970-01-01 03:06:00', NULL, '{"coupon": "C246"}', '{"a,b",NULL}'),
	(247, '2999-01-01 04:07:00+00', 7, -247, false, 30.875, 82.33333333333333, 249.47, '3cec07e9-ba5f-5bb2-52d1-3f5f431e4bbb', '\x000000f7', '1970-08-05', '12:04:07.000001', '1970-01-01 03:07:00', '', '{"coupon": "C247"}', '{"a,b",NULL}'),
	(248, '2999-01-01 04:08:00+00', 8, -248, true, 31, 82.66666666666667, 250.48, '621bf66d-db7c-962a-a0d2-2ac97d69b793', '\x000000f8', '1970-08-06', '12:04:08.000001', '1970-01-01 03:08:00', 'tab	\N é', '{"coupon": "C248"}', '{"a,b",NULL}'),
	(249, '2999-01-01 04:09:00+00', 9, -249, false, 31.125, 83, 251.49, '077e29b1-1be8-0ab5-7e1a-2ecabb7da330', '\x000000f9', '1970-08-07', '12:04:09.000001', '1970-01-01 03:09:00', NULL, '{"coupon": "C249"}', '{"a,b",NULL}'),
	(250, '2999-01-01 04:10:00+00', 0, -250, true, 31.25, 83.33333333333333, 252.50, '6c9882bb-ac1c-7093-bd25-041881277658', '\x000000fa', '1970-08-08', '12:04:10.000001', '1970-01-01 03:10:00', '', '{"coupon": "C250"}', '{"a,b",NULL}'),
	(251, '2999-01-01 04:11:00+00', 1, -251, false, 31.375, 83.66666666666667, 253.51, '19f3cd30-8f14-55b3-fa09-a282e0d496f4', '\x000000fb', '1970-08-09', '12:04:11.000001', '1970-01-01 03:11:00', 'tab	\N é', '{"coupon": "C251"}', '{"a,b",NULL}'),
	(252, '2999-01-01 04:12:00+00', 2, -252, true, 31.5, 84, 254.52, '03c6b069-52c7-5089-9bb0-3d998e631860', '\x000000fc', '1970-08-10', '12:04:12.000001', '1970-01-01 03:12:00', NULL, '{"coupon": "C252"}', '{"a,b",NULL}'),
	(253, '2999-01-01 04:13:00+00', 3, -253, false, 31.625, 84.33333333333333, 255.53, 'c24cd76e-1ce4-1366-a4bb-e8a49b02a028', '\x000000fd', '1970-08-11', '12:04:13.000001', '1970-01-01 03:13:00', '', '{"coupon": "C253"}', '{"a,b",NULL}'),
	(254, '2999-01-01 04:14:00+00', 4, -254, true, 31.75, 84.66666666666667, 256.54, 'c52f1bd6-6cc1-9d05-628b-d8bf27af3ad6', '\x000000fe', '1970-08-12', '12:04:14.000001', '1970-01-01 03:14:00', 'tab	\N é', '{"coupon": "C254"}', '{"a,b",NULL}'),
	(255, '2999-01-01 04:15:00+00', 5, -255, false, 31.875, 85, 257.55, 'fe131d7f-5a6b-38b2-3cc9-67316c13dae2', '\x000000ff', '1970-08-13', '12:04:15.000001', '1970-01-01 03:15:00', NULL, '{"coupon": "C255"}', '{"a,b",NULL}'),
	(256, '2999-01-01 04:16:00+00', 6, -256, true, 32, 85.33333333333333, 258.56, 'f718499c-1c8c-ef67-30f9-fd03c8125cab', '\x00000100', '1970-08-14', '12:04:16.000001', '1970-01-01 03:16:00', '', '{"coupon": "C256"}', '{"a,b",NULL}'),
	(257, '2999-01-01 04:17:00+00', 7, -257, false, 32.125, 85.66666666666667, 259.57, 'd96409bf-8942-1768-6ba1-24d7356686c9', '\x00000101', '1970-08-15', '12:04:17.000001', '1970-01-01 03:17:00', 'tab	\N é', '{"coupon": "C257"}', '{"a,b",NULL}'),
	(258, '2999-01-01 04:18:00+00', 8, -258, true, 32.25, 86, 260.58, '502e4a16-930e-4141-07ee-22b6198c578f', '\x00000102', '1970-08-16', '12:04:18.000001', '1970-01-01 03:18:00', NULL, '{"coupon": "C258"}', '{"a,b",NULL}'),
	(259, '2999-01-01 04:19:00+00', 9, -259, false, 32.375, 86.33333333333333, 261.59, 'cfa0860e-83a4-c3a7-63a7-e62d825349f7', '\x00000103', '1970-08-17', '12:04:19.000001', '1970-01-01 03:19:00', '', '{"coupon": "C259"}', '{"a,b",NULL}'),
	(260, '2999-01-01 04:20:00+00', 0, -260, true, 32.5, 86.66666666666667, 262.60, 'a4f23670-e183-3f3f-db07-7ca70bbd5d66', '\x00000104', '1970-08-18', '12:04:20.000001', '1970-01-01 03:20:00', 'tab	\N é', '{"coupon": "C260"}', '{"a,b",NULL}'),
	(261, '2999-01-01 04:21:00+00', 1, -261, false, 32.625, 87, 263.61, 'b1a59b31-5fc9-a300-2ce3-8bbe070ec3f5', '\x00000105', '1970-08-19', '12:04:21.000001', '1970-01-01 03:21:00', NULL, '{"coupon": "C261"}', '{"a,b",NULL}'),
	(262, '2999-01-01 04:22:00+00', 2, -262, true, 32.75, 87.33333333333333, 264.62, '36660e59-856b-4de5-8a21-9bcf4e27eba3', '\x00000106', '1970-08-20', '12:04:22.000001', '1970-01-01 03:22:00', '', '{"coupon": "C262"}', '{"a,b",NULL}'),
	(263, '2999-01-01 04:23:00+00', 3, -263, false, 32.875, 87.66666666666667, 265.63, '8c19f571-e251-e61c-b8dd-3612f26d5ecf', '\x00000107', '1970-08-21', '12:04:23.000001', '1970-01-01 03:23:00', 'tab	\N é', '{"coupon": "C263"}', '{"a,b",NULL}'),
	(264, '2999-01-01 04:24:00+00', 4, -264, true, 33, 88, 266.64, 'd6baf65e-0b24-0ce1-77cf-70da146c8dc8', '\x00000108', '1970-08-22', '12:04:24.000001', '1970-01-01 03:24:00', NULL, '{"coupon": "C264"}', '{"a,b",NULL}'),
	(265, '2999-01-01 04:25:00+00', 5, -265, false, 33.125, 88.33333333333333, 267.65, 'e56954b4-f634-7e89-7f95-4495eab16a88', '\x00000109', '1970-08-23', '12:04:25.000001', '1970-01-01 03:25:00', '', '{"coupon": "C265"}', '{"a,b",NULL}'),
	(266, '2999-01-01 04:26:00+00', 6, -266, true, 33.25, 88.66666666666667, 268.66, 'f7664060-cc52-bc6f-3d62-0bcedc94a4b6', '\x0000010a', '1970-08-24', '12:04:26.000001', '1970-01-01 03:26:00', 'tab	\N é', '{"coupon": "C266"}', '{"a,b",NULL}'),
	(267, '2999-01-01 04:27:00+00', 7, -267, false, 33.375, 89, 269.67, 'eda80a3d-5b34-4bc4-0f3b-c04f65b7a357', '\x0000010b', '1970-08-25', '12:04:27.000001', '1970-01-01 03:27:00', NULL, '{"coupon": "C267"}', '{"a,b",NULL}'),
	(268, '2999-01-01 04:28:00+00', 8, -268, true, 33.5, 89.33333333333333, 270.68, '8f121ce0-7d74-717e-0b1f-21d122e04521', '\x0000010c', '1970-08-26', '12:04:28.000001', '1970-01-01 03:28:00', '', '{"coupon": "C268"}', '{"a,b",NULL}'),
	(269, '2999-01-01 04:29:00+00', 9, -269, false, 33.625, 89.66666666666667, 271.69, '06138bc5-af60-2364-6ede-0e1f7c1eac75', '\x0000010d', '1970-08-27', '12:04:29.000001', '1970-01-01 03:29:00', 'tab	\N é', '{"coupon": "C269"}', '{"a,b",NULL}'),
	(270, '2999-01-01 04:30:00+00', 0, -270, true, 33.75, 90, 272.70, '39059724-f73a-9969-845d-fe4146c5660e', '\x0000010e', '1970-08-28', '12:04:30.000001', '1970-01-01 03:30:00', NULL, '{"coupon": "C270"}', '{"a,b",NULL}'),
	(271, '2999-01-01 04:31:00+00', 1, -271, false, 33.875, 90.33333333333333, 273.71, '7f100b7b-3609-2fb9-b06d-fb4fac360931', '\x0000010f', '1970-08-29', '12:04:31.000001', '1970-01-01 03:31:00', '', '{"coupon": "C271"}', '{"a,b",NULL}'),
	(272, '2999-01-01 04:32:00+00', 2, -272, true, 34, 90.66666666666667, 274.72, '7a614fd0-6c32-5499-f168-0b9896beedeb', '\x00000110', '1970-08-30', '12:04:32.000001', '1970-01-01 03:32:00', 'tab	\N é', '{"coupon": "C272"}', '{"a,b",NULL}'),
	(273, '2999-01-01 04:33:00+00', 3, -273, false, 34.125, 91, 275.73, '4734ba6f-3de8-3d86-1c31-76a6273cac6d', '\x00000111', '1970-08-31', '12:04:33.000001', '1970-01-01 03:33:00', NULL, '{"coupon": "C273"}', '{"a,b",NULL}'),
	(274, '2999-01-01 04:34:00+00', 4, -274, true, 34.25, 91.33333333333333, 276.74, 'd947bf06-a885-db0d-477d-707121934ff8', '\x00000112', '1970-09-01', '12:04:34.000001', '1970-01-01 03:34:00', '', '{"coupon": "C274"}', '{"a,b",NULL}'),
	(275, '2999-01-01 04:35:00+00', 5, -275, false, 34.375, 91.66666666666667, 277.75, '63923f49-e524-1343-aa7a-cb6a06a751e7', '\x00000113', '1970-09-02', '12:04:35.000001', '1970-01-01 03:35:00', 'tab	\N é', '{"coupon": "C275"}', '{"a,b",NULL}'),
	(276, '2999-01-01 04:36:00+00', 6, -276, true, 34.5, 92, 278.76, 'db8e1af0-cb3a-ca1a-e2d0-018624204529', '\x00000114', '1970-09-03', '12:04:36.000001', '1970-01-01 03:36:00', NULL, '{"coupon": "C276"}', '{"a,b",NULL}'),
	(277, '2999-01-01 04:37:00+00', 7, -277, false, 34.625, 92.33333333333333, 279.77, '20f07591-c6fc-b220-ffe6-37cda29bb3f6', '\x00000115', '1970-09-04', '12:04:37.000001', '1970-01-01 03:37:00', '', '{"coupon": "C277"}', '{"a,b",NULL}'),
	(278, '2999-01-01 04:38:00+00', 8, -278, true, 34.75, 92.66666666666667, 280.78, '07cdfd23-373b-17c6-b337-251c22b7ea57', '\x00000116', '1970-09-05', '12:04:38.000001', '1970-01-01 03:38:00', 'tab	\N é', '{"coupon": "C278"}', '{"a,b",NULL}'),
	(279, '2999-01-01 04:39:00+00', 9, -279, false, 34.875, 93, 281.79, 'd3957710-85aa-b052-44a4-fb8fd91bf4ee', '\x00000117', '1970-09-06', '12:04:39.000001', '1970-01-01 03:39:00', NULL, '{"coupon": "C279"}', '{"a,b",NULL}'),
	(280, '2999-01-01 04:40:00+00', 0, -280, true, 35, 93.33333333333333, 282.80, '92c8c96e-4c37-1007-77c7-190b76d28233', '\x00000118', '1970-09-07', '12:04:40.000001', '1970-01-01 03:40:00', '', '{"coupon": "C280"}', '{"a,b",NULL}'),
	(281, '2999-01-01 04:41:00+00', 1, -281, false, 35.125, 93.66666666666667, 283.81, 'e3796ae8-3883-5da0-b6f6-ea37bcf8bcb7', '\x00000119', '1970-09-08', '12:04:41.000001', '1970-01-01 03:41:00', 'tab	\N é', '{"coupon": "C281"}', '{"a,b",NULL}'),
	(282, '2999-01-01 04:42:00+00', 2, -282, true, 35.25, 94, 284.82, '6a9aeddf-c689-c1d0-e3b9-ccc3ab651bc5', '\x0000011a', '1970-09-09', '12:04:42.000001', '1970-01-01 03:42:00', NULL, '{"coupon": "C282"}', '{"a,b",NULL}'),
	(283, '2999-01-01 04:43:00+00', 3, -283, false, 35.375, 94.33333333333333, 285.83, '0f49c89d-1e72-98bb-9930-789c8ed59d48', '\x0000011b', '1970-09-10', '12:04:43.000001', '1970-01-01 03:43:00', '', '{"coupon": "C283"}', '{"a,b",NULL}'),
	(284, '2999-01-01 04:44:00+00', 4, -284, true, 35.5, 94.66666666666667, 286.84, '46ba9f2a-6976-570b-0353-203ec4474217', '\x0000011c', '1970-09-11', '12:04:44.000001', '1970-01-01 03:44:00', 'tab	\N é', '{"coupon": "C284"}', '{"a,b",NULL}'),
	(285, '2999-01-01 04:45:00+00', 5, -285, false, 35.625, 95, 287.85, '0e01938f-c48a-2cfb-5f22-17fbfb00722d', '\x0000011d', '1970-09-12', '12:04:45.000001', '1970-01-01 03:45:00', NULL, '{"coupon": "C285"}', '{"a,b",NULL}'),
	(286, '2999-01-01 04:46:00+00', 6, -286, true, 35.75, 95.33333333333333, 288.86, '16a5cdae-362b-8d27-a1d8-f8c7b78b4330', '\x0000011e', '1970-09-13', '12:04:46.000001', '1970-01-01 03:46:00', '', '{"coupon": "C286"}', '{"a,b",NULL}'),
	(287, '2999-01-01 04:47:00+00', 7, -287, false, 35.875, 95.66666666666667, 289.87, '918317b5-7931-b6b7-a7d2-9490fe5ec9f9', '\x0000011f', '1970-09-14', '12:04:47.000001', '1970-01-01 03:47:00', 'tab	\N é', '{"coupon": "C287"}', '{"a,b",NULL}'),
	(288, '2999-01-01 04:48:00+00', 8, -288, true, 36, 96, 290.88, '48aedb88-80ca-b8c4-5637-abc7493ecddd', '\x00000120', '1970-09-15', '12:04:48.000001', '1970-01-01 03:48:00', NULL, '{"coupon": "C288"}', '{"a,b",NULL}'),
	(289, '2999-01-01 04:49:00+00', 9, -289, false, 36.125, 96.33333333333333, 291.89, '839ab468-20b5-24af-da05-122893c2fe8e', '\x00000121', '1970-09-16', '12:04:49.000001', '1970-01-01 03:49:00', '', '{"coupon": "C289"}', '{"a,b",NULL}'),
	(290, '2999-01-01 04:50:00+00', 0, -290, true, 36.25, 96.66666666666667, 292.90, 'f90f2aca-5c64-0289-d0a2-9417bcb63a37', '\x00000122', '1970-09-17', '12:04:50.000001', '1970-01-01 03:50:00', 'tab	\N é', '{"coupon": "C290"}', '{"a,b",NULL}'),
	(291, '2999-01-01 04:51:00+00', 1, -291, false, 36.375, 97, 293.91, '9c838d2e-45b2-ad10-94d4-2f4ef36764f6', '\x00000123', '1970-09-18', '12:04:51.000001', '1970-01-01 03:51:00', NULL, '{"coupon": "C291"}', '{"a,b",NULL}'),
	(292, '2999-01-01 04:52:00+00', 2, -292, true, 36.5, 97.33333333333333, 294.92, '17000029-63a4-9da1-3542-e0726b7bb758', '\x00000124', '1970-09-19', '12:04:52.000001', '1970-01-01 03:52:00', '', '{"coupon": "C292"}', '{"a,b",NULL}'),
	(293, '2999-01-01 04:53:00+00', 3, -293, false, 36.625, 97.66666666666667, 295.93, '53c3bce6-6e43-be4f-2095-56518c2fcb54', '\x00000125', '1970-09-20', '12:04:53.000001', '1970-01-01 03:53:00', 'tab	\N é', '{"coupon": "C293"}', '{"a,b",NULL}'),
	(294, '2999-01-01 04:54:00+00', 4, -294, true, 36.75, 98, 296.94, '6883966f-d8f9-18a4-aa29-be29d2c386fb', '\x00000126', '1970-09-21', '12:04:54.000001', '1970-01-01 03:54:00', NULL, '{"coupon": "C294"}', '{"a,b",NULL}'),
	(295, '2999-01-01 04:55:00+00', 5, -295, false, 36.875, 98.33333333333333, 297.95, '49182f81-e6a1-3cf5-eaa4-96d51fea6406', '\x00000127', '1970-09-22', '12:04:55.000001', '1970-01-01 03:55:00', '', '{"coupon": "C295"}', '{"a,b",NULL}'),
	(296, '2999-01-01 04:56:00+00', 6, -296, true, 37, 98.66666666666667, 298.96, 'd296c101-daa8-8a51-f6ca-8cfc1ac79b50', '\x00000128', '1970-09-23', '12:04:56.000001', '1970-01-01 03:56:00', 'tab	\N é', '{"coupon": "C296"}', '{"a,b",NULL}'),
	(297, '2999-01-01 04:57:00+00', 7, -297, false, 37.125, 99, 299.97, '9fd81843-ad7f-202f-26c1-a174c7357585', '\x00000129', '1970-09-24', '12:04:57.000001', '1970-01-01 03:57:00', NULL, '{"coupon": "C297"}', '{"a,b",NULL}'),
	(298, '2999-01-01 04:58:00+00', 8, -298, true, 37.25, 99.33333333333333, 300.98, '26e359e8-3860-db1d-11b6-acca57d8ea88', '\x0000012a', '1970-09-25', '12:04:58.000001', '1970-01-01 03:58:00', '', '{"coupon": "C298"}', '{"a,b",NULL}'),
	(299, '2999-01-01 04:59:00+00', 9, -299, false, 37.375, 99.66666666666667, 301.99, 'ef0d3930-a7b6-c95b-d2b3-2ed45989c61f', '\x0000012b', '1970-09-26', '12:04:59.000001', '1970-01-01 03:59:00', 'tab	\N é', '{"coupon": "C299"}', '{"a,b",NULL}'),
	(300, '2999-01-01 05:00:00+00', 0, -300, true, 37.5, 100, 303.00, '94f6d7e0-4a4d-4520-3530-0f18b984988c', '\x0000012c', '1970-09-27', '12:05:00.000001', '1970-01-01 04:00:00', NULL, '{"coupon": "C300"}', '{"a,b",NULL}');
INSERT INTO public.product VALUES
	('000000000000001001', '010', 0.250, 1),
	('000000000000001002', '020', 1.100, 2);
INSERT INTO public.product_text VALUES
	('000000000000001001', 'DE', 'Maulschlüssel 13 mm', 3),
	('000000000000001001', 'EN', 'Spanner 13 mm', 4),
	('000000000000001002', 'EN', 'Nuts & bolts, assorted', 5);
SELECT pg_catalog.setval('ebb.erasure_id_seq', 1, true);
SELECT pg_catalog.setval('ebb.hold_id_seq', 1, true);
SELECT pg_catalog.setval('ebb.restore_id_seq', 1, false);
SELECT pg_catalog.setval('ebb.run_id_seq', 2, true);
SELECT pg_catalog.setval('ebb.schema_version_id_seq', 26, true);
SELECT pg_catalog.setval('ebb_calls.schema_version_id_seq', 2, true);
SELECT pg_catalog.setval('ebb_messages.audit_number_seq', 1, true);
SELECT pg_catalog.setval('ebb_messages.log_number_seq', 1, true);
SELECT pg_catalog.setval('ebb_messages.message_key_seq', 2, true);
SELECT pg_catalog.setval('ebb_messages.schema_version_id_seq', 6, true);
SELECT pg_catalog.setval('ebb_stage.action_id_seq', 3, true);
SELECT pg_catalog.setval('ebb_stage.item_version_seq', 5, true);
SELECT pg_catalog.setval('ebb_stage.schema_version_id_seq', 4, true);
ALTER TABLE ONLY ebb.approval
    ADD CONSTRAINT approval_pkey PRIMARY KEY (rule);
ALTER TABLE ONLY ebb.brake
    ADD CONSTRAINT brake_pkey PRIMARY KEY (table_name, rule);
ALTER TABLE ONLY ebb.chain
    ADD CONSTRAINT chain_pkey PRIMARY KEY (archive);
ALTER TABLE ONLY ebb.copied
    ADD CONSTRAINT copied_pkey PRIMARY KEY (ledger, source, source_name, target, target_name);
ALTER TABLE ONLY ebb.erased_table
    ADD CONSTRAINT erased_table_pkey PRIMARY KEY (subject, name);
ALTER TABLE ONLY ebb.erasure
    ADD CONSTRAINT erasure_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ebb.erasure
    ADD CONSTRAINT erasure_token_key UNIQUE (token);
ALTER TABLE ONLY ebb.event
    ADD CONSTRAINT event_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ebb.held_range
    ADD CONSTRAINT held_range_pkey PRIMARY KEY (hold, first);
ALTER TABLE ONLY ebb.hold
    ADD CONSTRAINT hold_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ebb.key_change
    ADD CONSTRAINT key_change_pkey PRIMARY KEY (old_key);
ALTER TABLE ONLY ebb.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (one);
ALTER TABLE ONLY ebb.move
    ADD CONSTRAINT move_pkey PRIMARY KEY (source_schema, source_name, target_schema);
ALTER TABLE ONLY ebb.moved
    ADD CONSTRAINT moved_pkey PRIMARY KEY (run, rule, batch, slot);
ALTER TABLE ONLY ebb.observation
    ADD CONSTRAINT observation_pkey PRIMARY KEY (task_queue, kind);
ALTER TABLE ONLY ebb.period
    ADD CONSTRAINT period_pkey PRIMARY KEY (rule, keep);
ALTER TABLE ONLY ebb.replaced
    ADD CONSTRAINT replaced_pkey PRIMARY KEY (ledger, original, successor);
ALTER TABLE ONLY ebb.request
    ADD CONSTRAINT request_pkey PRIMARY KEY (token);
ALTER TABLE ONLY ebb.reshape
    ADD CONSTRAINT reshape_pkey PRIMARY KEY (token);
ALTER TABLE ONLY ebb.restore
    ADD CONSTRAINT restore_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ebb.restore_segment
    ADD CONSTRAINT restore_segment_pkey PRIMARY KEY (segment, restore);
ALTER TABLE ONLY ebb.restore
    ADD CONSTRAINT restore_token_key UNIQUE (token);
ALTER TABLE ONLY ebb.rule_run
    ADD CONSTRAINT rule_run_pkey PRIMARY KEY (run, rule);
ALTER TABLE ONLY ebb.run
    ADD CONSTRAINT run_execution_key UNIQUE (execution);
ALTER TABLE ONLY ebb.run
    ADD CONSTRAINT run_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ebb.sample
    ADD CONSTRAINT sample_pkey PRIMARY KEY (rule, at);
ALTER TABLE ONLY ebb.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ebb.segment
    ADD CONSTRAINT segment_pkey PRIMARY KEY (name);
ALTER TABLE ONLY ebb.stretch
    ADD CONSTRAINT stretch_pkey PRIMARY KEY (run, rule, number);
ALTER TABLE ONLY ebb.undo
    ADD CONSTRAINT undo_pkey PRIMARY KEY (kind, relation);
ALTER TABLE ONLY ebb_calls.pair
    ADD CONSTRAINT pair_pkey PRIMARY KEY (client, kind);
ALTER TABLE ONLY ebb_calls.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ebb_messages.acknowledgement
    ADD CONSTRAINT acknowledgement_pkey PRIMARY KEY (message_id);
ALTER TABLE ONLY ebb_messages.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (message_key, number);
ALTER TABLE ONLY ebb_messages.blacklist
    ADD CONSTRAINT blacklist_pkey PRIMARY KEY (message_key);
ALTER TABLE ONLY ebb_messages.dup_check
    ADD CONSTRAINT dup_check_pkey PRIMARY KEY (id, transport);
ALTER TABLE ONLY ebb_messages.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (message_key, number);
ALTER TABLE ONLY ebb_messages.id_map
    ADD CONSTRAINT id_map_pkey PRIMARY KEY (adapter, external_id);
ALTER TABLE ONLY ebb_messages.interface
    ADD CONSTRAINT interface_pkey PRIMARY KEY (name);
ALTER TABLE ONLY ebb_messages.log
    ADD CONSTRAINT log_pkey PRIMARY KEY (logged_at, number);
ALTER TABLE ONLY ebb_messages.log_stat
    ADD CONSTRAINT log_stat_pkey PRIMARY KEY (hour, interface, step, backend);
ALTER TABLE ONLY ebb_messages.message
    ADD CONSTRAINT message_pkey PRIMARY KEY (key);
ALTER TABLE ONLY ebb_messages.pending_removal
    ADD CONSTRAINT pending_removal_pkey PRIMARY KEY (message_key);
ALTER TABLE ONLY ebb_messages.removal
    ADD CONSTRAINT removal_pkey PRIMARY KEY (message_key);
ALTER TABLE ONLY ebb_messages.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ebb_messages.sequence_number
    ADD CONSTRAINT sequence_number_pkey PRIMARY KEY (queue);
ALTER TABLE ONLY ebb_messages.sequence_state
    ADD CONSTRAINT sequence_state_pkey PRIMARY KEY (queue);
ALTER TABLE ONLY ebb_messages.version
    ADD CONSTRAINT version_pkey PRIMARY KEY (message_key, number);
ALTER TABLE ONLY ebb_stage.action
    ADD CONSTRAINT action_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ebb_stage.composition
    ADD CONSTRAINT composition_pkey PRIMARY KEY (pool);
ALTER TABLE ONLY ebb_stage.document
    ADD CONSTRAINT document_pkey PRIMARY KEY (pool, docnum, client, sender_partner, sender_port);
ALTER TABLE ONLY ebb_stage.failure
    ADD CONSTRAINT failure_pkey PRIMARY KEY (pool, target, type, key);
ALTER TABLE ONLY ebb_stage.forgotten
    ADD CONSTRAINT forgotten_pkey PRIMARY KEY (pool, client, sender_partner, sender_port);
ALTER TABLE ONLY ebb_stage.item
    ADD CONSTRAINT item_pkey PRIMARY KEY (pool, version);
ALTER TABLE ONLY ebb_stage.pool
    ADD CONSTRAINT pool_pkey PRIMARY KEY (name);
ALTER TABLE ONLY ebb_stage.publication
    ADD CONSTRAINT publication_pkey PRIMARY KEY (pool, target);
ALTER TABLE ONLY ebb_stage.raw_item
    ADD CONSTRAINT raw_item_pkey PRIMARY KEY (pool, number);
ALTER TABLE ONLY ebb_stage.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ebb_stage.segment_use
    ADD CONSTRAINT segment_use_pkey PRIMARY KEY (pool, message_type, segment);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (order_id, line);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.product
    ADD CONSTRAINT product_pkey PRIMARY KEY (material);
ALTER TABLE ONLY public.product_text
    ADD CONSTRAINT product_text_pkey PRIMARY KEY (material, language);
CREATE INDEX brake_relation_idx ON ebb.brake USING btree (relation);
CREATE UNIQUE INDEX hold_name ON ebb.hold USING btree (name) WHERE ((released_at IS NULL) AND (restore IS NULL));
CREATE INDEX moved_at ON ebb.moved USING btree (at);
CREATE INDEX request_erasure ON ebb.request USING btree (erasure);
CREATE INDEX request_open ON ebb.request USING btree (requested_at) WHERE ((erasure IS NULL) AND ((cancelled_at IS NULL) OR (listed_revision < revision)));
CREATE UNIQUE INDEX reshape_open ON ebb.reshape USING btree (table_name) WHERE (status = 'running'::text);
CREATE INDEX rule_run_history ON ebb.rule_run USING btree (rule, run);
CREATE UNIQUE INDEX rule_run_lease ON ebb.rule_run USING btree (rule) WHERE (status = 'running'::text);
CREATE INDEX run_following ON ebb.run USING btree (id) WHERE following;
CREATE INDEX run_open_jobs ON ebb.run USING btree (token) WHERE ((kind <> 'rules'::text) AND (ended_at IS NULL));
CREATE INDEX sample_at ON ebb.sample USING btree (at);
CREATE INDEX segment_run ON ebb.segment USING btree (run);
CREATE INDEX segment_unsettled ON ebb.segment USING btree (rule) WHERE (state <> 'sealed'::text);
CREATE INDEX dup_check_age ON ebb_messages.dup_check USING btree (seen_at);
CREATE INDEX history_id ON ebb_messages.history USING btree (message_id) WHERE (number = 0);
CREATE INDEX history_time ON ebb_messages.history USING brin (ended_at timestamptz_minmax_multi_ops) WITH (autosummarize='on');
CREATE INDEX id_map_expiry ON ebb_messages.id_map USING btree (expires_at);
CREATE INDEX message_final ON ebb_messages.message USING btree (sync, action, final_at) WHERE (final_at IS NOT NULL);
CREATE INDEX message_open ON ebb_messages.message USING btree (state, key) WHERE (final_at IS NULL);
CREATE UNIQUE INDEX message_queued ON ebb_messages.message USING btree (queue, number) WHERE ((queue IS NOT NULL) AND (final_at IS NULL));
CREATE INDEX message_retry ON ebb_messages.message USING btree (retry_at) WHERE (retry_at IS NOT NULL);
CREATE INDEX message_unreleased ON ebb_messages.message USING btree (key) WHERE (adapter = ANY (ARRAY['waiting'::ebb_messages.adapter_state, 'rejected'::ebb_messages.adapter_state]));
CREATE INDEX message_waiting ON ebb_messages.message USING btree (interface, key) WHERE (state = 'waiting'::ebb_messages.state);
CREATE INDEX removal_age ON ebb_messages.removal USING btree (removed_at);
CREATE INDEX action_open ON ebb_stage.action USING btree (pool, target, id) WHERE (finished_at IS NULL);
CREATE INDEX action_pool_id_idx ON ebb_stage.action USING btree (pool, id);
CREATE UNIQUE INDEX action_waiting ON ebb_stage.action USING btree (pool, kind, target) WHERE (state = 'PENDING'::text);
CREATE INDEX document_rank ON ebb_stage.document USING btree (pool, client, sender_partner, sender_port, rank) WHERE (rank IS NOT NULL);
CREATE INDEX failure_pool_version_idx ON ebb_stage.failure USING btree (pool, version);
CREATE UNIQUE INDEX item_current ON ebb_stage.item USING btree ((((((pool || ' '::text) || type) || ' '::text) || key))) WHERE (superseded_at IS NULL);
CREATE INDEX events_at_idx ON public.events USING btree (at);
CREATE INDEX orders_at_idx ON public.orders USING btree (at);
CREATE TRIGGER refuse_restamp BEFORE UPDATE ON ebb_messages.message FOR EACH ROW WHEN ((new.action < old.action)) EXECUTE FUNCTION ebb_messages.refuse_restamp();
CREATE TRIGGER stamp BEFORE INSERT ON ebb_messages.message FOR EACH ROW EXECUTE FUNCTION ebb_messages.stamp();
CREATE TRIGGER note_forgotten AFTER DELETE ON ebb_stage.document REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION ebb_stage.note_forgotten();
ALTER TABLE ONLY ebb.hold
    ADD CONSTRAINT hold_restore_fkey FOREIGN KEY (restore) REFERENCES ebb.restore(id);
ALTER TABLE ONLY ebb.restore_segment
    ADD CONSTRAINT restore_segment_restore_fkey FOREIGN KEY (restore) REFERENCES ebb.restore(id) ON DELETE CASCADE;
ALTER TABLE ONLY ebb.rule_run
    ADD CONSTRAINT rule_run_run_fkey FOREIGN KEY (run) REFERENCES ebb.run(id) ON DELETE CASCADE;
ALTER TABLE ONLY ebb.stretch
    ADD CONSTRAINT stretch_run_rule_fkey FOREIGN KEY (run, rule) REFERENCES ebb.rule_run(run, rule) ON DELETE CASCADE;
ALTER TABLE ONLY ebb_messages.sequence_number
    ADD CONSTRAINT sequence_number_queue_fkey FOREIGN KEY (queue) REFERENCES ebb_messages.sequence_state(queue);
ALTER TABLE ONLY ebb_stage.failure
    ADD CONSTRAINT failure_pool_version_fkey FOREIGN KEY (pool, version) REFERENCES ebb_stage.item(pool, version);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
