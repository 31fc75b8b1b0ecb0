-- +goose Up

ALTER TABLE ebb.ledger
	-- The cluster and the database that this ledger belongs in, or '' if it came here as a copy.
	ADD home text NOT NULL DEFAULT '',
	-- The identities that it had before it took an archive over from a later state of itself.
	ADD former_ids uuid[] NOT NULL DEFAULT '{}',
	-- The archives whose take-over has begun and not ended.
	ADD taking_over text[] NOT NULL DEFAULT '{}';

-- The period in the segment's manifest, once expiry has read it there.
ALTER TABLE ebb.segment ADD keep text;

-- A ledger that is already here never recorded its home, so the catalog has to tell. A copy from a template
-- has tables that are older than its database. A restored dump has loaded all of its segments between
-- creating their table and adding its key, which the original did in one transaction before it had any.
UPDATE ebb.ledger SET home = concat_ws('/', system_identifier, db.oid)
FROM pg_control_system(), pg_database AS db
WHERE datname = current_database() AND (NOT EXISTS (SELECT FROM ebb.segment) OR db.oid < 'ebb.segment'::regclass::oid AND EXISTS (
	SELECT FROM ebb.segment, (
		SELECT min(xmin::text::bigint) FILTER (WHERE conname = 'segment_state_check') AS created, min(xmin::text::bigint) FILTER (WHERE contype = 'p') AS keyed
		FROM pg_constraint WHERE conrelid = 'ebb.segment'::regclass) AS made
	-- Transaction IDs wrap round at 32 bits.
	WHERE (segment.xmin::text::bigint - created) & 4294967295 > (keyed - created) & 4294967295));
