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
CREATE SCHEMA cold;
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
CREATE TABLE cold.items (
    order_id bigint NOT NULL,
    line integer NOT NULL,
    price numeric
);
CREATE TABLE cold.orders (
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
INSERT INTO cold.items VALUES
	(1, 1, 1.50),
	(1, 2, 3.00),
	(2, 1, 1.50),
	(2, 2, 3.00),
	(3, 1, 1.50),
	(3, 2, 3.00),
	(4, 1, 1.50),
	(4, 2, 3.00),
	(5, 1, 1.50),
	(5, 2, 3.00),
	(6, 1, 1.50),
	(6, 2, 3.00),
	(7, 1, 1.50),
	(7, 2, 3.00),
	(8, 1, 1.50),
	(8, 2, 3.00),
	(9, 1, 1.50),
	(9, 2, 3.00),
	(10, 1, 1.50),
	(10, 2, 3.00),
	(11, 1, 1.50),
	(11, 2, 3.00),
	(12, 1, 1.50),
	(12, 2, 3.00),
	(13, 1, 1.50),
	(13, 2, 3.00),
	(14, 1, 1.50),
	(14, 2, 3.00),
	(15, 1, 1.50),
	(15, 2, 3.00),
	(16, 1, 1.50),
	(16, 2, 3.00),
	(17, 1, 1.50),
	(17, 2, 3.00),
	(18, 1, 1.50),
	(18, 2, 3.00),
	(19, 1, 1.50),
	(19, 2, 3.00),
	(20, 1, 1.50),
	(20, 2, 3.00),
	(21, 1, 1.50),
	(21, 2, 3.00),
	(22, 1, 1.50),
	(22, 2, 3.00),
	(23, 1, 1.50),
	(23, 2, 3.00),
	(24, 1, 1.50),
	(24, 2, 3.00),
	(25, 1, 1.50),
	(25, 2, 3.00),
	(26, 1, 1.50),
	(26, 2, 3.00),
	(27, 1, 1.50),
	(27, 2, 3.00),
	(28, 1, 1.50),
	(28, 2, 3.00),
	(29, 1, 1.50),
	(29, 2, 3.00),
	(30, 1, 1.50),
	(30, 2, 3.00),
	(31, 1, 1.50),
	(31, 2, 3.00),
	(32, 1, 1.50),
	(32, 2, 3.00),
	(33, 1, 1.50),
	(33, 2, 3.00),
	(34, 1, 1.50),
	(34, 2, 3.00),
	(35, 1, 1.50),
	(35, 2, 3.00),
	(36, 1, 1.50),
	(36, 2, 3.00),
	(37, 1, 1.50),
	(37, 2, 3.00),
	(38, 1, 1.50),
	(38, 2, 3.00),
	(39, 1, 1.50),
	(39, 2, 3.00),
	(40, 1, 1.50),
	(40, 2, 3.00),
	(41, 1, 1.50),
	(41, 2, 3.00),
	(42, 1, 1.50),
	(42, 2, 3.00),
	(43, 1, 1.50),
	(43, 2, 3.00),
	(44, 1, 1.50),
	(44, 2, 3.00),
	(45, 1, 1.50),
	(45, 2, 3.00),
	(46, 1, 1.50),
	(46, 2, 3.00),
	(47, 1, 1.50),
	(47, 2, 3.00),
	(48, 1, 1.50),
	(48, 2, 3.00),
	(49, 1, 1.50),
	(49, 2, 3.00),
	(50, 1, 1.50),
	(50, 2, 3.00),
	(51, 1, 1.50),
	(51, 2, 3.00),
	(52, 1, 1.50),
	(52, 2, 3.00),
	(53, 1, 1.50),
	(53, 2, 3.00),
	(54, 1, 1.50),
	(54, 2, 3.00),
	(55, 1, 1.50),
	(55, 2, 3.00),
	(56, 1, 1.50),
	(56, 2, 3.00),
	(57, 1, 1.50),
	(57, 2, 3.00),
	(58, 1, 1.50),
	(58, 2, 3.00),
	(59, 1, 1.50),
	(59, 2, 3.00),
	(60, 1, 1.50),
	(60, 2, 3.00),
	(61, 1, 1.50),
	(61, 2, 3.00),
	(62, 1, 1.50),
	(62, 2, 3.00),
	(63, 1, 1.50),
	(63, 2, 3.00),
	(64, 1, 1.50),
	(64, 2, 3.00),
	(65, 1, 1.50),
	(65, 2, 3.00),
	(66, 1, 1.50),
	(66, 2, 3.00),
	(67, 1, 1.50),
	(67, 2, 3.00),
	(68, 1, 1.50),
	(68, 2, 3.00),
	(69, 1, 1.50),
	(69, 2, 3.00),
	(70, 1, 1.50),
	(70, 2, 3.00),
	(71, 1, 1.50),
	(71, 2, 3.00),
	(72, 1, 1.50),
	(72, 2, 3.00),
	(73, 1, 1.50),
	(73, 2, 3.00),
	(74, 1, 1.50),
	(74, 2, 3.00),
	(75, 1, 1.50),
	(75, 2, 3.00),
	(76, 1, 1.50),
	(76, 2, 3.00),
	(77, 1, 1.50),
	(77, 2, 3.00),
	(78, 1, 1.50),
	(78, 2, 3.00),
	(79, 1, 1.50),
	(79, 2, 3.00),
	(80, 1, 1.50),
	(80, 2, 3.00),
	(81, 1, 1.50),
	(81, 2, 3.00),
	(82, 1, 1.50),
	(82, 2, 3.00),
	(83, 1, 1.50),
	(83, 2, 3.00),
	(84, 1, 1.50),
	(84, 2, 3.00),
	(85, 1, 1.50),
	(85, 2, 3.00),
	(86, 1, 1.50),
	(86, 2, 3.00),
	(87, 1, 1.50),
	(87, 2, 3.00),
	(88, 1, 1.50),
	(88, 2, 3.00),
	(89, 1, 1.50),
	(89, 2, 3.00),
	(90, 1, 1.50),
	(90, 2, 3.00),
	(91, 1, 1.50),
	(91, 2, 3.00),
	(92, 1, 1.50),
	(92, 2, 3.00),
	(93, 1, 1.50),
	(93, 2, 3.00),
	(94, 1, 1.50),
	(94, 2, 3.00),
	(95, 1, 1.50),
	(95, 2, 3.00),
	(96, 1, 1.50),
	(96, 2, 3.00),
	(97, 1, 1.50),
	(97, 2, 3.00),
	(98, 1, 1.50),
	(98, 2, 3.00),
	(99, 1, 1.50),
	(99, 2, 3.00),
	(100, 1, 1.50),
	(100, 2, 3.00),
	(101, 1, 1.50),
	(101, 2, 3.00),
	(102, 1, 1.50),
	(102, 2, 3.00),
	(103, 1, 1.50),
	(103, 2, 3.00),
	(104, 1, 1.50),
	(104, 2, 3.00),
	(105, 1, 1.50),
	(105, 2, 3.00),
	(106, 1, 1.50),
	(106, 2, 3.00),
	(107, 1, 1.50),
	(107, 2, 3.00),
	(108, 1, 1.50),
	(108, 2, 3.00),
	(109, 1, 1.50),
	(109, 2, 3.00),
	(110, 1, 1.50),
	(110, 2, 3.00),
	(111, 1, 1.50),
	(111, 2, 3.00),
	(112, 1, 1.50),
	(112, 2, 3.00),
	(113, 1, 1.50),
	(113, 2, 3.00),
	(114, 1, 1.50),
	(114, 2, 3.00),
	(115, 1, 1.50),
	(115, 2, 3.00),
	(116, 1, 1.50),
	(116, 2, 3.00),
	(117, 1, 1.50),
	(117, 2, 3.00),
	(118, 1, 1.50),
	(118, 2, 3.00),
	(119, 1, 1.50),
	(119, 2, 3.00),
	(120, 1, 1.50),
	(120, 2, 3.00),
	(121, 1, 1.50),
	(121, 2, 3.00),
	(122, 1, 1.50),
	(122, 2, 3.00),
	(123, 1, 1.50),
	(123, 2, 3.00),
	(124, 1, 1.50),
	(124, 2, 3.00),
	(125, 1, 1.50),
	(125, 2, 3.00),
	(126, 1, 1.50),
	(126, 2, 3.00),
	(127, 1, 1.50),
	(127, 2, 3.00),
	(128, 1, 1.50),
	(128, 2, 3.00),
	(129, 1, 1.50),
	(129, 2, 3.00),
	(130, 1, 1.50),
	(130, 2, 3.00),
	(131, 1, 1.50),
	(131, 2, 3.00),
	(132, 1, 1.50),
	(132, 2, 3.00),
	(133, 1, 1.50),
	(133, 2, 3.00),
	(134, 1, 1.50),
	(134, 2, 3.00),
	(135, 1, 1.50),
	(135, 2, 3.00),
	(136, 1, 1.50),
	(136, 2, 3.00),
	(137, 1, 1.50),
	(137, 2, 3.00),
	(138, 1, 1.50),
	(138, 2, 3.00),
	(139, 1, 1.50),
	(139, 2, 3.00),
	(140, 1, 1.50),
	(140, 2, 3.00),
	(141, 1, 1.50),
	(141, 2, 3.00),
	(142, 1, 1.50),
	(142, 2, 3.00),
	(143, 1, 1.50),
	(143, 2, 3.00),
	(144, 1, 1.50),
	(144, 2, 3.00),
	(145, 1, 1.50),
	(145, 2, 3.00),
	(146, 1, 1.50),
	(146, 2, 3.00),
	(147, 1, 1.50),
	(147, 2, 3.00),
	(148, 1, 1.50),
	(148, 2, 3.00),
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
	(200, 2, 3.00);
INSERT INTO cold.orders VALUES
	(1, '2020-01-01 00:01:00+00', 1, -1, false, 0.125, 0.3333333333333333, 1.01, 'c4ca4238-a0b9-2382-0dcc-509a6f75849b', '\x00000001', '1969-12-02', '12:00:01.000001', '1969-12-31 23:01:00', '', '{"coupon": "C1"}', '{"a,b",NULL}'),
	(3, '2020-01-01 00:03:00+00', 3, -3, false, 0.375, 1, 3.03, 'eccbc87e-4b5c-e2fe-2830-8fd9f2a7baf3', '\x00000003', '1969-12-04', '12:00:03.000001', '1969-12-31 23:03:00', NULL, '{"coupon": "C3"}', '{"a,b",NULL}'),
	(4, '2020-01-01 00:04:00+00', 4, -4, true, 0.5, 1.3333333333333333, 4.04, 'a87ff679-a2f3-e71d-9181-a67b7542122c', '\x00000004', '1969-12-05', '12:00:04.000001', '1969-12-31 23:04:00', '', '{"coupon": "C4"}', '{"a,b",NULL}'),
	(5, '2020-01-01 00:05:00+00', 5, -5, false, 0.625, 1.6666666666666667, 5.05, 'e4da3b7f-bbce-2345-d777-2b0674a318d5', '\x00000005', '1969-12-06', '12:00:05.000001', '1969-12-31 23:05:00', 'tab	\N é', '{"coupon": "C5"}', '{"a,b",NULL}'),
	(6, '2020-01-01 00:06:00+00', 6, -6, true, 0.75, 2, 6.06, '1679091c-5a88-0faf-6fb5-e6087eb1b2dc', '\x00000006', '1969-12-07', '12:00:06.000001', '1969-12-31 23:06:00', NULL, '{"coupon": "C6"}', '{"a,b",NULL}'),
	(7, '2020-01-01 00:07:00+00', 7, -7, false, 0.875, 2.3333333333333335, 7.07, '8f14e45f-ceea-167a-5a36-dedd4bea2543', '\x00000007', '1969-12-08', '12:00:07.000001', '1969-12-31 23:07:00', '', '{"coupon": "C7"}', '{"a,b",NULL}'),
	(8, '2020-01-01 00:08:00+00', 8, -8, true, 1, 2.6666666666666665, 8.08, 'c9f0f895-fb98-ab91-59f5-1fd0297e236d', '\x00000008', '1969-12-09', '12:00:08.000001', '1969-12-31 23:08:00', 'tab	\N é', '{"coupon": "C8"}', '{"a,b",NULL}'),
	(9, '2020-01-01 00:09:00+00', 9, -9, false, 1.125, 3, 9.09, '45c48cce-2e2d-7fbd-ea1a-fc51c7c6ad26', '\x00000009', '1969-12-10', '12:00:09.000001', '1969-12-31 23:09:00', NULL, '{"coupon": "C9"}', '{"a,b",NULL}'),
	(10, '2020-01-01 00:10:00+00', 0, -10, true, 1.25, 3.3333333333333335, 10.10, 'd3d94468-02a4-4259-755d-38e6d163e820', '\x0000000a', '1969-12-11', '12:00:10.000001', '1969-12-31 23:10:00', '', '{"coupon": "C10"}', '{"a,b",NULL}'),
	(11, '2020-01-01 00:11:00+00', 1, -11, false, 1.375, 3.6666666666666665, 11.11, '6512bd43-d9ca-a6e0-2c99-0b0a82652dca', '\x0000000b', '1969-12-12', '12:00:11.000001', '1969-12-31 23:11:00', 'tab	\N é', '{"coupon": "C11"}', '{"a,b",NULL}'),
	(12, '2020-01-01 00:12:00+00', 2, -12, true, 1.5, 4, 12.12, 'c20ad4d7-6fe9-7759-aa27-a0c99bff6710', '\x0000000c', '1969-12-13', '12:00:12.000001', '1969-12-31 23:12:00', NULL, '{"coupon": "C12"}', '{"a,b",NULL}'),
	(13, '2020-01-01 00:13:00+00', 3, -13, false, 1.625, 4.333333333333333, 13.13, 'c51ce410-c124-a10e-0db5-e4b97fc2af39', '\x0000000d', '1969-12-14', '12:00:13.000001', '1969-12-31 23:13:00', '', '{"coupon": "C13"}', '{"a,b",NULL}'),
	(14, '2020-01-01 00:14:00+00', 4, -14, true, 1.75, 4.666666666666667, 14.14, 'aab32389-22bc-c25a-6f60-6eb525ffdc56', '\x0000000e', '1969-12-15', '12:00:14.000001', '1969-12-31 23:14:00', 'tab	\N é', '{"coupon": "C14"}', '{"a,b",NULL}'),
	(15, '2020-01-01 00:15:00+00', 5, -15, false, 1.875, 5, 15.15, '9bf31c7f-f062-936a-96d3-c8bd1f8f2ff3', '\x0000000f', '1969-12-16', '12:00:15.000001', '1969-12-31 23:15:00', NULL, '{"coupon": "C15"}', '{"a,b",NULL}'),
	(16, '2020-01-01 00:16:00+00', 6, -16, true, 2, 5.333333333333333, 16.16, 'c74d97b0-1eae-257e-44aa-9d5bade97baf', '\x00000010', '1969-12-17', '12:00:16.000001', '1969-12-31 23:16:00', '', '{"coupon": "C16"}', '{"a,b",NULL}'),
	(17, '2020-01-01 00:17:00+00', 7, -17, false, 2.125, 5.666666666666667, 17.17, '70efdf2e-c9b0-8607-9795-c442636b55fb', '\x00000011', '1969-12-18', '12:00:17.000001', '1969-12-31 23:17:00', 'tab	\N é', '{"coupon": "C17"}', '{"a,b",NULL}'),
	(18, '2020-01-01 00:18:00+00', 8, -18, true, 2.25, 6, 18.18, '6f4922f4-5568-161a-8cdf-4ad2299f6d23', '\x00000012', '1969-12-19', '12:00:18.000001', '1969-12-31 23:18:00', NULL, '{"coupon": "C18"}', '{"a,b",NULL}'),
	(19, '2020-01-01 00:19:00+00', 9, -19, false, 2.375, 6.333333333333333, 19.19, '1f0e3dad-9990-8345-f743-9f8ffabdffc4', '\x00000013', '1969-12-20', '12:00:19.000001', '1969-12-31 23:19:00', '', '{"coupon": "C19"}', '{"a,b",NULL}'),
	(20, '2020-01-01 00:20:00+00', 0, -20, true, 2.5, 6.666666666666667, 20.20, '98f13708-2101-94c4-7568-7be6106a3b84', '\x00000014', '1969-12-21', '12:00:20.000001', '1969-12-31 23:20:00', 'tab	\N é', '{"coupon": "C20"}', '{"a,b",NULL}'),
	(21, '2020-01-01 00:21:00+00', 1, -21, false, 2.625, 7, 21.21, '3c59dc04-8e88-5024-3be8-079a5c74d079', '\x00000015', '1969-12-22', '12:00:21.000001', '1969-12-31 23:21:00', NULL, '{"coupon": "C21"}', '{"a,b",NULL}'),
	(22, '2020-01-01 00:22:00+00', 2, -22, true, 2.75, 7.333333333333333, 22.22, 'b6d767d2-f8ed-5d21-a44b-0e5886680cb9', '\x00000016', '1969-12-23', '12:00:22.000001', '1969-12-31 23:22:00', '', '{"coupon": "C22"}', '{"a,b",NULL}'),
	(23, '2020-01-01 00:23:00+00', 3, -23, false, 2.875, 7.666666666666667, 23.23, '37693cfc-7480-49e4-5d87-b8c7d8b9aacd', '\x00000017', '1969-12-24', '12:00:23.000001', '1969-12-31 23:23:00', 'tab	\N é', '{"coupon": "C23"}', '{"a,b",NULL}'),
	(24, '2020-01-01 00:24:00+00', 4, -24, true, 3, 8, 24.24, '1ff1de77-4005-f8da-13f4-2943881c655f', '\x00000018', '1969-12-25', '12:00:24.000001', '1969-12-31 23:24:00', NULL, '{"coupon": "C24"}', '{"a,b",NULL}'),
	(25, '2020-01-01 00:25:00+00', 5, -25, false, 3.125, 8.333333333333334, 25.25, '8e296a06-7a37-5633-70de-d05f5a3bf3ec', '\x00000019', '1969-12-26', '12:00:25.000001', '1969-12-31 23:25:00', '', '{"coupon": "C25"}', '{"a,b",NULL}'),
	(26, '2020-01-01 00:26:00+00', 6, -26, true, 3.25, 8.666666666666666, 26.26, '4e732ced-3463-d06d-e0ca-9a15b6153677', '\x0000001a', '1969-12-27', '12:00:26.000001', '1969-12-31 23:26:00', 'tab	\N é', '{"coupon": "C26"}', '{"a,b",NULL}'),
	(27, '2020-01-01 00:27:00+00', 7, -27, false, 3.375, 9, 27.27, '02e74f10-e032-7ad8-68d1-38f2b4fdd6f0', '\x0000001b', '1969-12-28', '12:00:27.000001', '1969-12-31 23:27:00', NULL, '{"coupon": "C27"}', '{"a,b",NULL}'),
	(28, '2020-01-01 00:28:00+00', 8, -28, true, 3.5, 9.333333333333334, 28.28, '33e75ff0-9dd6-01bb-e69f-351039152189', '\x0000001c', '1969-12-29', '12:00:28.000001', '1969-12-31 23:28:00', '', '{"coupon": "C28"}', '{"a,b",NULL}'),
	(29, '2020-01-01 00:29:00+00', 9, -29, false, 3.625, 9.666666666666666, 29.29, '6ea9ab1b-aa0e-fb9e-1909-4440c317e21b', '\x0000001d', '1969-12-30', '12:00:29.000001', '1969-12-31 23:29:00', 'tab	\N é', '{"coupon": "C29"}', '{"a,b",NULL}'),
	(30, '2020-01-01 00:30:00+00', 0, -30, true, 3.75, 10, 30.30, '34173cb3-8f07-f89d-dbeb-c2ac9128303f', '\x0000001e', '1969-12-31', '12:00:30.000001', '1969-12-31 23:30:00', NULL, '{"coupon": "C30"}', '{"a,b",NULL}'),
	(31, '2020-01-01 00:31:00+00', 1, -31, false, 3.875, 10.333333333333334, 31.31, 'c16a5320-fa47-5530-d958-3c34fd356ef5', '\x0000001f', '1970-01-01', '12:00:31.000001', '1969-12-31 23:31:00', '', '{"coupon": "C31"}', '{"a,b",NULL}'),
	(32, '2020-01-01 00:32:00+00', 2, -32, true, 4, 10.666666666666666, 32.32, '6364d3f0-f495-b6ab-9dcf-8d3b5c6e0b01', '\x00000020', '1970-01-02', '12:00:32.000001', '1969-12-31 23:32:00', 'tab	\N é', '{"coupon": "C32"}', '{"a,b",NULL}'),
	(33, '2020-01-01 00:33:00+00', 3, -33, false, 4.125, 11, 33.33, '182be0c5-cdcd-5072-bb18-64cdee4d3d6e', '\x00000021', '1970-01-03', '12:00:33.000001', '1969-12-31 23:33:00', NULL, '{"coupon": "C33"}', '{"a,b",NULL}'),
	(34, '2020-01-01 00:34:00+00', 4, -34, true, 4.25, 11.333333333333334, 34.34, 'e369853d-f766-fa44-e1ed-0ff613f563bd', '\x00000022', '1970-01-04', '12:00:34.000001', '1969-12-31 23:34:00', '', '{"coupon": "C34"}', '{"a,b",NULL}'),
	(35, '2020-01-01 00:35:00+00', 5, -35, false, 4.375, 11.666666666666666, 35.35, '1c383cd3-0b7c-298a-b502-93adfecb7b18', '\x00000023', '1970-01-05', '12:00:35.000001', '1969-12-31 23:35:00', 'tab	\N é', '{"coupon": "C35"}', '{"a,b",NULL}'),
	(36, '2020-01-01 00:36:00+00', 6, -36, true, 4.5, 12, 36.36, '19ca14e7-ea63-28a4-2e0e-b13d585e4c22', '\x00000024', '1970-01-06', '12:00:36.000001', '1969-12-31 23:36:00', NULL, '{"coupon": "C36"}', '{"a,b",NULL}'),
	(37, '2020-01-01 00:37:00+00', 7, -37, false, 4.625, 12.333333333333334, 37.37, 'a5bfc9e0-7964-f8dd-deb9-5fc584cd965d', '\x00000025', '1970-01-07', '12:00:37.000001', '1969-12-31 23:37:00', '', '{"coupon": "C37"}', '{"a,b",NULL}'),
	(38, '2020-01-01 00:38:00+00', 8, -38, true, 4.75, 12.666666666666666, 38.38, 'a5771bce-93e2-00c3-6f7c-d9dfd0e5deaa', '\x00000026', '1970-01-08', '12:00:38.000001', '1969-12-31 23:38:00', 'tab	\N é', '{"coupon": "C38"}', '{"a,b",NULL}'),
	(39, '2020-01-01 00:39:00+00', 9, -39, false, 4.875, 13, 39.39, 'd67d8ab4-f4c1-0bf2-2aa3-53e27879133c', '\x00000027', '1970-01-09', '12:00:39.000001', '1969-12-31 23:39:00', NULL, '{"coupon": "C39"}', '{"a,b",NULL}'),
	(40, '2020-01-01 00:40:00+00', 0, -40, true, 5, 13.333333333333334, 40.40, 'd645920e-395f-edad-7bbb-ed0eca3fe2e0', '\x00000028', '1970-01-10', '12:00:40.000001', '1969-12-31 23:40:00', '', '{"coupon": "C40"}', '{"a,b",NULL}'),
	(41, '2020-01-01 00:41:00+00', 1, -41, false, 5.125, 13.666666666666666, 41.41, '3416a75f-4cea-9109-507c-acd8e2f2aefc', '\x00000029', '1970-01-11', '12:00:41.000001', '1969-12-31 23:41:00', 'tab	\N é', '{"coupon": "C41"}', '{"a,b",NULL}'),
	(42, '2020-01-01 00:42:00+00', 2, -42, true, 5.25, 14, 42.42, 'a1d0c6e8-3f02-7327-d846-1063f4ac58a6', '\x0000002a', '1970-01-12', '12:00:42.000001', '1969-12-31 23:42:00', NULL, '{"coupon": "C42"}', '{"a,b",NULL}'),
	(43, '2020-01-01 00:43:00+00', 3, -43, false, 5.375, 14.333333333333334, 43.43, '17e62166-fc85-86df-a4d1-bc0e1742c08b', '\x0000002b', '1970-01-13', '12:00:43.000001', '1969-12-31 23:43:00', '', '{"coupon": "C43"}', '{"a,b",NULL}'),
	(44, '2020-01-01 00:44:00+00', 4, -44, true, 5.5, 14.666666666666666, 44.44, 'f7177163-c833-dff4-b38f-c8d2872f1ec6', '\x0000002c', '1970-01-14', '12:00:44.000001', '1969-12-31 23:44:00', 'tab	\N é', '{"coupon": "C44"}', '{"a,b",NULL}'),
	(45, '2020-01-01 00:45:00+00', 5, -45, false, 5.625, 15, 45.45, '6c8349cc-7260-ae62-e3b1-396831a8398f', '\x0000002d', '1970-01-15', '12:00:45.000001', '1969-12-31 23:45:00', NULL, '{"coupon": "C45"}', '{"a,b",NULL}'),
	(46, '2020-01-01 00:46:00+00', 6, -46, true, 5.75, 15.333333333333334, 46.46, 'd9d4f495-e875-a2e0-75a1-a4a6e1b9770f', '\x0000002e', '1970-01-16', '12:00:46.000001', '1969-12-31 23:46:00', '', '{"coupon": "C46"}', '{"a,b",NULL}'),
	(47, '2020-01-01 00:47:00+00', 7, -47, false, 5.875, 15.666666666666666, 47.47, '67c6a1e7-ce56-d3d6-fa74-8ab6d9af3fd7', '\x0000002f', '1970-01-17', '12:00:47.000001', '1969-12-31 23:47:00', 'tab	\N é', '{"coupon": "C47"}', '{"a,b",NULL}'),
	(48, '2020-01-01 00:48:00+00', 8, -48, true, 6, 16, 48.48, '642e92ef-b794-2173-4881-b53e1e1b18b6', '\x00000030', '1970-01-18', '12:00:48.000001', '1969-12-31 23:48:00', NULL, '{"coupon": "C48"}', '{"a,b",NULL}'),
	(49, '2020-01-01 00:49:00+00', 9, -49, false, 6.125, 16.333333333333332, 49.49, 'f457c545-a9de-d88f-18ec-ee47145a72c0', '\x00000031', '1970-01-19', '12:00:49.000001', '1969-12-31 23:49:00', '', '{"coupon": "C49"}', '{"a,b",NULL}'),
	(50, '2020-01-01 00:50:00+00', 0, -50, true, 6.25, 16.666666666666668, 50.50, 'c0c7c76d-30bd-3dca-efc9-6f40275bdc0a', '\x00000032', '1970-01-20', '12:00:50.000001', '1969-12-31 23:50:00', 'tab	\N é', '{"coupon": "C50"}', '{"a,b",NULL}'),
	(51, '2020-01-01 00:51:00+00', 1, -51, false, 6.375, 17, 51.51, '2838023a-778d-faec-dc21-2708f721b788', '\x00000033', '1970-01-21', '12:00:51.000001', '1969-12-31 23:51:00', NULL, '{"coupon": "C51"}', '{"a,b",NULL}'),
	(52, '2020-01-01 00:52:00+00', 2, -52, true, 6.5, 17.333333333333332, 52.52, '9a115815-4dfa-42ca-ddbd-0694a4e9bdc8', '\x00000034', '1970-01-22', '12:00:52.000001', '1969-12-31 23:52:00', '', '{"coupon": "C52"}', '{"a,b",NULL}'),
	(53, '2020-01-01 00:53:00+00', 3, -53, false, 6.625, 17.666666666666668, 53.53, 'd82c8d16-19ad-8176-d665-453cfb2e55f0', '\x00000035', '1970-01-23', '12:00:53.000001', '1969-12-31 23:53:00', 'tab	\N é', '{"coupon": "C53"}', '{"a,b",NULL}'),
	(54, '2020-01-01 00:54:00+00', 4, -54, true, 6.75, 18, 54.54, 'a684ecee-e76f-c522-7732-86a895bc8436', '\x00000036', '1970-01-24', '12:00:54.000001', '1969-12-31 23:54:00', NULL, '{"coupon": "C54"}', '{"a,b",NULL}'),
	(55, '2020-01-01 00:55:00+00', 5, -55, false, 6.875, 18.333333333333332, 55.55, 'b53b3a3d-6ab9-0ce0-2682-29151c9bde11', '\x00000037', '1970-01-25', '12:00:55.000001', '1969-12-31 23:55:00', '', '{"coupon": "C55"}', '{"a,b",NULL}'),
	(56, '2020-01-01 00:56:00+00', 6, -56, true, 7, 18.666666666666668, 56.56, '9f61408e-3afb-633e-50cd-f1b20de6f466', '\x00000038', '1970-01-26', '12:00:56.000001', '1969-12-31 23:56:00', 'tab	\N é', '{"coupon": "C56"}', '{"a,b",NULL}'),
	(57, '2020-01-01 00:57:00+00', 7, -57, false, 7.125, 19, 57.57, '72b32a1f-754b-a1c0-9b36-95e0cb6cde7f', '\x00000039', '1970-01-27', '12:00:57.000001', '1969-12-31 23:57:00', NULL, '{"coupon": "C57"}', '{"a,b",NULL}'),
	(58, '2020-01-01 00:58:00+00', 8, -58, true, 7.25, 19.333333333333332, 58.58, '66f041e1-6a60-928b-05a7-e228a89c3799', '\x0000003a', '1970-01-28', '12:00:58.000001', '1969-12-31 23:58:00', '', '{"coupon": "C58"}', '{"a,b",NULL}'),
	(59, '2020-01-01 00:59:00+00', 9, -59, false, 7.375, 19.666666666666668, 59.59, '093f65e0-80a2-95f8-076b-1c5722a46aa2', '\x0000003b', '1970-01-29', '12:00:59.000001', '1969-12-31 23:59:00', 'tab	\N é', '{"coupon": "C59"}', '{"a,b",NULL}'),
	(60, '2020-01-01 01:00:00+00', 0, -60, true, 7.5, 20, 60.60, '072b030b-a126-b2f4-b237-4f342be9ed44', '\x0000003c', '1970-01-30', '12:01:00.000001', '1970-01-01 00:00:00', NULL, '{"coupon": "C60"}', '{"a,b",NULL}'),
	(61, '2020-01-01 01:01:00+00', 1, -61, false, 7.625, 20.333333333333332, 61.61, '7f39f831-7fbd-b198-8ef4-c628eba02591', '\x0000003d', '1970-01-31', '12:01:01.000001', '1970-01-01 00:01:00', '', '{"coupon": "C61"}', '{"a,b",NULL}'),
	(62, '2020-01-01 01:02:00+00', 2, -62, true, 7.75, 20.666666666666668, 62.62, '44f683a8-4163-b352-3afe-57c2e008bc8c', '\x0000003e', '1970-02-01', '12:01:02.000001', '1970-01-01 00:02:00', 'tab	\N é', '{"coupon": "C62"}', '{"a,b",NULL}'),
	(63, '2020-01-01 01:03:00+00', 3, -63, false, 7.875, 21, 63.63, '03afdbd6-6e79-29b1-25f8-597834fa83a4', '\x0000003f', '1970-02-02', '12:01:03.000001', '1970-01-01 00:03:00', NULL, '{"coupon": "C63"}', '{"a,b",NULL}'),
	(64, '2020-01-01 01:04:00+00', 4, -64, true, 8, 21.333333333333332, 64.64, 'ea5d2f1c-4608-232e-07d3-aa3d998e5135', '\x00000040', '1970-02-03', '12:01:04.000001', '1970-01-01 00:04:00', '', '{"coupon": "C64"}', '{"a,b",NULL}'),
	(65, '2020-01-01 01:05:00+00', 5, -65, false, 8.125, 21.666666666666668, 65.65, 'fc490ca4-5c00-b124-9bbe-3554a4fdf6fb', '\x00000041', '1970-02-04', '12:01:05.000001', '1970-01-01 00:05:00', 'tab	\N é', '{"coupon": "C65"}', '{"a,b",NULL}'),
	(66, '2020-01-01 01:06:00+00', 6, -66, true, 8.25, 22, 66.66, '3295c76a-cbf4-caae-d33c-36b1b5fc2cb1', '\x00000042', '1970-02-05', '12:01:06.000001', '1970-01-01 00:06:00', NULL, '{"coupon": "C66"}', '{"a,b",NULL}'),
	(67, '2020-01-01 01:07:00+00', 7, -67, false, 8.375, 22.333333333333332, 67.67, '735b90b4-5681-25ed-6c3f-678819b6e058', '\x00000043', '1970-02-06', '12:01:07.000001', '1970-01-01 00:07:00', '', '{"coupon": "C67"}', '{"a,b",NULL}'),
	(68, '2020-01-01 01:08:00+00', 8, -68, true, 8.5, 22.666666666666668, 68.68, 'a3f390d8-8e4c-41f2-747b-fa2f1b5f87db', '\x00000044', '1970-02-07', '12:01:08.000001', '1970-01-01 00:08:00', 'tab	\N é', '{"coupon": "C68"}', '{"a,b",NULL}'),
	(69, '2020-01-01 01:09:00+00', 9, -69, false, 8.625, 23, 69.69, '14bfa6bb-1487-5e45-bba0-28a21ed38046', '\x00000045', '1970-02-08', '12:01:09.000001', '1970-01-01 00:09:00', NULL, '{"coupon": "C69"}', '{"a,b",NULL}'),
	(70, '2020-01-01 01:10:00+00', 0, -70, true, 8.75, 23.333333333333332, 70.70, '7cbbc409-ec99-0f19-c78c-75bd1e06f215', '\x00000046', '1970-02-09', '12:01:10.000001', '1970-01-01 00:10:00', '', '{"coupon": "C70"}', '{"a,b",NULL}'),
	(71, '2020-01-01 01:11:00+00', 1, -71, false, 8.875, 23.666666666666668, 71.71, 'e2c420d9-28d4-bf8c-e0ff-2ec19b371514', '\x00000047', '1970-02-10', '12:01:11.000001', '1970-01-01 00:11:00', 'tab	\N é', '{"coupon": "C71"}', '{"a,b",NULL}'),
	(72, '2020-01-01 01:12:00+00', 2, -72, true, 9, 24, 72.72, '32bb90e8-976a-ab52-98d5-da10fe66f21d', '\x00000048', '1970-02-11', '12:01:12.000001', '1970-01-01 00:12:00', NULL, '{"coupon": "C72"}', '{"a,b",NULL}'),
	(73, '2020-01-01 01:13:00+00', 3, -73, false, 9.125, 24.333333333333332, 73.73, 'd2ddea18-f006-65ce-8623-e36bd4e3c7c5', '\x00000049', '1970-02-12', '12:01:13.000001', '1970-01-01 00:13:00', '', '{"coupon": "C73"}', '{"a,b",NULL}'),
	(74, '2020-01-01 01:14:00+00', 4, -74, true, 9.25, 24.666666666666668, 74.74, 'ad61ab14-3223-efbc-24c7-d2583be69251', '\x0000004a', '1970-02-13', '12:01:14.000001', '1970-01-01 00:14:00', 'tab	\N é', '{"coupon": "C74"}', '{"a,b",NULL}'),
	(75, '2020-01-01 01:15:00+00', 5, -75, false, 9.375, 25, 75.75, 'd09bf415-44a3-365a-46c9-077ebb5e35c3', '\x0000004b', '1970-02-14', '12:01:15.000001', '1970-01-01 00:15:00', NULL, '{"coupon": "C75"}', '{"a,b",NULL}'),
	(76, '2020-01-01 01:16:00+00', 6, -76, true, 9.5, 25.333333333333332, 76.76, 'fbd7939d-6749-97cd-b469-2d34de8633c4', '\x0000004c', '1970-02-15', '12:01:16.000001', '1970-01-01 00:16:00', '', '{"coupon": "C76"}', '{"a,b",NULL}'),
	(77, '2020-01-01 01:17:00+00', 7, -77, false, 9.625, 25.666666666666668, 77.77, '28dd2c79-55ce-9264-5624-0b2ff0100bde', '\x0000004d', '1970-02-16', '12:01:17.000001', '1970-01-01 00:17:00', 'tab	\N é', '{"coupon": "C77"}', '{"a,b",NULL}'),
	(78, '2020-01-01 01:18:00+00', 8, -78, true, 9.75, 26, 78.78, '35f4a8d4-65e6-e1ed-c05f-3d8ab658c551', '\x0000004e', '1970-02-17', '12:01:18.000001', '1970-01-01 00:18:00', NULL, '{"coupon": "C78"}', '{"a,b",NULL}'),
	(79, '2020-01-01 01:19:00+00', 9, -79, false, 9.875, 26.333333333333332, 79.79, 'd1fe173d-08e9-5939-7adf-34b1d77e88d7', '\x0000004f', '1970-02-18', '12:01:19.000001', '1970-01-01 00:19:00', '', '{"coupon": "C79"}', '{"a,b",NULL}'),
	(80, '2020-01-01 01:20:00+00', 0, -80, true, 10, 26.666666666666668, 80.80, 'f033ab37-c302-01f7-3f14-2449d037028d', '\x00000050', '1970-02-19', '12:01:20.000001', '1970-01-01 00:20:00', 'tab	\N é', '{"coupon": "C80"}', '{"a,b",NULL}'),
	(81, '2020-01-01 01:21:00+00', 1, -81, false, 10.125, 27, 81.81, '43ec517d-68b6-edd3-015b-3edc9a11367b', '\x00000051', '1970-02-20', '12:01:21.000001', '1970-01-01 00:21:00', NULL, '{"coupon": "C81"}', '{"a,b",NULL}'),
	(82, '2020-01-01 01:22:00+00', 2, -82, true, 10.25, 27.333333333333332, 82.82, '9778d5d2-19c5-080b-9a6a-17bef029331c', '\x00000052', '1970-02-21', '12:01:22.000001', '1970-01-01 00:22:00', '', '{"coupon": "C82"}', '{"a,b",NULL}'),
	(83, '2020-01-01 01:23:00+00', 3, -83, false, 10.375, 27.666666666666668, 83.83, 'fe9fc289-c3ff-0af1-42b6-d3bead98a923', '\x00000053', '1970-02-22', '12:01:23.000001', '1970-01-01 00:23:00', 'tab	\N é', '{"coupon": "C83"}', '{"a,b",NULL}'),
	(84, '2020-01-01 01:24:00+00', 4, -84, true, 10.5, 28, 84.84, '68d30a95-9472-8bc3-9aa2-4be94b319d21', '\x00000054', '1970-02-23', '12:01:24.000001', '1970-01-01 00:24:00', NULL, '{"coupon": "C84"}', '{"a,b",NULL}'),
	(85, '2020-01-01 01:25:00+00', 5, -85, false, 10.625, 28.333333333333332, 85.85, '3ef81541-6f77-5098-fe97-7004015c6193', '\x00000055', '1970-02-24', '12:01:25.000001', '1970-01-01 00:25:00', '', '{"coupon": "C85"}', '{"a,b",NULL}'),
	(86, '2020-01-01 01:26:00+00', 6, -86, true, 10.75, 28.666666666666668, 86.86, '93db85ed-909c-1383-8ff9-5ccfa94cebd9', '\x00000056', '1970-02-25', '12:01:26.000001', '1970-01-01 00:26:00', 'tab	\N é', '{"coupon": "C86"}', '{"a,b",NULL}'),
	(87, '2020-01-01 01:27:00+00', 7, -87, false, 10.875, 29, 87.87, 'c7e1249f-fc03-eb9d-ed90-8c236bd1996d', '\x00000057', '1970-02-26', '12:01:27.000001', '1970-01-01 00:27:00', NULL, '{"coupon": "C87"}', '{"a,b",NULL}'),
	(88, '2020-01-01 01:28:00+00', 8, -88, true, 11, 29.333333333333332, 88.88, '2a38a4a9-316c-49e5-a833-517c45d31070', '\x00000058', '1970-02-27', '12:01:28.000001', '1970-01-01 00:28:00', '', '{"coupon": "C88"}', '{"a,b",NULL}'),
	(89, '2020-01-01 01:29:00+00', 9, -89, false, 11.125, 29.666666666666668, 89.89, '7647966b-7343-c290-4867-3252e490f736', '\x00000059', '1970-02-28', '12:01:29.000001', '1970-01-01 00:29:00', 'tab	\N é', '{"coupon": "C89"}', '{"a,b",NULL}'),
	(90, '2020-01-01 01:30:00+00', 0, -90, true, 11.25, 30, 90.90, '8613985e-c49e-b8f7-57ae-6439e879bb2a', '\x0000005a', '1970-03-01', '12:01:30.000001', '1970-01-01 00:30:00', NULL, '{"coupon": "C90"}', '{"a,b",NULL}'),
	(91, '2020-01-01 01:31:00+00', 1, -91, false, 11.375, 30.333333333333332, 91.91, '54229abf-cfa5-649e-7003-b83dd4755294', '\x0000005b', '1970-03-02', '12:01:31.000001', '1970-01-01 00:31:00', '', '{"coupon": "C91"}', '{"a,b",NULL}'),
	(92, '2020-01-01 01:32:00+00', 2, -92, true, 11.5, 30.666666666666668, 92.92, '92cc2275-32d1-7e56-e079-02b254dfad10', '\x0000005c', '1970-03-03', '12:01:32.000001', '1970-01-01 00:32:00', 'tab	\N é', '{"coupon": "C92"}', '{"a,b",NULL}'),
	(93, '2020-01-01 01:33:00+00', 3, -93, false, 11.625, 31, 93.93, '98dce83d-a57b-0395-e163-467c9dae521b', '\x0000005d', '1970-03-04', '12:01:33.000001', '1970-01-01 00:33:00', NULL, '{"coupon": "C93"}', '{"a,b",NULL}'),
	(94, '2020-01-01 01:34:00+00', 4, -94, true, 11.75, 31.333333333333332, 94.94, 'f4b9ec30-ad9f-68f8-9b29-639786cb62ef', '\x0000005e', '1970-03-05', '12:01:34.000001', '1970-01-01 00:34:00', '', '{"coupon": "C94"}', '{"a,b",NULL}'),
	(95, '2020-01-01 01:35:00+00', 5, -95, false, 11.875, 31.666666666666668, 95.95, '812b4ba2-87f5-ee0b-c9d4-3bbf5bbe87fb', '\x0000005f', '1970-03-06', '12:01:35.000001', '1970-01-01 00:35:00', 'tab	\N é', '{"coupon": "C95"}', '{"a,b",NULL}'),
	(96, '2020-01-01 01:36:00+00', 6, -96, true, 12, 32, 96.96, '26657d5f-f902-0d2a-befe-558796b99584', '\x00000060', '1970-03-07', '12:01:36.000001', '1970-01-01 00:36:00', NULL, '{"coupon": "C96"}', '{"a,b",NULL}'),
	(97, '2020-01-01 01:37:00+00', 7, -97, false, 12.125, 32.333333333333336, 97.97, 'e2ef524f-bf3d-9fe6-11d5-a8e90fefdc9c', '\x00000061', '1970-03-08', '12:01:37.000001', '1970-01-01 00:37:00', '', '{"coupon": "C97"}', '{"a,b",NULL}'),
	(98, '2020-01-01 01:38:00+00', 8, -98, true, 12.25, 32.666666666666664, 98.98, 'ed3d2c21-991e-3bef-5e06-9713af9fa6ca', '\x00000062', '1970-03-09', '12:01:38.000001', '1970-01-01 00:38:00', 'tab	\N é', '{"coupon": "C98"}', '{"a,b",NULL}'),
	(99, '2020-01-01 01:39:00+00', 9, -99, false, 12.375, 33, 99.99, 'ac627ab1-ccbd-b62e-c96e-702f07f6425b', '\x00000063', '1970-03-10', '12:01:39.000001', '1970-01-01 00:39:00', NULL, '{"coupon": "C99"}', '{"a,b",NULL}'),
	(100, '2020-01-01 01:40:00+00', 0, -100, true, 12.5, 33.333333333333336, 101.00, 'f899139d-f5e1-0593-9643-1415e770c6dd', '\x00000064', '1970-03-11', '12:01:40.000001', '1970-01-01 00:40:00', '', '{"coupon": "C100"}', '{"a,b",NULL}'),
	(101, '2020-01-01 01:41:00+00', 1, -101, false, 12.625, 33.666666666666664, 102.01, '38b3eff8-baf5-6627-478e-c76a704e9b52', '\x00000065', '1970-03-12', '12:01:41.000001', '1970-01-01 00:41:00', 'tab	\N é', '{"coupon": "C101"}', '{"a,b",NULL}'),
	(102, '2020-01-01 01:42:00+00', 2, -102, true, 12.75, 34, 103.02, 'ec895663-7a99-787b-d197-eacd77acce5e', '\x00000066', '1970-03-13', '12:01:42.000001', '1970-01-01 00:42:00', NULL, '{"coupon": "C102"}', '{"a,b",NULL}'),
	(103, '2020-01-01 01:43:00+00', 3, -103, false, 12.875, 34.333333333333336, 104.03, '6974ce5a-c660-610b-44d9-b9fed0ff9548', '\x00000067', '1970-03-14', '12:01:43.000001', '1970-01-01 00:43:00', '', '{"coupon": "C103"}', '{"a,b",NULL}'),
	(104, '2020-01-01 01:44:00+00', 4, -104, true, 13, 34.666666666666664, 105.04, 'c9e1074f-5b3f-9fc8-ea15-d152add07294', '\x00000068', '1970-03-15', '12:01:44.000001', '1970-01-01 00:44:00', 'tab	\N é', '{"coupon": "C104"}', '{"a,b",NULL}'),
	(105, '2020-01-01 01:45:00+00', 5, -105, false, 13.125, 35, 106.05, '65b9eea6-e1cc-6bb9-f0cd-2a47751a186f', '\x00000069', '1970-03-16', '12:01:45.000001', '1970-01-01 00:45:00', NULL, '{"coupon": "C105"}', '{"a,b",NULL}'),
	(106, '2020-01-01 01:46:00+00', 6, -106, true, 13.25, 35.333333333333336, 107.06, 'f0935e4c-d592-0aa6-c7c9-96a5ee53a70f', '\x0000006a', '1970-03-17', '12:01:46.000001', '1970-01-01 00:46:00', '', '{"coupon": "C106"}', '{"a,b",NULL}'),
	(107, '2020-01-01 01:47:00+00', 7, -107, false, 13.375, 35.666666666666664, 108.07, 'a97da629-b098-b75c-294d-ffdc3e463904', '\x0000006b', '1970-03-18', '12:01:47.000001', '1970-01-01 00:47:00', 'tab	\N é', '{"coupon": "C107"}', '{"a,b",NULL}'),
	(108, '2020-01-01 01:48:00+00', 8, -108, true, 13.5, 36, 109.08, 'a3c65c29-7427-0fd0-93ee-8a9bf8ae7d0b', '\x0000006c', '1970-03-19', '12:01:48.000001', '1970-01-01 00:48:00', NULL, '{"coupon": "C108"}', '{"a,b",NULL}'),
	(109, '2020-01-01 01:49:00+00', 9, -109, false, 13.625, 36.333333333333336, 110.09, '2723d092-b638-85e0-d7c2-60cc007e8b9d', '\x0000006d', '1970-03-20', '12:01:49.000001', '1970-01-01 00:49:00', '', '{"coupon": "C109"}', '{"a,b",NULL}'),
	(110, '2020-01-01 01:50:00+00', 0, -110, true, 13.75, 36.666666666666664, 111.10, '5f93f983-524d-ef3d-ca46-4469d2cf9f3e', '\x0000006e', '1970-03-21', '12:01:50.000001', '1970-01-01 00:50:00', 'tab	\N é', '{"coupon": "C110"}', '{"a,b",NULL}'),
	(111, '2020-01-01 01:51:00+00', 1, -111, false, 13.875, 37, 112.11, '698d51a1-9d8a-121c-e581-499d7b701668', '\x0000006f', '1970-03-22', '12:01:51.000001', '1970-01-01 00:51:00', NULL, '{"coupon": "C111"}', '{"a,b",NULL}'),
	(112, '2020-01-01 01:52:00+00', 2, -112, true, 14, 37.333333333333336, 113.12, '7f6ffaa6-bb0b-4080-17b6-2254211691b5', '\x00000070', '1970-03-23', '12:01:52.000001', '1970-01-01 00:52:00', '', '{"coupon": "C112"}', '{"a,b",NULL}'),
	(113, '2020-01-01 01:53:00+00', 3, -113, false, 14.125, 37.666666666666664, 114.13, '73278a4a-8696-0eeb-576a-8fd4c9ec6997', '\x00000071', '1970-03-24', '12:01:53.000001', '1970-01-01 00:53:00', 'tab	\N é', '{"coupon": "C113"}', '{"a,b",NULL}'),
	(114, '2020-01-01 01:54:00+00', 4, -114, true, 14.25, 38, 115.14, '5fd0b37c-d7db-bb00-f97b-a6ce92bf5add', '\x00000072', '1970-03-25', '12:01:54.000001', '1970-01-01 00:54:00', NULL, '{"coupon": "C114"}', '{"a,b",NULL}'),
	(115, '2020-01-01 01:55:00+00', 5, -115, false, 14.375, 38.333333333333336, 116.15, '2b44928a-e11f-b938-4c4c-f38708677c48', '\x00000073', '1970-03-26', '12:01:55.000001', '1970-01-01 00:55:00', '', '{"coupon": "C115"}', '{"a,b",NULL}'),
	(116, '2020-01-01 01:56:00+00', 6, -116, true, 14.5, 38.666666666666664, 117.16, 'c45147de-e729-311e-f5b5-c3003946c48f', '\x00000074', '1970-03-27', '12:01:56.000001', '1970-01-01 00:56:00', 'tab	\N é', '{"coupon": "C116"}', '{"a,b",NULL}'),
	(117, '2020-01-01 01:57:00+00', 7, -117, false, 14.625, 39, 118.17, 'eb160de1-de89-d905-8fcb-0b968dbbbd68', '\x00000075', '1970-03-28', '12:01:57.000001', '1970-01-01 00:57:00', NULL, '{"coupon": "C117"}', '{"a,b",NULL}'),
	(118, '2020-01-01 01:58:00+00', 8, -118, true, 14.75, 39.333333333333336, 119.18, '5ef05993-8ba7-99aa-a845-e1c2e8a762bd', '\x00000076', '1970-03-29', '12:01:58.000001', '1970-01-01 00:58:00', '', '{"coupon": "C118"}', '{"a,b",NULL}'),
	(119, '2020-01-01 01:59:00+00', 9, -119, false, 14.875, 39.666666666666664, 120.19, '07e1cd7d-ca89-a167-8042-477183b7ac3f', '\x00000077', '1970-03-30', '12:01:59.000001', '1970-01-01 00:59:00', 'tab	\N é', '{"coupon": "C119"}', '{"a,b",NULL}'),
	(120, '2020-01-01 02:00:00+00', 0, -120, true, 15, 40, 121.20, 'da4fb5c6-e93e-74d3-df85-27599fa62642', '\x00000078', '1970-03-31', '12:02:00.000001', '1970-01-01 01:00:00', NULL, '{"coupon": "C120"}', '{"a,b",NULL}'),
	(121, '2020-01-01 02:01:00+00', 1, -121, false, 15.125, 40.333333333333336, 122.21, '4c56ff4c-e4aa-f957-3aa5-dff913df997a', '\x00000079', '1970-04-01', '12:02:01.000001', '1970-01-01 01:01:00', '', '{"coupon": "C121"}', '{"a,b",NULL}'),
	(122, '2020-01-01 02:02:00+00', 2, -122, true, 15.25, 40.666666666666664, 123.22, 'a0a080f4-2e6f-13b3-a2df-133f073095dd', '\x0000007a', '1970-04-02', '12:02:02.000001', '1970-01-01 01:02:00', 'tab	\N é', '{"coupon": "C122"}', '{"a,b",NULL}'),
	(123, '2020-01-01 02:03:00+00', 3, -123, false, 15.375, 41, 124.23, '202cb962-ac59-075b-964b-07152d234b70', '\x0000007b', '1970-04-03', '12:02:03.000001', '1970-01-01 01:03:00', NULL, '{"coupon": "C123"}', '{"a,b",NULL}'),
	(124, '2020-01-01 02:04:00+00', 4, -124, true, 15.5, 41.333333333333336, 125.24, 'c8ffe9a5-87b1-26f1-52ed-3d89a146b445', '\x0000007c', '1970-04-04', '12:02:04.000001', '1970-01-01 01:04:00', '', '{"coupon": "C124"}', '{"a,b",NULL}'),
	(125, '2020-01-01 02:05:00+00', 5, -125, false, 15.625, 41.666666666666664, 126.25, '3def184a-d8f4-755f-f269-862ea77393dd', '\x0000007d', '1970-04-05', '12:02:05.000001', '1970-01-01 01:05:00', 'tab	\N é', '{"coupon": "C125"}', '{"a,b",NULL}'),
	(126, '2020-01-01 02:06:00+00', 6, -126, true, 15.75, 42, 127.26, '069059b7-ef84-0f0c-74a8-14ec9237b6ec', '\x0000007e', '1970-04-06', '12:02:06.000001', '1970-01-01 01:06:00', NULL, '{"coupon": "C126"}', '{"a,b",NULL}'),
	(127, '2020-01-01 02:07:00+00', 7, -127, false, 15.875, 42.333333333333336, 128.27, 'ec5decca-5ed3-d6b8-079e-2e7e7bacc9f2', '\x0000007f', '1970-04-07', '12:02:07.000001', '1970-01-01 01:07:00', '', '{"coupon": "C127"}', '{"a,b",NULL}'),
	(128, '2020-01-01 02:08:00+00', 8, -128, true, 16, 42.666666666666664, 129.28, '76dc611d-6eba-afc6-6cc0-879c71b5db5c', '\x00000080', '1970-04-08', '12:02:08.000001', '1970-01-01 01:08:00', 'tab	\N é', '{"coupon": "C128"}', '{"a,b",NULL}'),
	(129, '2020-01-01 02:09:00+00', 9, -129, false, 16.125, 43, 130.29, 'd1f491a4-04d6-8548-8094-3e5c3cd9ca25', '\x00000081', '1970-04-09', '12:02:09.000001', '1970-01-01 01:09:00', NULL, '{"coupon": "C129"}', '{"a,b",NULL}'),
	(130, '2020-01-01 02:10:00+00', 0, -130, true, 16.25, 43.333333333333336, 131.30, '9b861925-1a19-057c-ff70-779273e95aa6', '\x00000082', '1970-04-10', '12:02:10.000001', '1970-01-01 01:10:00', '', '{"coupon": "C130"}', '{"a,b",NULL}'),
	(131, '2020-01-01 02:11:00+00', 1, -131, false, 16.375, 43.666666666666664, 132.31, '1afa34a7-f984-eeab-dbb0-a7d494132ee5', '\x00000083', '1970-04-11', '12:02:11.000001', '1970-01-01 01:11:00', 'tab	\N é', '{"coupon": "C131"}', '{"a,b",NULL}'),
	(132, '2020-01-01 02:12:00+00', 2, -132, true, 16.5, 44, 133.32, '65ded535-3c5e-e48d-0b7d-48c591b8f430', '\x00000084', '1970-04-12', '12:02:12.000001', '1970-01-01 01:12:00', NULL, '{"coupon": "C132"}', '{"a,b",NULL}'),
	(133, '2020-01-01 02:13:00+00', 3, -133, false, 16.625, 44.333333333333336, 134.33, '9fc3d715-2ba9-336a-670e-36d0ed79bc43', '\x00000085', '1970-04-13', '12:02:13.000001', '1970-01-01 01:13:00', '', '{"coupon": "C133"}', '{"a,b",NULL}'),
	(134, '2020-01-01 02:14:00+00', 4, -134, true, 16.75, 44.666666666666664, 135.34, '02522a2b-2726-fb0a-03bb-19f2d8d9524d', '\x00000086', '1970-04-14', '12:02:14.000001', '1970-01-01 01:14:00', 'tab	\N é', '{"coupon": "C134"}', '{"a,b",NULL}'),
	(135, '2020-01-01 02:15:00+00', 5, -135, false, 16.875, 45, 136.35, '7f1de29e-6da1-9d22-b51c-68001e7e0e54', '\x00000087', '1970-04-15', '12:02:15.000001', '1970-01-01 01:15:00', NULL, '{"coupon": "C135"}', '{"a,b",NULL}'),
	(136, '2020-01-01 02:16:00+00', 6, -136, true, 17, 45.333333333333336, 137.36, '42a0e188-f503-3bc6-5bf8-d78622277c4e', '\x00000088', '1970-04-16', '12:02:16.000001', '1970-01-01 01:16:00', '', '{"coupon": "C136"}', '{"a,b",NULL}'),
	(137, '2020-01-01 02:17:00+00', 7, -137, false, 17.125, 45.666666666666664, 138.37, '3988c7f8-8ebc-b58c-6ce9-32b957b6f332', '\x00000089', '1970-04-17', '12:02:17.000001', '1970-01-01 01:17:00', 'tab	\N é', '{"coupon": "C137"}', '{"a,b",NULL}'),
	(138, '2020-01-01 02:18:00+00', 8, -138, true, 17.25, 46, 139.38, '013d4071-66ec-4fa5-6eb1-e1f8cbe183b9', '\x0000008a', '1970-04-18', '12:02:18.000001', '1970-01-01 01:18:00', NULL, '{"coupon": "C138"}', '{"a,b",NULL}'),
	(139, '2020-01-01 02:19:00+00', 9, -139, false, 17.375, 46.333333333333336, 140.39, 'e00da03b-685a-0dd1-8fb6-a08af0923de0', '\x0000008b', '1970-04-19', '12:02:19.000001', '1970-01-01 01:19:00', '', '{"coupon": "C139"}', '{"a,b",NULL}'),
	(140, '2020-01-01 02:20:00+00', 0, -140, true, 17.5, 46.666666666666664, 141.40, '1385974e-d590-4a43-8616-ff7bdb3f7439', '\x0000008c', '1970-04-20', '12:02:20.000001', '1970-01-01 01:20:00', 'tab	\N é', '{"coupon": "C140"}', '{"a,b",NULL}'),
	(141, '2020-01-01 02:21:00+00', 1, -141, false, 17.625, 47, 142.41, '0f28b5d4-9b30-20af-eecd-95b4009adf4c', '\x0000008d', '1970-04-21', '12:02:21.000001', '1970-01-01 01:21:00', NULL, '{"coupon": "C141"}', '{"a,b",NULL}'),
	(142, '2020-01-01 02:22:00+00', 2, -142, true, 17.75, 47.333333333333336, 143.42, 'a8baa565-54f9-6369-ab93-e4f3bb068c22', '\x0000008e', '1970-04-22', '12:02:22.000001', '1970-01-01 01:22:00', '', '{"coupon": "C142"}', '{"a,b",NULL}'),
	(143, '2020-01-01 02:23:00+00', 3, -143, false, 17.875, 47.666666666666664, 144.43, '903ce922-5fca-3e98-8c2a-f215d4e544d3', '\x0000008f', '1970-04-23', '12:02:23.000001', '1970-01-01 01:23:00', 'tab	\N é', '{"coupon": "C143"}', '{"a,b",NULL}'),
	(144, '2020-01-01 02:24:00+00', 4, -144, true, 18, 48, 145.44, '0a09c884-4ba8-f093-6c20-bd791130d6b6', '\x00000090', '1970-04-24', '12:02:24.000001', '1970-01-01 01:24:00', NULL, '{"coupon": "C144"}', '{"a,b",NULL}'),
	(145, '2020-01-01 02:25:00+00', 5, -145, false, 18.125, 48.333333333333336, 146.45, '2b24d495-052a-8ce6-6358-eb576b8912c8', '\x00000091', '1970-04-25', '12:02:25.000001', '1970-01-01 01:25:00', '', '{"coupon": "C145"}', '{"a,b",NULL}'),
	(146, '2020-01-01 02:26:00+00', 6, -146, true, 18.25, 48.666666666666664, 147.46, 'a5e00132-373a-7031-000f-d987a3c9f87b', '\x00000092', '1970-04-26', '12:02:26.000001', '1970-01-01 01:26:00', 'tab	\N é', '{"coupon": "C146"}', '{"a,b",NULL}'),
	(147, '2020-01-01 02:27:00+00', 7, -147, false, 18.375, 49, 148.47, '8d5e957f-2978-9348-7bd9-8fa830fa6413', '\x00000093', '1970-04-27', '12:02:27.000001', '1970-01-01 01:27:00', NULL, '{"coupon": "C147"}', '{"a,b",NULL}'),
	(148, '2020-01-01 02:28:00+00', 8, -148, true, 18.5, 49.333333333333336, 149.48, '47d1e990-583c-9c67-424d-369f3414728e', '\x00000094', '1970-04-28', '12:02:28.000001', '1970-01-01 01:28:00', '', '{"coupon": "C148"}', '{"a,b",NULL}'),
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
	(2, '2020-01-01 00:02:00+00', 2, -2, true, 0.25, 'NaN', 2.02, 'c81e728d-9d4c-2f63-6f06-7f89cc14862c', '\x00000002', 'infinity', '12:00:02.000001', '-infinity', 'tab	\N é', '{"coupon": "C2"}', '{"a,b",NULL}');
INSERT INTO ebb.brake VALUES
	('public.orders', 'orders', 'public.orders', 1, '2027-01-02 07:20:59.119425+00', '{"due": 200, "held": 0, "rows": 300, "as_of": "2027-01-02T07:20:59.037476Z", "first": true, "holds": [], "cutoff": "2026-10-04T07:20:59.037476Z", "margin": 30, "redacts": false, "founders": {"orders": {"age": "d56d8f4a9584", "set": "74234e98afe7", "done": "74234e98afe7", "keep": "90d", "where": "74234e98afe7", "unless": "74234e98afe7", "unlink": "74234e98afe7", "cascade": "fcbcf165908d", "children": "f8239ca1095c", "keep_last": "74234e98afe7"}}, "surprises": null, "definition": {"age": "d56d8f4a9584", "set": "74234e98afe7", "done": "74234e98afe7", "keep": "90d", "where": "74234e98afe7", "unless": "74234e98afe7", "unlink": "74234e98afe7", "cascade": "fcbcf165908d", "children": "f8239ca1095c", "keep_last": "74234e98afe7", "place among the table''s rules": "74234e98afe7"}, "ages_confirmed": false}', NULL),
	('public.events', 'events', 'public.events', 1, '2027-01-02 07:20:59.19012+00', '{"due": 200, "held": 0, "rows": 300, "as_of": "2027-01-02T07:20:59.037476Z", "first": true, "holds": [], "cutoff": "2026-10-04T07:20:59.037476Z", "margin": 30, "redacts": false, "founders": {"events": {"age": "d56d8f4a9584", "set": "74234e98afe7", "done": "74234e98afe7", "keep": "90d", "where": "74234e98afe7", "unless": "74234e98afe7", "unlink": "74234e98afe7", "cascade": "fcbcf165908d", "children": "74234e98afe7", "keep_last": "74234e98afe7"}}, "surprises": null, "definition": {"age": "d56d8f4a9584", "set": "74234e98afe7", "done": "74234e98afe7", "keep": "90d", "where": "74234e98afe7", "unless": "74234e98afe7", "unlink": "74234e98afe7", "cascade": "fcbcf165908d", "children": "74234e98afe7", "keep_last": "74234e98afe7", "place among the table''s rules": "74234e98afe7"}, "ages_confirmed": false}', NULL);
INSERT INTO ebb.chain VALUES
	('/srv/shop/archive', 1, 'ace37dabb39df7a9a9f4dfaf017a60c5c1d59598c3c8e0912ca527c61f2b23c0', true, '\x7b22736861323536223a202266663630313764366634396561326361326363636337313763653332336639353262643862383665653264616235386132333738316363623066613362376562222c20227369676e6174757265223a20226338316463613666326136303436643032333435613266663738653263653135663562383532613139303962343331393132386165353362326434363038386135316233356635303162373961343661356266393266326634666363623634663033323265623232373033343335376137313430353430383965326438363065222c0a2020227075626c69635f6b6579223a202237633732616465363736633331643365366432346265336135376663303538333236623863346536363837623332626435366639663363346465356535383565222c0a2020226e6577657374223a20312c0a2020226e65776573745f736861323536223a202261636533376461626233396466376139613966346466616630313761363063356331643539353938633363386530393132636135323763363166326232336330220a7d0a', NULL, NULL);
INSERT INTO ebb.copied VALUES
	(18071, 17812, '"public"."orders"', 17839, '"cold"."orders"'),
	(18071, 17820, '"public"."items"', 17846, '"cold"."items"');
INSERT INTO ebb.ledger VALUES
	(true, '44fad384-2acc-45bc-b79d-6aee5df5eecc', 4, '{"5df12ea9a1d42453": {"table events": "public.events"}, "86a1f739f809055c": {"table orders": "public.orders"}, "cda7b43c4b0a8104": {"table items": "public.items"}}', '{"test_6vlimwc225kc": {"in_use": ["92fc82208a568a88"], "search_path": null}}', '7726106960284612305/17591', '{}', '{}', '{}', '{"server": "1798874456.794225", "history": "18071/00000001", "database": "7726106960284612305/17591"}');
INSERT INTO ebb.move VALUES
	('public', 'items', 'cold', 'public.items', 'cold.items'),
	('public', 'orders', 'cold', 'public.orders', 'cold.orders');
INSERT INTO ebb.moved VALUES
	(1, 'orders', 1024, 0, 'public.orders', 'cold.orders', '{"name": "orders", "keyed": true, "marked": ["id"], "schema": "public", "columns": ["id", "at", "customer", "small", "paid", "weight", "score", "total", "token", "scan", "day", "hour", "local", "note", "details", "tags"], "target_schema": "cold"}', '{8241016843530791457,1538929846123078716,-3736074418393871996,-6840167676625905632,-2304800904684452378,3235912294493345299,8690844651189096793,5352847443391025663,5069990028407788545,-499205283262798367,-1885903457616851455,-9063451794924507756,-2269137866587573345,5080890334160242640,2683619793386460853,-2703324372093537024,2885622445919495286,-5425279310456749955,-6836156643718790990,7049292680984415808,9148867385744261191,720049628946522933,4053158103298493474,-2891273303387265365,-5185559810724460120,-6927142150741421502,-5013071909098459812,1837149776650531605,1304859084554428825,-2968843535961561864,-862517979976664134,8893709750569345058,-6001571628257089717,5537367936346206854,2990877218916472880,2670750083160682641,3416132417725678872,-8471437415552199119,-832262063826288948,-8852681991329424969,-2026801727068413128,-9204671921714356416,7679217985608256011,15859941566591526,674100935355287634,-3590768358227507520,-1602098422715301159,-9166232362245001431,7290702895990543581,-729158497272485965,6418691834075532040,-1123371278005138371,-2652448439125123023,8427576651843240696,9191667420443348600,4205643351384844352,6809055324840602551,-1042674042646294842,1190883020273834224,-1972261590863419304,-1274513839161818727,7692092646430017200,-8859787895398354833,5858320895423242827,5577830153236375693,-2055907916891402662,-10951914177934196,-3537608664849513524,-8826656748053141495,6066775883223624701,8358945345016554893,-2680104121426016217,-674906514370156326,-4159748837440121362,-5554953641120825542,6389020525983809379,8418215024805535384,4602803927306377300,7916501438713963272,-103078992748524953,853694549048960098,-8959496217594443217,-2162337207755288592,-9105590385649079114,7549538513232437223,-88703147376629443,5831507969578106826,-2542191516770919440,-2128131190386994253,8004785534809246266,9083080751135224715,-698051400984576256,5981978590331032801,-693873265103699144,-2532706196671537190,8049981658040089857,-4384156093209382840,6986459168221032373,-3522665035711532279,-1868658879322321853,7527312211337128970,2057709245654870326,4180830125428797144,-140192450681921447,-5131835242525523457,8300187846631442599,-8721521575111969177,4854770633780394642,-9079722560810945237,948794210008872661,-5721369260691405500,1946139768634233025,1569600417627983616,8372506277370916849,-3297508204557539587,8963777994588197886,-5837720864538722414,-2799912255471955705,6022665908547969672,-2396682900622360527,-7913444103829754162,-29749134758352389,7736326330050109672,-3042882296576210375,3148998336888534511,6185782030123811977,-5156843301014538988,2564669375910789281,7848128517545272953,-535231102392157605,-7222181959824497608,702055543663739037,68706393143926775,7736250643381782834,-493383197545378412,7160571156145685806,5036742554962977946,-5404704649976156096,-9043424203633264343,-8204401349723159451,3339567903449445060,-5822847176680920269,-1835295271816172797,-8002804712415090105,-2982986062533000309,347569721787010343,7519240293567799669,-3282490479301518547,1639581616863511597,-6636817547105364441,5068290388502974246,8124148616248873027,-6019934190316341046,1935840394968129035,-6379305117261499984,1270207136992346889,-1074437298945752564,-7241951174585835151,8660260517402180986,-8838397949434750116,2876796088547166827,-7617489486749687425,147371988038170761,7741671239886845434,-9156346537962154708,-1433567218273710536,4228206613441876991,7499036891299554651,118436752650687918,-8197368885767837334,3566299086313086463,6616466224316509049,-7521918931348359743,78695631832723137,-8187604966126898449,-467222333568202036,-2864641454022874851,-8486114526903281267,1664620906062724132,2581330874884993906,-4101871431099590012,8172921180939940750,-7191493276840834506,-4131272226673399276,3230470941388559163,-7279660543027959044,-372573561935808528,7471667869400643224,-6028748616138860190,4142722258240233264,-2521767596072979766,461962462597873731,4764698500070026346,-1114602527235447356,3572635409247258197,6627297303732010479,-8731486542931296307,3547251142683120298,1200520612285405116,-3135130839226389699}', '{}', '2999-01-01 00:00:00+00'),
	(1, 'orders', 1024, 1, 'public.items', 'cold.items', '{"name": "items", "joins": [{"parent": 0, "columns": ["order_id"], "parent_columns": ["id"]}], "keyed": true, "marked": ["order_id", "line"], "schema": "public", "columns": ["order_id", "line", "price"], "target_schema": "cold"}', '{-4384936564990078748,6621710421355844037,-4493486579107833838,5012318825556043959,-935456597188931719,-6451281875618401593,7557838429093392204,4126142074176231440,886890185037381105,8043126308238370211,8914130361345577751,184994660200612268,-6839793281165127955,3745519423646165376,1547708408754046496,1647623656306987558,-5265745359176797948,1826191395256988482,4171167368656955702,7077069959367937856,-5913005264241140503,-7657478489016095968,2415666996563004608,4541324766231708532,-8979621529335230596,8516702644638549210,-4164275578567667114,1704271867503538881,7526965133661910318,3735780090558489974,-6068378176264764476,-2491804365552281798,4035955444151617085,1044525192693924013,-9179475941821784564,-5189826209741678285,190072728316227485,-4928764108893600490,-4125069269662762564,2496105278843882534,-1961193777846597888,8928587696206811896,-6189639057601434679,-338043109046914558,-7486138897809716315,5246957125009501734,9003660203234499880,-3440379991640221518,7705409902465035140,-1135446418747391029,3639111792765745286,8618330470082027729,-3833617397467578776,-4335139400270688627,385596545383208432,5409015118866836355,-6826424322226790090,-8182140255879201992,-4441629799374850612,-6931243619008071744,4567256549815024463,-2014198825109758166,2573639020713501809,-7304698664520312229,2499310097545067579,-5518508748417059878,-1690230773971939925,4408115017960251423,-4212900419271868682,-7031931965129821452,-6188520044993817822,1512063852226881471,-6547686179713297712,7906104147992055891,9001892890326450191,-543772010833019022,8925329788607910359,4383898462800285965,896639611802257844,3260941118493669081,8896235816551072958,6325577120263467913,-2168849635989264710,-409162058082861175,3657200046807170252,-387816010911424626,3945153093500648456,-3976486814354461125,403077933179005155,-715239843647187824,7793814008696835627,8691907259718922082,-1619844603604752113,-7425431205745241232,-3386040880873155654,4548156857862354414,-4471896343039820927,7027817511128760475,7856885695631928287,-4148617575748307767,-1653000026806497650,-4903163818495521945,4639954080071725834,7312697260614657245,-6169875373914433620,-6302958600573476409,2547825410626384840,3601774624793551174,9021110441176380294,8376102471072937872,-4267429402131447239,2148579583342594256,6690256493990593407,4869714454286225954,-6225592535112733695,-1418106951744506190,3713844477002325759,1291217414331277177,-789500011431770876,7420242238570055191,1231377366309251651,-7171420224500220833,-3861745848265163007,2613310403363950732,-1836952946981132035,9099315660458247992,-6106459180405308168,393954939533845849,-7542005344556903327,6251960675471521950,-9158367247837649568,-2440452167152964366,7433351541432446334,-680991126033798514,3584934165881290546,9207322146644127409,-3627165795562843516,-4239863038391682783,-1252431863209630555,334883134311062201,7903951608564178006,5270747792793311151,-4610079049405905003,-6812279655780666435,4545728411639397258,-1522038801369821892,2655103539864851839,8314502935139673910,2589244338809649145,-4364301332066810829,-1854193956681232346,4306349013345185869,-4379670672344509916,-6976621644462445187,-6099157639633987250,1128848977258744207,-6034411365721723253,6632835687712963687,3222256999055097517,6789031637560361435,-6069794698807479190,-9187525131620901333,1311925530266266037,2092411485079038579,9162374094968197143,6058497711353805937,-1941589755036804200,-268269714096332775,3604708998030358515,-389357594640261738,-7451307725653571278,-2925884026751052357,-10774558719908972,-3573191348760526642,7741921132681749177,8544556020764701936,-1705493620267416986,-7422470704351558895,-8544574742987311945,-3683070670854423673,2692326594743766781,2173781211048438165,7832525219781090369,-3910475725752418338,-1815274462299321641,-4648569163064229904,4441112558477236368,7724367766668871991,-6079948949001762118,-7474795337938453774,2536958222751577004,4870257946834230065,8875723447529194170,8775940952595950472,-4321046470586858148,2704363592061974699,7057154352303607970,5107414181005563604,5791492266339139667,-5357858534853446427,7007226230757995474,2339799698791314163,-499726669163972918,6614206434915064799,3093904594114979533,-4129245503690584601,-379088390377623533,6485525844549415262,850158022489325317,-1952083085397237401,-7823369843556766989,6361496616131610631,2584353445446797085,-6705830873714939748,-5279649174692985769,-644176243928015478,-3973206050487162093,4735236767380584763,4083370214686730983,-1110188589019186473,8586227824710552449,-2629147538091318428,5507795950661522370,1638939115002556627,7584361214719002620,-8524686359551014945,-785605519448599375,397929846537404223,-9009972239058273146,5490326069750972168,1638637991418365739,-6612106945405898472,8331243352107758174,-1522119756467911561,-6956316193986285853,-5560838948449435226,1712401320897066231,108000433990486915,2670692651798086781,6494952372720766594,6711858813130926089,-4250188899221517576,-4182350219464959056,6929376103051586335,5174192579929762170,8303405588574626291,-2328958764772389329,-652757790998691612,-1678912897006378626,4144004316878434976,8093876421987373235,407654847198564292,156614516549653208,6361838726968863402,-8314810097951938503,-7187932363027060443,-756385338668576259,-1801271028752456490,-2663165779987640314,-1634098576867739286,6975549630030618646,8654757305884226875,-817518262518964328,-1150281938335767583,7102892466587743162,2788541385550642318,-8833759889313990578,-670832564413365769,-343504184994353166,4420913364024581475,-3637475367020177909,-8397089040376492457,770202375007033193,873936863226310462,-7906724334218633045,-7484226759370144251,-6906009798982827272,2600885157123956082,-4209755991888916113,5426694302745795781,-4063011216931554237,-5320064969906349414,4559555014744396459,-2198104733270880814,-2298415555187666421,-3719363312808869364,8065901384927352555,-2900987241969658635,-1992059138491438388,3056014894625276048,-52793006976435501,-1257356286845917698,7590664493113435898,4120929721907527897,5547683483325471650,-8274292240433145057,-8351767358040953329,4028217459941419886,-8001988087481894612,-118723705660677018,2147274024727849052,1232229160445358421,-1041425625077367660,-7140158009452810014,2262278140870886259,835521629750312498,-8408025269459479788,-7234974767825675525,-5177363094370035054,2469019508397177611,5474624816029768780,-7323119684375533175,-1710549901447075909,-4538834762631720351,3994232698450879706,5212538636507993341,9008216973755110202,-2904210984980056206,8827304451145579035,-1746524928770190813,324766838358972181,8838500493153107206,3182211314489852048,455554361124629816,-7059701793066701085,4692740852507630630,8421267008895954837,-8286251735360547132,-7012818125242435383,1132268138374258839,943772696670047520,-7220834124207936501,5044751253658550073,-3576926236596349381,2456156848537518058,-5624626832658540258,6609922218725353805,-4817986055015074623,-490568567024018683,5155031312005440487,3391297451804104694,-706997405317915846,135571095990463421,6794148789282182667,4593931954045536424,-8874539566565334445,-4179700621325541527,-938786114718091233,-2653171059669943379,-7233160393971976849,-6120575396039119369,2569328227930849185,-513796631391607994,2852321480298755627,5795127770628825049,-5307789756808607845,-7814873366288362157,4826967126923198214,-2034414136069267718,-8581068823699609404,1482658687223008246,-877811872071202607,7815267714248412510,5143272869413356526,-7145930829881436664,-1583443707577104833,-8664396778448664730,8499960867375522505,-4476245829666215360,-6296719709370098540,2122034072281328122,908886042581980140,6377737911910146905,-7546654787658886482,4188231531122086543,2982606390781461756,8804785195501342551,3894413145224495424,-3593353625297217572,-257194343129496908,-1445985345141519913,-6117534823532053907,9207163651590570096,3104556605280211591,2064790147223112518,3010938007688095680,7529881432624458130,-5054034452024443617,-6287884970215843409,4650065379126587100,-8668294063843955668,-3182953919311595066,-5366811244842770545,-2362345262280280033,1557505699313949704,7726693202666493601,5416255303041178208,-583746211960221414,-6836886573245113809,-104294014492576187}', '{}', '2999-01-01 00:00:00+00');
INSERT INTO ebb.observation VALUES
	('test_6vlimwc225kc', 'status', '2027-01-02 07:20:58.987015+00', '{"database":"test_6vlimwc225kc","task_queue":"test_6vlimwc225kc","as_of":"2027-01-02T07:20:58.945514Z","behind":true,"rules":[{"rule":"orders","table":"public.orders","due":200,"estimated":false,"overdue_seconds":213261598,"table_bytes":229376,"last_success":null,"last_run":null,"behind":true,"why":"it has never run","cause":"never-run","old":0,"blocked":false,"braked":false,"idle_seconds":0},{"rule":"events","table":"public.events","due":200,"estimated":false,"overdue_seconds":213261598,"table_bytes":73728,"last_success":null,"last_run":null,"behind":true,"why":"it has never run","cause":"never-run","old":0,"blocked":false,"braked":false,"idle_seconds":0}],"failed_starts":0}');
INSERT INTO ebb.request VALUES
	('e0fd51cf-fbb6-3f83-2821-1a3b93a175cb', 'order', 1, 'T-1', '2999-01-01 00:00:00+00', 'operator', '2027-01-02 07:20:59.441322+00', NULL, NULL, '\xafbfe6ee94b55a0b3e6dd57010171c91efb22b4f470767165d2da665a7af93c430e279', '{"\\xa98f26396a15f6d7db0531b2295930140a1ad983bebe43507f2e5e9557fa714ca5af771f9ca0fe098d1f3693f69dfa8bb89758a161b0cd142ea83d7876eed150211ca19b55702b66cbbc2d68b2c9a6ca82f0987b134e2668fb06d1507c31e8c41d821c430d1d7873cdce4c49ae4ad03d26508bed341b193f8fe8a5105f7186c2660823b9306c014fa67b1eb4885b194869b9dee29f83b8bf103bd5c951e866e6d3befd7bcd7237f3d2003524543047fccee98f6ee11f75856e0035a1a70b37eb4c52968e4b5c1383549f18d0d4c0ecca16aa8c81182c56c6a1bfd98a62936cfff78de8b89527a6b8130f1fd3ef7ef298e0beb4a8006edf5b8d50fe3973"}', '39ea63dbe224c1fc', '2027-01-02 07:20:59.441322+00', '', NULL, 1, 1, NULL, NULL, false);
INSERT INTO ebb.rule_run VALUES
	(1, 'events', 1, 'delete', '2026-10-04 07:20:59.037476+00', 'completed', '', '2027-01-02 07:21:14.264821+00', '{3,0}', 1, false, 0, 'sweep', 200, '{public.events}', '{200}', NULL, 0, 0, 0, 0, 0, 0, 0, '{}', '[]', NULL, '', '', '2027-01-02 07:20:59.264626+00', '2027-01-02 07:20:59.176711+00', '2027-01-02 07:20:59.279845+00', false, NULL, 73728, NULL, '2027-01-02 07:20:59.249881+00', 0, 0, 0, 0, '', '', NULL, NULL, '{79.2}', 73728, 0, 2872),
	(1, 'orders', 0, 'move', '2026-10-04 07:20:59.037476+00', 'completed', '', '2027-01-02 07:21:14.147725+00', '{1,0}', 1, false, 0, 'sweep', 200, '{public.orders,public.items}', '{200,400}', NULL, 0, 0, 0, 0, 0, 0, 0, '{}', '[]', NULL, '', '', '2027-01-02 07:20:59.14745+00', '2027-01-02 07:20:59.113214+00', '2027-01-02 07:20:59.166347+00', false, NULL, 229376, NULL, '2027-01-02 07:20:59.146697+00', 1, 0, 0, 0, '', '', NULL, NULL, '{242.89772727272728,81.25}', 229376, 0, NULL);
INSERT INTO ebb.run OVERRIDING SYSTEM VALUE VALUES
	(1, 'Housekeeping', 'test_6vlimwc225kc-housekeeping', '01a2d545-eb81-7848-b29d-05013fd54475', 'operator', 'd10070855afebdd4', '2027-01-02 07:20:59.037476+00', 'completed', '2027-01-02 07:20:59.061553+00', '2027-01-02 07:20:59.304439+00', 'test_6vlimwc225kc', '92fc82208a568a88', '{public}', NULL, NULL, 'rules', '', NULL, false, false);
INSERT INTO ebb.sample VALUES
	('orders', '2027-01-02 07:20:59.30822+00', '{public.orders,public.items}', '{122880,106496}', '{0,0}', '{0,0}', '{200,400}', 1, 0, 0, 7776000, '{0.2,0.2}', '{242.89772727272728,81.25}'),
	('events', '2027-01-02 07:20:59.30822+00', '{public.events}', '{73728}', '{0}', '{0}', '{200}', 1, 0, 0, 7776000, '{0.2}', '{79.2}');
INSERT INTO ebb.schema_version VALUES
	(1, 0, true, '2027-01-02 07:20:58.867639'),
	(2, 1, true, '2027-01-02 07:20:58.869368'),
	(3, 2, true, '2027-01-02 07:20:58.875243'),
	(4, 3, true, '2027-01-02 07:20:58.876789'),
	(5, 4, true, '2027-01-02 07:20:58.879977'),
	(6, 5, true, '2027-01-02 07:20:58.881099'),
	(7, 6, true, '2027-01-02 07:20:58.88205'),
	(8, 7, true, '2027-01-02 07:20:58.883424'),
	(9, 8, true, '2027-01-02 07:20:58.885116'),
	(10, 9, true, '2027-01-02 07:20:58.886135'),
	(11, 10, true, '2027-01-02 07:20:58.886803'),
	(12, 11, true, '2027-01-02 07:20:58.88754'),
	(13, 12, true, '2027-01-02 07:20:58.889851'),
	(14, 13, true, '2027-01-02 07:20:58.891397'),
	(15, 14, true, '2027-01-02 07:20:58.892796'),
	(16, 15, true, '2027-01-02 07:20:58.897354'),
	(17, 16, true, '2027-01-02 07:20:58.898718'),
	(18, 17, true, '2027-01-02 07:20:58.90032'),
	(19, 18, true, '2027-01-02 07:20:58.901611'),
	(20, 19, true, '2027-01-02 07:20:58.902858'),
	(21, 20, true, '2027-01-02 07:20:58.906183'),
	(22, 21, true, '2027-01-02 07:20:58.907791'),
	(23, 22, true, '2027-01-02 07:20:58.909691'),
	(24, 23, true, '2027-01-02 07:20:58.910636'),
	(25, 24, true, '2027-01-02 07:20:58.912637'),
	(26, 25, true, '2027-01-02 07:20:58.913374');
INSERT INTO ebb.segment VALUES
	('20270102T072059.209Z-mx3cbqe7', '/srv/shop/archive', 'events', 1, 1, 'sealed', '{_manifests/events/20270102T072059.209Z-mx3cbqe7.json,_undo/public.events/2020-01-01/20270102T072059.209Z-mx3cbqe7.parquet}', 'f5f22d7d4ff4e34ecb2d408d3bcddeab9b7f4a492aed21a452f23e40edeba340', 200, NULL, '2027-01-02 07:20:59.255+00', NULL, '2020-01-01 03:20:00+00', NULL, '2027-01-02 07:20:59.205441+00', 2872, NULL, '2027-01-02 07:20:59.226542+00');
INSERT INTO public.events VALUES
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
SELECT pg_catalog.setval('ebb.erasure_id_seq', 1, false);
SELECT pg_catalog.setval('ebb.hold_id_seq', 1, false);
SELECT pg_catalog.setval('ebb.restore_id_seq', 1, false);
SELECT pg_catalog.setval('ebb.run_id_seq', 1, true);
SELECT pg_catalog.setval('ebb.schema_version_id_seq', 26, true);
ALTER TABLE ONLY cold.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (order_id, line);
ALTER TABLE ONLY cold.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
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
