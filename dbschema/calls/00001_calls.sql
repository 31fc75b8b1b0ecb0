-- +goose Up

-- The store's one source of time.
CREATE FUNCTION ebb_calls.clock() RETURNS timestamptz LANGUAGE sql AS 'SELECT clock_timestamp()';

-- Two tables that take turns. They are named CLIENT_KIND_0 and CLIENT_KIND_1.
CREATE TABLE ebb_calls.pair (
	client text NOT NULL CONSTRAINT client_name CHECK (client ~ '^[a-z0-9][a-z0-9_-]{0,39}$'),
	kind text NOT NULL CHECK (kind IN ('responses', 'ids')),
	-- The table that calls write to.
	active int NOT NULL DEFAULT 0 CHECK (active IN (0, 1)),
	-- Every entry of the idle table was committed before this. NULL: never rotated.
	rotated_at timestamptz,
	-- The job that rotated last, so that its retry knows.
	rotated_by text NOT NULL DEFAULT '',
	PRIMARY KEY (client, kind)
);

CREATE FUNCTION ebb_calls.table_of(client text, kind text, number int) RETURNS text LANGUAGE sql STABLE
AS $$ SELECT format('ebb_calls.%I', client || '_' || kind || '_' || number) $$;

-- A call holds this advisory lock shared from its write to its commit, and a rotation holds it alone.
CREATE FUNCTION ebb_calls.lock_of(client text, kind text) RETURNS bigint LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended('ebb_calls pair ' || client || ' ' || kind, 0) $$;

-- +goose StatementBegin
CREATE FUNCTION ebb_calls.register(name text) RETURNS void LANGUAGE plpgsql AS $$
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
-- +goose StatementEnd

-- find and store wait only for a rotation, which is brief, so the caller's lock_timeout must not end them.

-- +goose StatementBegin
CREATE FUNCTION ebb_calls.find(name text, call_id text, OUT request_hash bytea, OUT response bytea)
LANGUAGE plpgsql SET lock_timeout = 0 AS $$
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
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION ebb_calls.store(name text, call_id text, request_hash bytea, response bytea) RETURNS void
LANGUAGE plpgsql SET lock_timeout = 0 AS $$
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
END $$;
-- +goose StatementEnd
