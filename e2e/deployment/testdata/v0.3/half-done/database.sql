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
INSERT INTO ebb.brake VALUES
	('public.orders', 'orders', 'public.orders', 1, '2027-01-02 07:21:02.717882+00', '{"due": 200, "held": 0, "rows": 300, "as_of": "2027-01-02T07:21:02.595926Z", "first": true, "holds": ["dispute"], "cutoff": "2026-10-04T07:21:02.595926Z", "margin": 30, "redacts": false, "founders": {"orders": {"age": "d56d8f4a9584", "set": "74234e98afe7", "done": "74234e98afe7", "keep": "90d", "where": "74234e98afe7", "unless": "74234e98afe7", "unlink": "74234e98afe7", "cascade": "fcbcf165908d", "children": "f8239ca1095c", "keep_last": "74234e98afe7"}}, "surprises": null, "definition": {"age": "d56d8f4a9584", "set": "74234e98afe7", "done": "74234e98afe7", "keep": "90d", "where": "74234e98afe7", "unless": "74234e98afe7", "unlink": "74234e98afe7", "cascade": "fcbcf165908d", "children": "f8239ca1095c", "keep_last": "74234e98afe7", "place among the table''s rules": "74234e98afe7"}, "ages_confirmed": false}', NULL),
	('public.events', 'events', 'public.events', 1, '2027-01-02 07:21:02.784105+00', '{"due": 200, "held": 0, "rows": 300, "as_of": "2027-01-02T07:21:02.595926Z", "first": true, "holds": [], "cutoff": "2026-10-04T07:21:02.595926Z", "margin": 30, "redacts": false, "founders": {"events": {"age": "d56d8f4a9584", "set": "74234e98afe7", "done": "74234e98afe7", "keep": "90d", "where": "74234e98afe7", "unless": "74234e98afe7", "unlink": "74234e98afe7", "cascade": "fcbcf165908d", "children": "74234e98afe7", "keep_last": "74234e98afe7"}}, "surprises": null, "definition": {"age": "d56d8f4a9584", "set": "74234e98afe7", "done": "74234e98afe7", "keep": "90d", "where": "74234e98afe7", "unless": "74234e98afe7", "unlink": "74234e98afe7", "cascade": "fcbcf165908d", "children": "74234e98afe7", "keep_last": "74234e98afe7", "place among the table''s rules": "74234e98afe7"}, "ages_confirmed": false}', NULL);
INSERT INTO ebb.event VALUES
	('481963a3-3ce1-4584-b5e5-1524316d5c38', 'hold', '1338426b-3f08-4ab3-8bbb-f6355cb6cbb2', true, NULL, NULL, '2027-01-02 07:21:02.454993+00', 'operator', '', '', '', '', '{"hold": {"name": "dispute", "table": "public.orders", "until": null, "restore": null, "placed_at": "2027-01-02T07:21:02.45369+00:00", "placed_by": "operator"}}'),
	('b9cd0686-569b-4896-9bfe-29c357f7478d', 'run', '2e19a0ba-fab2-4030-b111-8375d907e420', true, 1, NULL, '2027-01-02 07:21:02.630498+00', 'operator', '/srv/shop/archive', 'test_hcgaosmcep63', '89d3d40cecb7b857', '
archive: {url: archive}
pace: {batch_rows: 30, workers: 1}
rules:
  - {name: orders, table: orders, age: at, keep: 90d, action: archive, children: [{table: items}], search: {customer: customer}}
  - {name: events, table: events, age: at, keep: 90d, action: delete, maintain: [vacuum, reindex]}
', '{}');
INSERT INTO ebb.hold OVERRIDING SYSTEM VALUE VALUES
	(1, 'dispute', 'public.orders', 'public', 'orders', 'id = 190', '', NULL, 'operator', '2027-01-02 07:21:02.45369+00', NULL, NULL, NULL, '{"rules": {"orders": {"tables": ["public.orders", "public.items"]}}, "ledger": "19213", "origin": {"names": {"type id": "a number", "column id": "the outer table"}, "order": ["id", "at", "customer", "small", "paid", "weight", "score", "total", "token", "scan", "day", "hour", "local", "note", "details", "tags"], "table": 19101}, "columns": [{"name": "id", "number": 1, "relation": "19101"}], "covered": {"moved": [], "names": [{"name": "orders", "schema": "public"}], "parts": [], "ledger": "19213", "tables": ["19101"]}, "bare_table": true}');
INSERT INTO ebb.ledger VALUES
	(true, '12b19a47-6cb5-4163-acee-20dea132629c', 4, '{"5df12ea9a1d42453": {"table events": "public.events"}, "86a1f739f809055c": {"table orders": "public.orders"}, "cda7b43c4b0a8104": {"table items": "public.items"}}', '{"test_hcgaosmcep63": {"in_use": ["4bbe69cca7c3af45"], "search_path": null}}', '7726106960284612305/19100', '{}', '{}', '{}', '{"server": "1798874456.794225", "history": "19213/00000001", "database": "7726106960284612305/19100"}');
INSERT INTO ebb.rule_run VALUES
	(1, 'events', 1, 'delete', '2026-10-04 07:21:02.595926+00', 'running', '', '2020-01-01 00:00:00+00', '{1}', 1, false, 0, 'sweep', 200, '{public.events}', '{150}', NULL, 0, 0, 0, 0, 0, 0, 0, '{}', '[]', NULL, '', '', '2027-01-02 07:21:02.870304+00', '2027-01-02 07:21:02.730808+00', NULL, false, NULL, NULL, NULL, '2027-01-02 07:21:02.876829+00', 0, 0, 0, 0, '', '', NULL, NULL, '{79.2}', 73728, NULL, NULL),
	(1, 'orders', 0, 'archive', '2026-10-04 07:21:02.595926+00', 'running', '', '2020-01-01 00:00:00+00', '{4}', 1, false, 0, 'sweep', 200, '{public.orders,public.items}', '{147,294}', NULL, 0, 1, 0, 0, 0, 0, 0, '{}', '[]', NULL, '', '', '2027-01-02 07:21:02.969355+00', '2027-01-02 07:21:02.678788+00', NULL, false, NULL, NULL, NULL, '2027-01-02 07:21:02.972876+00', 0, 0, 0, 0, '', '', NULL, NULL, '{242.89772727272728,81.25}', 229376, NULL, NULL);
INSERT INTO ebb.run OVERRIDING SYSTEM VALUE VALUES
	(1, 'Housekeeping', 'test_hcgaosmcep63-housekeeping', '01a2d545-f969-76fe-bfff-bb20df8e23c6', 'operator', '89d3d40cecb7b857', '2027-01-02 07:21:02.595926+00', 'running', '2027-01-02 07:21:02.627245+00', NULL, 'test_hcgaosmcep63', '4bbe69cca7c3af45', '{public}', NULL, NULL, 'rules', '', NULL, false, true);
INSERT INTO ebb.schema_version VALUES
	(1, 0, true, '2027-01-02 07:21:02.405186'),
	(2, 1, true, '2027-01-02 07:21:02.410315'),
	(3, 2, true, '2027-01-02 07:21:02.416167'),
	(4, 3, true, '2027-01-02 07:21:02.417248'),
	(5, 4, true, '2027-01-02 07:21:02.420194'),
	(6, 5, true, '2027-01-02 07:21:02.421607'),
	(7, 6, true, '2027-01-02 07:21:02.422528'),
	(8, 7, true, '2027-01-02 07:21:02.42388'),
	(9, 8, true, '2027-01-02 07:21:02.42543'),
	(10, 9, true, '2027-01-02 07:21:02.426652'),
	(11, 10, true, '2027-01-02 07:21:02.427347'),
	(12, 11, true, '2027-01-02 07:21:02.428064'),
	(13, 12, true, '2027-01-02 07:21:02.430186'),
	(14, 13, true, '2027-01-02 07:21:02.431845'),
	(15, 14, true, '2027-01-02 07:21:02.433175'),
	(16, 15, true, '2027-01-02 07:21:02.436352'),
	(17, 16, true, '2027-01-02 07:21:02.43768'),
	(18, 17, true, '2027-01-02 07:21:02.439131'),
	(19, 18, true, '2027-01-02 07:21:02.440397'),
	(20, 19, true, '2027-01-02 07:21:02.441695'),
	(21, 20, true, '2027-01-02 07:21:02.444924'),
	(22, 21, true, '2027-01-02 07:21:02.446057'),
	(23, 22, true, '2027-01-02 07:21:02.447944'),
	(24, 23, true, '2027-01-02 07:21:02.448951'),
	(25, 24, true, '2027-01-02 07:21:02.450961'),
	(26, 25, true, '2027-01-02 07:21:02.451714');
INSERT INTO ebb.segment VALUES
	('20270102T072102.760Z-5we4cvyw', '/srv/shop/archive', 'orders', 1, 1, 'sealed', '{_manifests/orders/20270102T072102.760Z-5we4cvyw.json,public.orders/2020-01-01/20270102T072102.760Z-5we4cvyw.parquet,public.items/2020-01-01/20270102T072102.760Z-5we4cvyw.parquet,_search/orders/20270102T072102.760Z-5we4cvyw.roi5ma.search}', '378b5ed16a4d6dd6953b1987dac873d0742f4a473f486ef5b6ae0f6d3b8f9fa4', 102, NULL, '2027-01-02 07:21:02.890401+00', NULL, '2020-01-01 01:43:00+00', NULL, '2027-01-02 07:21:02.747988+00', 10935, NULL, '2027-01-02 07:21:02.787331+00'),
	('20270102T072102.914Z-5diie6m6', '/srv/shop/archive', 'orders', 1, 1, 'written', '{_manifests/orders/20270102T072102.914Z-5diie6m6.json,public.orders/2020-01-01/20270102T072102.914Z-5diie6m6.parquet,public.items/2020-01-01/20270102T072102.914Z-5diie6m6.parquet,_search/orders/20270102T072102.914Z-5diie6m6.vtmvtf.search}', 'c0653483581dca523f3a2e1dc0d73c78491d8083ab6fa0fff4c6e64039488c10', 45, '{"\\xffffffffff1f00000000000000","\\xffffffffffffffffffffff0300000000000000000000000000"}', '2027-01-02 07:21:02.969355+00', NULL, '2020-01-01 03:20:00+00', NULL, '2027-01-02 07:21:02.904149+00', NULL, '\x5a7f030101096f726967696e616c7301ff800001060105426173697301ff82000104526f777301ff8800010453756d7301ff8c0001074f626a6563747301ff90000105526f6f747301ff92000108526f774279746573010400000036ff8103010105626173697301ff8200010301064c656176657301ff84000106446967657374010c00010752656973737565010400000016ff83020101085b5d75696e74333201ff84000106000021ff87020101125b5d617263686976652e76657273696f6e7301ff880001ff86000014ff850601010876657273696f6e7301ff8600000029ff930301010776657273696f6e01ff940001020105526f77494401ff96000104586d696e010600000026ff9503010105526f77494401ff9600010201044c6561660106000105506c61636501040000001bff8b0201010c5b5d666f726d61742e53756d01ff8c0001ff8a000013ff890101010353756d01ff8a000106012000001eff8f0401010d4f626a6563744469676573747301ff9000010601ff8e00000eff8d010102ff8e0001060140000012ff9106010106706c6163657301ff92000000fe0545ff80010102fe4a9dfe4aa501403566396461646537363832633639353439666331343337373264633534306561656334646334333665383034643933396637316664626536643933343336396101fb0200000bc4000102fe012ebaaa02a08010c41700020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000aaff070000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000aaff0700000200000200000200000200000200000200000200000200000200000200000200000200000400000200000200000200000200000200000200000200000200000200009a801000fe0251caaa02e48008c41700020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000c8fd070000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000060000020000020000020000020000020000020000020000020000020000020000020000958110000002000096811000000200000200000200000200000200000200000200010210ff81443fff8bff98fffa56001062ff9b1142586a0b10fffeff8279ffd9ffd517ffc7ff8effc25835ffc616ffa9ffb603010001fe012dbaaa02a080100000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000aaff070000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000020000aaff0700000200000200000200000200000200000200000200000200000200000200000200000200000400000200000200000200000200000200000200000200000200000200009a801000016000', '2027-01-02 07:21:02.935517+00');
INSERT INTO ebb.stretch VALUES
	(1, 'events', 1, 19121, 19121, 'sweep', 151, 131072, NULL, 136, 1, false),
	(1, 'orders', 1, 19101, 19101, 'sweep', 458752, 458752, NULL, 300, 1, true);
INSERT INTO public.events VALUES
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
	(2, 1, 1.50),
	(2, 2, 3.00),
	(149, 1, 1.50),
	(149, 2, 3.00),
	(150, 1, 1.50),
	(150, 2, 3.00),
	(151, 1, 1.50),
	(151, 2, 3.00),
	(152, 1, 1.50),
	(152, 2, 3.00),
	(153, 1, 1.50),
	(153, 2, 3.00),
	(154, 1, 1.50),
	(154, 2, 3.00),
	(155, 1, 1.50),
	(155, 2, 3.00),
	(156, 1, 1.50),
	(156, 2, 3.00),
	(157, 1, 1.50),
	(157, 2, 3.00),
	(158, 1, 1.50),
	(158, 2, 3.00),
	(159, 1, 1.50),
	(159, 2, 3.00),
	(160, 1, 1.50),
	(160, 2, 3.00),
	(161, 1, 1.50),
	(161, 2, 3.00),
	(162, 1, 1.50),
	(162, 2, 3.00),
	(163, 1, 1.50),
	(163, 2, 3.00),
	(164, 1, 1.50),
	(164, 2, 3.00),
	(165, 1, 1.50),
	(165, 2, 3.00),
	(166, 1, 1.50),
	(166, 2, 3.00),
	(167, 1, 1.50),
	(167, 2, 3.00),
	(168, 1, 1.50),
	(168, 2, 3.00),
	(169, 1, 1.50),
	(169, 2, 3.00),
	(170, 1, 1.50),
	(170, 2, 3.00),
	(171, 1, 1.50),
	(171, 2, 3.00),
	(172, 1, 1.50),
	(172, 2, 3.00),
	(173, 1, 1.50),
	(173, 2, 3.00),
	(174, 1, 1.50),
	(174, 2, 3.00),
	(175, 1, 1.50),
	(175, 2, 3.00),
	(176, 1, 1.50),
	(176, 2, 3.00),
	(177, 1, 1.50),
	(177, 2, 3.00),
	(178, 1, 1.50),
	(178, 2, 3.00),
	(179, 1, 1.50),
	(179, 2, 3.00),
	(180, 1, 1.50),
	(180, 2, 3.00),
	(181, 1, 1.50),
	(181, 2, 3.00),
	(182, 1, 1.50),
	(182, 2, 3.00),
	(183, 1, 1.50),
	(183, 2, 3.00),
	(184, 1, 1.50),
	(184, 2, 3.00),
	(185, 1, 1.50),
	(185, 2, 3.00),
	(186, 1, 1.50),
	(186, 2, 3.00),
	(187, 1, 1.50),
	(187, 2, 3.00),
	(188, 1, 1.50),
	(188, 2, 3.00),
	(189, 1, 1.50),
	(189, 2, 3.00),
	(190, 1, 1.50),
	(190, 2, 3.00),
	(191, 1, 1.50),
	(191, 2, 3.00),
	(192, 1, 1.50),
	(192, 2, 3.00),
	(193, 1, 1.50),
	(193, 2, 3.00),
	(194, 1, 1.50),
	(194, 2, 3.00),
	(195, 1, 1.50),
	(195, 2, 3.00),
	(196, 1, 1.50),
	(196, 2, 3.00),
	(197, 1, 1.50),
	(197, 2, 3.00),
	(198, 1, 1.50),
	(198, 2, 3.00),
	(199, 1, 1.50),
	(199, 2, 3.00),
	(200, 1, 1.50),
	(200, 2, 3.00),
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
	(149, '2020-01-01 02:29:00+00', 9, -149, false, 18.625, 49.666666666666664, 150.49, 'f2217062-e9a3-97a1-dca4-29e7d70bc6ca', '\x00000095', '1970-04-29', '12:02:29.000001', '1970-01-01 01:29:00', 'tab	\N é', '{"coupon": "C149"}', '{"a,b",NULL}'),
	(150, '2020-01-01 02:30:00+00', 0, -150, true, 18.75, 50, 151.50, '7ef605fc-8dba-5425-d696-5fbd4c8fbe1f', '\x00000096', '1970-04-30', '12:02:30.000001', '1970-01-01 01:30:00', NULL, '{"coupon": "C150"}', '{"a,b",NULL}'),
	(151, '2020-01-01 02:31:00+00', 1, -151, false, 18.875, 50.333333333333336, 152.51, 'a8f15eda-80c5-0adb-0e71-943adc8015cf', '\x00000097', '1970-05-01', '12:02:31.000001', '1970-01-01 01:31:00', '', '{"coupon": "C151"}', '{"a,b",NULL}'),
	(152, '2020-01-01 02:32:00+00', 2, -152, true, 19, 50.666666666666664, 153.52, '37a749d8-08e4-6495-a8da-1e5352d03cae', '\x00000098', '1970-05-02', '12:02:32.000001', '1970-01-01 01:32:00', 'tab	\N é', '{"coupon": "C152"}', '{"a,b",NULL}'),
	(153, '2020-01-01 02:33:00+00', 3, -153, false, 19.125, 51, 154.53, 'b3e3e393-c77e-35a4-a3f3-cbd1e429b5dc', '\x00000099', '1970-05-03', '12:02:33.000001', '1970-01-01 01:33:00', NULL, '{"coupon": "C153"}', '{"a,b",NULL}'),
	(154, '2020-01-01 02:34:00+00', 4, -154, true, 19.25, 51.333333333333336, 155.54, '1d7f7abc-18fc-b439-7506-5399b0d1e48e', '\x0000009a', '1970-05-04', '12:02:34.000001', '1970-01-01 01:34:00', '', '{"coupon": "C154"}', '{"a,b",NULL}'),
	(155, '2020-01-01 02:35:00+00', 5, -155, false, 19.375, 51.666666666666664, 156.55, '2a79ea27-c279-e471-f4d1-80b08d62b00a', '\x0000009b', '1970-05-05', '12:02:35.000001', '1970-01-01 01:35:00', 'tab	\N é', '{"coupon": "C155"}', '{"a,b",NULL}'),
	(156, '2020-01-01 02:36:00+00', 6, -156, true, 19.5, 52, 157.56, '1c9ac015-9c94-d8d0-cbed-c973445af2da', '\x0000009c', '1970-05-06', '12:02:36.000001', '1970-01-01 01:36:00', NULL, '{"coupon": "C156"}', '{"a,b",NULL}'),
	(157, '2020-01-01 02:37:00+00', 7, -157, false, 19.625, 52.333333333333336, 158.57, '6c4b761a-28b7-34fe-9383-1e3fb400ce87', '\x0000009d', '1970-05-07', '12:02:37.000001', '1970-01-01 01:37:00', '', '{"coupon": "C157"}', '{"a,b",NULL}'),
	(158, '2020-01-01 02:38:00+00', 8, -158, true, 19.75, 52.666666666666664, 159.58, '06409663-226a-f2f3-1144-85aa4e0a23b4', '\x0000009e', '1970-05-08', '12:02:38.000001', '1970-01-01 01:38:00', 'tab	\N é', '{"coupon": "C158"}', '{"a,b",NULL}'),
	(159, '2020-01-01 02:39:00+00', 9, -159, false, 19.875, 53, 160.59, '140f6969-d521-3fd0-ece0-3148e62e461e', '\x0000009f', '1970-05-09', '12:02:39.000001', '1970-01-01 01:39:00', NULL, '{"coupon": "C159"}', '{"a,b",NULL}'),
	(160, '2020-01-01 02:40:00+00', 0, -160, true, 20, 53.333333333333336, 161.60, 'b73ce398-c39f-506a-f761-d2277d853a92', '\x000000a0', '1970-05-10', '12:02:40.000001', '1970-01-01 01:40:00', '', '{"coupon": "C160"}', '{"a,b",NULL}'),
	(161, '2020-01-01 02:41:00+00', 1, -161, false, 20.125, 53.666666666666664, 162.61, 'bd4c9ab7-30f5-5132-06b9-99ec0d90d1fb', '\x000000a1', '1970-05-11', '12:02:41.000001', '1970-01-01 01:41:00', 'tab	\N é', '{"coupon": "C161"}', '{"a,b",NULL}'),
	(162, '2020-01-01 02:42:00+00', 2, -162, true, 20.25, 54, 163.62, '82aa4b0a-f34c-2313-a562-076992e50aa3', '\x000000a2', '1970-05-12', '12:02:42.000001', '1970-01-01 01:42:00', NULL, '{"coupon": "C162"}', '{"a,b",NULL}'),
	(163, '2020-01-01 02:43:00+00', 3, -163, false, 20.375, 54.333333333333336, 164.63, '0777d5c1-7d40-66b8-2ab8-6dff8a46af6f', '\x000000a3', '1970-05-13', '12:02:43.000001', '1970-01-01 01:43:00', '', '{"coupon": "C163"}', '{"a,b",NULL}'),
	(164, '2020-01-01 02:44:00+00', 4, -164, true, 20.5, 54.666666666666664, 165.64, 'fa7cdfad-1a5a-af83-70eb-eda47a1ff1c3', '\x000000a4', '1970-05-14', '12:02:44.000001', '1970-01-01 01:44:00', 'tab	\N é', '{"coupon": "C164"}', '{"a,b",NULL}'),
	(165, '2020-01-01 02:45:00+00', 5, -165, false, 20.625, 55, 166.65, '9766527f-2b5d-3e95-d4a7-33fcfb77bd7e', '\x000000a5', '1970-05-15', '12:02:45.000001', '1970-01-01 01:45:00', NULL, '{"coupon": "C165"}', '{"a,b",NULL}'),
	(166, '2020-01-01 02:46:00+00', 6, -166, true, 20.75, 55.333333333333336, 167.66, '7e7757b1-e12a-bcb7-36ab-9a754ffb617a', '\x000000a6', '1970-05-16', '12:02:46.000001', '1970-01-01 01:46:00', '', '{"coupon": "C166"}', '{"a,b",NULL}'),
	(167, '2020-01-01 02:47:00+00', 7, -167, false, 20.875, 55.666666666666664, 168.67, '5878a7ab-84fb-4340-2106-c575658472fa', '\x000000a7', '1970-05-17', '12:02:47.000001', '1970-01-01 01:47:00', 'tab	\N é', '{"coupon": "C167"}', '{"a,b",NULL}'),
	(168, '2020-01-01 02:48:00+00', 8, -168, true, 21, 56, 169.68, '006f52e9-102a-8d3b-e2fe-5614f42ba989', '\x000000a8', '1970-05-18', '12:02:48.000001', '1970-01-01 01:48:00', NULL, '{"coupon": "C168"}', '{"a,b",NULL}'),
	(169, '2020-01-01 02:49:00+00', 9, -169, false, 21.125, 56.333333333333336, 170.69, '36366388-1777-2e42-b59d-74cff571fbb3', '\x000000a9', '1970-05-19', '12:02:49.000001', '1970-01-01 01:49:00', '', '{"coupon": "C169"}', '{"a,b",NULL}'),
	(170, '2020-01-01 02:50:00+00', 0, -170, true, 21.25, 56.666666666666664, 171.70, '149e9677-a598-9fd3-42ae-44213df68868', '\x000000aa', '1970-05-20', '12:02:50.000001', '1970-01-01 01:50:00', 'tab	\N é', '{"coupon": "C170"}', '{"a,b",NULL}'),
	(171, '2020-01-01 02:51:00+00', 1, -171, false, 21.375, 57, 172.71, 'a4a042cf-4fd6-bfb4-7701-cbc8a1653ada', '\x000000ab', '1970-05-21', '12:02:51.000001', '1970-01-01 01:51:00', NULL, '{"coupon": "C171"}', '{"a,b",NULL}'),
	(172, '2020-01-01 02:52:00+00', 2, -172, true, 21.5, 57.333333333333336, 173.72, '1ff8a7b5-dc7a-7d1f-0ed6-5aaa29c04b1e', '\x000000ac', '1970-05-22', '12:02:52.000001', '1970-01-01 01:52:00', '', '{"coupon": "C172"}', '{"a,b",NULL}'),
	(173, '2020-01-01 02:53:00+00', 3, -173, false, 21.625, 57.666666666666664, 174.73, 'f7e6c855-04ce-6e82-442c-770f7c8606f0', '\x000000ad', '1970-05-23', '12:02:53.000001', '1970-01-01 01:53:00', 'tab	\N é', '{"coupon": "C173"}', '{"a,b",NULL}'),
	(174, '2020-01-01 02:54:00+00', 4, -174, true, 21.75, 58, 175.74, 'bf822969-6f7a-3bb4-700c-fddef19fa23f', '\x000000ae', '1970-05-24', '12:02:54.000001', '1970-01-01 01:54:00', NULL, '{"coupon": "C174"}', '{"a,b",NULL}'),
	(175, '2020-01-01 02:55:00+00', 5, -175, false, 21.875, 58.333333333333336, 176.75, '82161242-827b-703e-6acf-9c726942a1e4', '\x000000af', '1970-05-25', '12:02:55.000001', '1970-01-01 01:55:00', '', '{"coupon": "C175"}', '{"a,b",NULL}'),
	(176, '2020-01-01 02:56:00+00', 6, -176, true, 22, 58.666666666666664, 177.76, '38af8613-4b65-d0f1-0fe3-3d30dd76442e', '\x000000b0', '1970-05-26', '12:02:56.000001', '1970-01-01 01:56:00', 'tab	\N é', '{"coupon": "C176"}', '{"a,b",NULL}'),
	(177, '2020-01-01 02:57:00+00', 7, -177, false, 22.125, 59, 178.77, '96da2f59-0cd7-246b-bde0-051047b0d6f7', '\x000000b1', '1970-05-27', '12:02:57.000001', '1970-01-01 01:57:00', NULL, '{"coupon": "C177"}', '{"a,b",NULL}'),
	(178, '2020-01-01 02:58:00+00', 8, -178, true, 22.25, 59.333333333333336, 179.78, '8f855179-6779-5eee-f66c-225f7883bdcb', '\x000000b2', '1970-05-28', '12:02:58.000001', '1970-01-01 01:58:00', '', '{"coupon": "C178"}', '{"a,b",NULL}'),
	(179, '2020-01-01 02:59:00+00', 9, -179, false, 22.375, 59.666666666666664, 180.79, '8f53295a-7387-8494-e9bc-8dd6c3c7104f', '\x000000b3', '1970-05-29', '12:02:59.000001', '1970-01-01 01:59:00', 'tab	\N é', '{"coupon": "C179"}', '{"a,b",NULL}'),
	(180, '2020-01-01 03:00:00+00', 0, -180, true, 22.5, 60, 181.80, '045117b0-e0a1-1a24-2b97-65e79cbf113f', '\x000000b4', '1970-05-30', '12:03:00.000001', '1970-01-01 02:00:00', NULL, '{"coupon": "C180"}', '{"a,b",NULL}'),
	(181, '2020-01-01 03:01:00+00', 1, -181, false, 22.625, 60.333333333333336, 182.81, 'fc221309-7460-13ac-5545-71fbd180e1c8', '\x000000b5', '1970-05-31', '12:03:01.000001', '1970-01-01 02:01:00', '', '{"coupon": "C181"}', '{"a,b",NULL}'),
	(182, '2020-01-01 03:02:00+00', 2, -182, true, 22.75, 60.666666666666664, 183.82, '4c5bde74-a8f1-1065-6874-902f07378009', '\x000000b6', '1970-06-01', '12:03:02.000001', '1970-01-01 02:02:00', 'tab	\N é', '{"coupon": "C182"}', '{"a,b",NULL}'),
	(183, '2020-01-01 03:03:00+00', 3, -183, false, 22.875, 61, 184.83, 'cedebb6e-872f-539b-ef8c-3f919874e9d7', '\x000000b7', '1970-06-02', '12:03:03.000001', '1970-01-01 02:03:00', NULL, '{"coupon": "C183"}', '{"a,b",NULL}'),
	(184, '2020-01-01 03:04:00+00', 4, -184, true, 23, 61.333333333333336, 185.84, '6cdd60ea-0045-eb7a-6ec4-4c54d29ed402', '\x000000b8', '1970-06-03', '12:03:04.000001', '1970-01-01 02:04:00', '', '{"coupon": "C184"}', '{"a,b",NULL}'),
	(185, '2020-01-01 03:05:00+00', 5, -185, false, 23.125, 61.666666666666664, 186.85, 'eecca5b6-365d-9607-ee5a-9d336962c534', '\x000000b9', '1970-06-04', '12:03:05.000001', '1970-01-01 02:05:00', 'tab	\N é', '{"coupon": "C185"}', '{"a,b",NULL}'),
	(186, '2020-01-01 03:06:00+00', 6, -186, true, 23.25, 62, 187.86, '9872ed9f-c22f-c182-d371-c3e9ed316094', '\x000000ba', '1970-06-05', '12:03:06.000001', '1970-01-01 02:06:00', NULL, '{"coupon": "C186"}', '{"a,b",NULL}'),
	(187, '2020-01-01 03:07:00+00', 7, -187, false, 23.375, 62.333333333333336, 188.87, '31fefc0e-570c-b386-0f2a-6d4b38c6490d', '\x000000bb', '1970-06-06', '12:03:07.000001', '1970-01-01 02:07:00', '', '{"coupon": "C187"}', '{"a,b",NULL}'),
	(188, '2020-01-01 03:08:00+00', 8, -188, true, 23.5, 62.666666666666664, 189.88, '9dcb88e0-1376-4959-0b75-5372b040afad', '\x000000bc', '1970-06-07', '12:03:08.000001', '1970-01-01 02:08:00', 'tab	\N é', '{"coupon": "C188"}', '{"a,b",NULL}'),
	(189, '2020-01-01 03:09:00+00', 9, -189, false, 23.625, 63, 190.89, 'a2557a7b-2e94-197f-f767-970b67041697', '\x000000bd', '1970-06-08', '12:03:09.000001', '1970-01-01 02:09:00', NULL, '{"coupon": "C189"}', '{"a,b",NULL}'),
	(190, '2020-01-01 03:10:00+00', 0, -190, true, 23.75, 63.333333333333336, 191.90, 'cfecdb27-6f63-4854-f3ef-915e2e980c31', '\x000000be', '1970-06-09', '12:03:10.000001', '1970-01-01 02:10:00', '', '{"coupon": "C190"}', '{"a,b",NULL}'),
	(191, '2020-01-01 03:11:00+00', 1, -191, false, 23.875, 63.666666666666664, 192.91, '0aa1883c-6411-f787-3cb8-3dacb17b0afc', '\x000000bf', '1970-06-10', '12:03:11.000001', '1970-01-01 02:11:00', 'tab	\N é', '{"coupon": "C191"}', '{"a,b",NULL}'),
	(192, '2020-01-01 03:12:00+00', 2, -192, true, 24, 64, 193.92, '58a2fc6e-d39f-d083-f55d-4182bf88826d', '\x000000c0', '1970-06-11', '12:03:12.000001', '1970-01-01 02:12:00', NULL, '{"coupon": "C192"}', '{"a,b",NULL}'),
	(193, '2020-01-01 03:13:00+00', 3, -193, false, 24.125, 64.33333333333333, 194.93, 'bd686fd6-40be-98ef-aae0-091fa301e613', '\x000000c1', '1970-06-12', '12:03:13.000001', '1970-01-01 02:13:00', '', '{"coupon": "C193"}', '{"a,b",NULL}'),
	(194, '2020-01-01 03:14:00+00', 4, -194, true, 24.25, 64.66666666666667, 195.94, 'a597e505-02f5-ff68-e3e2-5b9114205d4a', '\x000000c2', '1970-06-13', '12:03:14.000001', '1970-01-01 02:14:00', 'tab	\N é', '{"coupon": "C194"}', '{"a,b",NULL}'),
	(195, '2020-01-01 03:15:00+00', 5, -195, false, 24.375, 65, 196.95, '0336dcba-b05b-9d5a-d24f-4333c7658a0e', '\x000000c3', '1970-06-14', '12:03:15.000001', '1970-01-01 02:15:00', NULL, '{"coupon": "C195"}', '{"a,b",NULL}'),
	(196, '2020-01-01 03:16:00+00', 6, -196, true, 24.5, 65.33333333333333, 197.96, '084b6fbb-1072-9ed4-da8c-3d3f5a3ae7c9', '\x000000c4', '1970-06-15', '12:03:16.000001', '1970-01-01 02:16:00', '', '{"coupon": "C196"}', '{"a,b",NULL}'),
	(197, '2020-01-01 03:17:00+00', 7, -197, false, 24.625, 65.66666666666667, 198.97, '85d8ce59-0ad8-981c-a2c8-286f79f59954', '\x000000c5', '1970-06-16', '12:03:17.000001', '1970-01-01 02:17:00', 'tab	\N é', '{"coupon": "C197"}', '{"a,b",NULL}'),
	(198, '2020-01-01 03:18:00+00', 8, -198, true, 24.75, 66, 199.98, '0e65972d-ce68-dad4-d52d-063967f0a705', '\x000000c6', '1970-06-17', '12:03:18.000001', '1970-01-01 02:18:00', NULL, '{"coupon": "C198"}', '{"a,b",NULL}'),
	(199, '2020-01-01 03:19:00+00', 9, -199, false, 24.875, 66.33333333333333, 200.99, '84d9ee44-e457-ddef-7f2c-4f25dc8fa865', '\x000000c7', '1970-06-18', '12:03:19.000001', '1970-01-01 02:19:00', '', '{"coupon": "C199"}', '{"a,b",NULL}'),
	(200, '2020-01-01 03:20:00+00', 0, -200, true, 25, 66.66666666666667, 202.00, '3644a684-f98e-a8fe-223c-713b77189a77', '\x000000c8', '1970-06-19', '12:03:20.000001', '1970-01-01 02:20:00', 'tab	\N é', '{"coupon": "C200"}', '{"a,b",NULL}'),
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
	(300, '2999-01-01 05:00:00+00', 0, -300, true, 37.5, 100, 303.00, '94f6d7e0-4a4d-4520-3530-0f18b984988c', '\x0000012c', '1970-09-27', '12:05:00.000001', '1970-01-01 04:00:00', NULL, '{"coupon": "C300"}', '{"a,b",NULL}'),
	(2, '2020-01-01 00:02:00+00', 2, -2, true, 0.25, 'NaN', 2.02, 'c81e728d-9d4c-2f63-6f06-7f89cc14862c', '\x00000002', 'infinity', '12:00:02.000001', '-infinity', 'tab	\N é', '{"coupon": "C2"}', '{"a,b",NULL}');
SELECT pg_catalog.setval('ebb.erasure_id_seq', 1, false);
SELECT pg_catalog.setval('ebb.hold_id_seq', 1, true);
SELECT pg_catalog.setval('ebb.restore_id_seq', 1, false);
SELECT pg_catalog.setval('ebb.run_id_seq', 1, true);
SELECT pg_catalog.setval('ebb.schema_version_id_seq', 26, true);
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
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (order_id, line);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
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
CREATE INDEX events_at_idx ON public.events USING btree (at);
CREATE INDEX orders_at_idx ON public.orders USING btree (at);
ALTER TABLE ONLY ebb.hold
    ADD CONSTRAINT hold_restore_fkey FOREIGN KEY (restore) REFERENCES ebb.restore(id);
ALTER TABLE ONLY ebb.restore_segment
    ADD CONSTRAINT restore_segment_restore_fkey FOREIGN KEY (restore) REFERENCES ebb.restore(id) ON DELETE CASCADE;
ALTER TABLE ONLY ebb.rule_run
    ADD CONSTRAINT rule_run_run_fkey FOREIGN KEY (run) REFERENCES ebb.run(id) ON DELETE CASCADE;
ALTER TABLE ONLY ebb.stretch
    ADD CONSTRAINT stretch_run_rule_fkey FOREIGN KEY (run, rule) REFERENCES ebb.rule_run(run, rule) ON DELETE CASCADE;
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
