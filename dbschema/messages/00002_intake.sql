-- +goose Up

-- A function keeps its plans, and these tables are often nearly empty when it makes them. So the
-- functions that callers enter by rule out the plans that only suit an empty table.

CREATE FUNCTION ebb_messages.is_archived(interface_name text) RETURNS boolean LANGUAGE sql STABLE
AS 'SELECT EXISTS (SELECT FROM ebb_messages.interface WHERE name = interface_name AND archive)';

-- +goose StatementBegin
CREATE FUNCTION ebb_messages.stamp() RETURNS trigger LANGUAGE plpgsql AS $$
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
-- +goose StatementEnd
CREATE TRIGGER stamp BEFORE INSERT ON ebb_messages.message FOR EACH ROW EXECUTE FUNCTION ebb_messages.stamp();

-- +goose StatementBegin
CREATE FUNCTION ebb_messages.refuse_restamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RAISE check_violation USING MESSAGE = format('a message stamped %s cannot become %s', OLD.action, NEW.action);
END $$;
-- +goose StatementEnd
CREATE TRIGGER refuse_restamp BEFORE UPDATE ON ebb_messages.message FOR EACH ROW
WHEN (NEW.action < OLD.action) EXECUTE FUNCTION ebb_messages.refuse_restamp();

-- Locks a queue until the transaction ends. The row is written once in each transaction: that
-- fails a REPEATABLE READ caller with a stale view of the queue, and spares a bulk intake a long
-- chain of row versions.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.lock_queue(name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO ebb_messages.sequence_state AS s (queue, used_at, used_by) VALUES (name, ebb_messages.clock(), pg_current_xact_id())
	ON CONFLICT (queue) DO UPDATE SET used_at = excluded.used_at, used_by = excluded.used_by WHERE s.used_by <> excluded.used_by;
END $$;
-- +goose StatementEnd

-- Reports whether a message is new, and then notes its IDs. The key of dup_check decides a race.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.note_ids(new_id text, new_transport_id text) RETURNS boolean LANGUAGE plpgsql AS $$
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
-- +goose StatementEnd

-- Returns the new message's key, or NULL for a duplicate.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.accept(new_id text, new_transport_id text, new_interface text, new_qos ebb_messages.qos,
	new_queue text, new_payload bytea, new_attributes jsonb, await_ack boolean) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off SET jit = off AS $$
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
-- +goose StatementEnd

-- The key of the message with this ID. Of synchronous repeats it is the latest that is still open.
-- +goose StatementBegin
CREATE FUNCTION ebb_messages.key_of(wanted text) RETURNS bigint LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
	RETURN (SELECT m.key FROM ebb_messages.history h, LATERAL (SELECT key, final_at FROM ebb_messages.message WHERE key = h.message_key OFFSET 0) m
		WHERE h.message_id = wanted AND h.number = 0 ORDER BY m.final_at IS NOT NULL, m.key DESC LIMIT 1);
END $$;
-- +goose StatementEnd

-- A message's latest payload.
CREATE FUNCTION ebb_messages.payload(wanted bigint) RETURNS bytea LANGUAGE sql STABLE
AS 'SELECT payload FROM ebb_messages.version WHERE message_key = wanted ORDER BY number DESC LIMIT 1';
