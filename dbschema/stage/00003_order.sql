-- +goose Up

-- From here on, docnum is the sender's number, a slash and a digest of the content. Rank sorts one sender's
-- documents, and is NULL for one that has no place among them. Its raw items are first_item to last_item.
ALTER TABLE ebb_stage.document ADD rank text COLLATE "C", ADD first_item bigint, ADD last_item bigint;
CREATE INDEX document_rank ON ebb_stage.document (pool, client, sender_partner, sender_port, rank) WHERE rank IS NOT NULL;

-- The number of the raw item that this one repeats, to put a late document in its place.
ALTER TABLE ebb_stage.raw_item ADD copy_of bigint;
