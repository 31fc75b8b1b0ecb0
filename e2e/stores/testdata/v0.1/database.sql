-- The message store and a staging pool as v0.1 left them, written by pg_dump. Never change this file.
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
CREATE FUNCTION ebb_messages.accept(new_id text, new_transport_id text, new_interface text, new_qos ebb_messages.qos, new_queue text, new_payload bytea, new_attributes jsonb, await_ack boolean) RETURNS bigint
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
BEGIN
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
CREATE FUNCTION ebb_messages.clock() RETURNS timestamp with time zone
    LANGUAGE sql
    AS $$SELECT clock_timestamp()$$;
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
CREATE FUNCTION ebb_messages.refuse_restamp() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
	RAISE check_violation USING MESSAGE = format('a message stamped %s cannot become %s', OLD.action, NEW.action);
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
CREATE AGGREGATE ebb_stage.overlaid(jsonb) (
    SFUNC = jsonb_concat,
    STYPE = jsonb
);
SET default_tablespace = '';
SET default_table_access_method = heap;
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
    registered_at timestamp with time zone DEFAULT ebb_messages.clock() NOT NULL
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
    attributes jsonb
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
    loaded_at timestamp with time zone DEFAULT now() NOT NULL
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
CREATE TABLE ebb_stage.item (
    pool text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    attributes jsonb NOT NULL,
    composed_in bigint NOT NULL,
    composed_at timestamp with time zone DEFAULT now() NOT NULL,
    superseded_in bigint,
    superseded_at timestamp with time zone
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
    active boolean DEFAULT true NOT NULL
);
CREATE TABLE ebb_stage.raw_item (
    pool text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    docnum text NOT NULL COLLATE pg_catalog."C",
    segment text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    attributes jsonb NOT NULL,
    loaded_at timestamp with time zone DEFAULT now() NOT NULL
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
CREATE TABLE public.product (
    material text NOT NULL,
    product_group text,
    weight numeric,
    version bigint
);
INSERT INTO ebb_messages.audit VALUES
	(3, 1, '2026-12-26 09:06:04.231901+00', 'failed', 'fail: no such customer');
INSERT INTO ebb_messages.dup_check VALUES
	('2026-12-26 09:06:04.116099+00', false, 'first'),
	('2026-12-26 09:06:04.124446+00', false, 'second'),
	('2026-12-26 09:06:04.125131+00', false, 'failed'),
	('2026-12-26 09:06:04.335865+00', false, 'number'),
	('2026-12-26 09:06:04.336793+00', true, ''),
	('2026-12-26 09:06:04.342208+00', false, '');
INSERT INTO ebb_messages.history VALUES
	(1, '2026-12-26 09:06:04.122462+00', '2026-12-26 09:06:04.122462+00', 0, 'EOIO', 'waiting', 'accept', 'first', 'orders'),
	(2, '2026-12-26 09:06:04.124815+00', '2026-12-26 09:06:04.124815+00', 0, 'EOIO', 'holding', 'accept', 'second', 'orders'),
	(3, '2026-12-26 09:06:04.125205+00', '2026-12-26 09:06:04.125205+00', 0, 'EO', 'waiting', 'accept', 'failed', 'orders'),
	(3, '2026-12-26 09:06:04.125205+00', '2026-12-26 09:06:04.231901+00', 1, 'EO', 'error', 'fail', 'failed', 'orders'),
	(4, '2026-12-26 09:06:04.336881+00', '2026-12-26 09:06:04.336881+00', 0, 'EO', 'waiting', 'accept', 'number', 'orders'),
	(5, '2026-12-26 09:06:04.342383+00', '2026-12-26 09:06:04.342383+00', 0, 'EO', 'waiting', 'accept', '', 'orders');
INSERT INTO ebb_messages.interface VALUES
	('orders', true, '2026-12-26 09:06:04.055527+00');
INSERT INTO ebb_messages.log VALUES
	('2026-12-26 09:06:04.231901+00', 1, '00:00:00.106696', 'failed', 'orders', 'fail', 'no such customer');
INSERT INTO ebb_messages.log_stat VALUES
	('2026-12-26 09:00:00+00', 'orders', 'fail', 21457, 1, '00:00:00.106696');
INSERT INTO ebb_messages.message VALUES
	(1, '2026-12-26 09:06:04.122462+00', '2026-12-26 09:06:04.122462+00', NULL, NULL, 1, 'EOIO', 'waiting', 'ARCH', 'none', 0, 0, 0, 0, false, 'first', 'orders', 'q', NULL, NULL, NULL),
	(2, '2026-12-26 09:06:04.124815+00', '2026-12-26 09:06:04.124815+00', NULL, NULL, 2, 'EOIO', 'holding', 'ARCH', 'none', 0, 0, 0, 0, false, 'second', 'orders', 'q', NULL, NULL, NULL),
	(3, '2026-12-26 09:06:04.125205+00', '2026-12-26 09:06:04.231901+00', NULL, NULL, NULL, 'EO', 'error', 'ARCH', 'none', 0, 0, 1, 0, false, 'failed', 'orders', NULL, NULL, 'no such customer', NULL),
	(4, '2026-12-26 09:06:04.336881+00', '2026-12-26 09:06:04.336881+00', NULL, NULL, NULL, 'EO', 'waiting', 'ARCH', 'none', 0, 0, 0, 0, false, 'number', 'orders', NULL, '', NULL, '{"n": 7}'),
	(5, '2026-12-26 09:06:04.342383+00', '2026-12-26 09:06:04.342383+00', NULL, NULL, NULL, 'EO', 'waiting', 'ARCH', 'none', 0, 0, 0, 0, false, '', 'orders', NULL, NULL, NULL, '[1]');
INSERT INTO ebb_messages.schema_version VALUES
	(1, 0, true, '2026-12-26 09:06:03.510024'),
	(2, 1, true, '2026-12-26 09:06:03.528231'),
	(3, 2, true, '2026-12-26 09:06:03.738341'),
	(4, 3, true, '2026-12-26 09:06:03.746308');
INSERT INTO ebb_messages.sequence_state VALUES
	('q', false, '2026-12-26 09:06:04.117697+00', '734');
INSERT INTO ebb_messages.version VALUES
	(1, '2026-12-26 09:06:04.122462+00', 0, 'accept', '\x31'),
	(2, '2026-12-26 09:06:04.124815+00', 0, 'accept', '\x32'),
	(3, '2026-12-26 09:06:04.125205+00', 0, 'accept', '\x33'),
	(4, '2026-12-26 09:06:04.336881+00', 0, 'accept', '\x34'),
	(5, '2026-12-26 09:06:04.342383+00', 0, 'accept', '\x35');
INSERT INTO ebb_stage.action VALUES
	(1, 'main', 'compose', '', 'manual', 'SUCCESS', 2, 0, 2, 2, 0, 0, NULL, '', '{}', '2026-12-26 09:06:04.52231+00', '2026-12-26 09:06:04.775163+00', '2026-12-26 09:06:05.344545+00'),
	(2, 'main', 'publish', 'products', 'manual', 'SUCCESS', 2, 0, 2, 2, 1, 0, NULL, '', '{}', '2026-12-26 09:06:05.682519+00', '2026-12-26 09:06:06.070264+00', '2026-12-26 09:06:06.14321+00');
INSERT INTO ebb_stage.composition VALUES
	('main', 2);
INSERT INTO ebb_stage.document VALUES
	('main', '', '', '', '1', '2026-12-26 09:06:04.426663+00'),
	('main', '', '', '', '2', '2026-12-26 09:06:06.288169+00');
INSERT INTO ebb_stage.item VALUES
	('main', 1, 'product', '["a"]', '{"weight": "1.5", "material": "a", "product_group": "1"}', 1, '2026-12-26 09:06:05.339361+00', NULL, NULL),
	('main', 2, 'product', '["b"]', '{"material": "b", "product_group": "1"}', 1, '2026-12-26 09:06:05.339361+00', NULL, NULL);
INSERT INTO ebb_stage.pool VALUES
	('main', 3);
INSERT INTO ebb_stage.publication VALUES
	('main', 'products', 2, true);
INSERT INTO ebb_stage.raw_item VALUES
	('main', 1, '1', 'E1MARAM', 'product', '["a"]', '{"weight": "1.5", "material": "a", "product_group": "1"}', '2026-12-26 09:06:04.426663+00'),
	('main', 2, '1', 'E1MARAM', 'product', '["b"]', '{"material": "b", "product_group": "1"}', '2026-12-26 09:06:04.426663+00'),
	('main', 3, '2', 'E1MARAM', 'product', '["a"]', '{"material": "a", "product_group": "2"}', '2026-12-26 09:06:06.288169+00');
INSERT INTO ebb_stage.schema_version VALUES
	(1, 0, true, '2026-12-26 09:06:03.848327'),
	(2, 1, true, '2026-12-26 09:06:03.870885');
INSERT INTO ebb_stage.segment_use VALUES
	('main', 'MATMAS', 'E1MARAM', 3, 3);
INSERT INTO public.product VALUES
	('a', '1', 1.5, 1),
	('b', '1', NULL, 2);
SELECT pg_catalog.setval('ebb_messages.audit_number_seq', 1, true);
SELECT pg_catalog.setval('ebb_messages.log_number_seq', 1, true);
SELECT pg_catalog.setval('ebb_messages.message_key_seq', 5, true);
SELECT pg_catalog.setval('ebb_messages.schema_version_id_seq', 4, true);
SELECT pg_catalog.setval('ebb_stage.action_id_seq', 2, true);
SELECT pg_catalog.setval('ebb_stage.item_version_seq', 2, true);
SELECT pg_catalog.setval('ebb_stage.schema_version_id_seq', 2, true);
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
ALTER TABLE ONLY public.product
    ADD CONSTRAINT product_pkey PRIMARY KEY (material);
CREATE INDEX dup_check_age ON ebb_messages.dup_check USING btree (seen_at);
CREATE INDEX history_id ON ebb_messages.history USING btree (message_id) WHERE (number = 0);
CREATE INDEX history_time ON ebb_messages.history USING brin (ended_at timestamptz_minmax_multi_ops) WITH (autosummarize='on');
CREATE INDEX id_map_expiry ON ebb_messages.id_map USING btree (expires_at);
CREATE INDEX message_final ON ebb_messages.message USING btree (sync, action, final_at) WHERE (final_at IS NOT NULL);
CREATE INDEX message_open ON ebb_messages.message USING btree (state, key) WHERE (final_at IS NULL);
CREATE UNIQUE INDEX message_queued ON ebb_messages.message USING btree (queue, number) WHERE ((queue IS NOT NULL) AND (final_at IS NULL));
CREATE INDEX message_unreleased ON ebb_messages.message USING btree (key) WHERE (adapter = ANY (ARRAY['waiting'::ebb_messages.adapter_state, 'rejected'::ebb_messages.adapter_state]));
CREATE INDEX message_waiting ON ebb_messages.message USING btree (interface, key) WHERE (state = 'waiting'::ebb_messages.state);
CREATE INDEX removal_age ON ebb_messages.removal USING btree (removed_at);
CREATE INDEX action_open ON ebb_stage.action USING btree (pool, target, id) WHERE (finished_at IS NULL);
CREATE INDEX action_pool_id_idx ON ebb_stage.action USING btree (pool, id);
CREATE UNIQUE INDEX action_waiting ON ebb_stage.action USING btree (pool, kind, target) WHERE (state = 'PENDING'::text);
CREATE INDEX failure_pool_version_idx ON ebb_stage.failure USING btree (pool, version);
CREATE UNIQUE INDEX item_current ON ebb_stage.item USING btree ((((((pool || ' '::text) || type) || ' '::text) || key))) WHERE (superseded_at IS NULL);
CREATE TRIGGER refuse_restamp BEFORE UPDATE ON ebb_messages.message FOR EACH ROW WHEN ((new.action < old.action)) EXECUTE FUNCTION ebb_messages.refuse_restamp();
CREATE TRIGGER stamp BEFORE INSERT ON ebb_messages.message FOR EACH ROW EXECUTE FUNCTION ebb_messages.stamp();
ALTER TABLE ONLY ebb_messages.sequence_number
    ADD CONSTRAINT sequence_number_queue_fkey FOREIGN KEY (queue) REFERENCES ebb_messages.sequence_state(queue);
ALTER TABLE ONLY ebb_stage.failure
    ADD CONSTRAINT failure_pool_version_fkey FOREIGN KEY (pool, version) REFERENCES ebb_stage.item(pool, version);
