-- +goose Up

-- NULL for a raw item that merges. One that replaces or deletes has a JSON null for each attribute that it clears.
ALTER TABLE ebb_stage.raw_item ADD effect text;

-- A deletion is a version like any other, so it reaches each target in its turn. It has only the key's attributes.
ALTER TABLE ebb_stage.item ADD deleted boolean NOT NULL DEFAULT false;
