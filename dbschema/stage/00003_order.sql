-- +goose Up

-- From here on, docnum is the sender's number, a slash and a digest of the content. Rank sorts one sender's
-- documents, and is NULL for one that has no place among them. Its raw items are first_item to last_item.
ALTER TABLE ebb_stage.document ADD rank text COLLATE "C", ADD first_item bigint, ADD last_item bigint;
CREATE INDEX document_rank ON ebb_stage.document (pool, client, sender_partner, sender_port, rank) WHERE rank IS NOT NULL;

-- The number of the raw item that this one repeats, to put a late document in its place.
ALTER TABLE ebb_stage.raw_item ADD copy_of bigint;

-- For each canonical type, the version up to which the target has had it. NULL means published, for all types.
ALTER TABLE ebb_stage.publication ADD marks jsonb;

-- The highest rank among each sender's documents that are cleaned up.
CREATE TABLE ebb_stage.forgotten (
	pool text COLLATE "C" NOT NULL,
	client text COLLATE "C" NOT NULL,
	sender_partner text COLLATE "C" NOT NULL,
	sender_port text COLLATE "C" NOT NULL,
	rank text COLLATE "C" NOT NULL,
	PRIMARY KEY (pool, client, sender_partner, sender_port)
);

-- +goose StatementBegin
CREATE FUNCTION ebb_stage.note_forgotten() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO ebb_stage.forgotten AS f
	SELECT pool, client, sender_partner, sender_port, max(rank) FROM gone WHERE rank IS NOT NULL GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
	ON CONFLICT (pool, client, sender_partner, sender_port) DO UPDATE SET rank = greatest(f.rank, excluded.rank);
	RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER note_forgotten AFTER DELETE ON ebb_stage.document REFERENCING OLD TABLE AS gone
	FOR EACH STATEMENT EXECUTE FUNCTION ebb_stage.note_forgotten();
