-- +goose Up

-- What the webhooks of each task queue have been told of, so that they hear of its end too.
ALTER TABLE ebb.ledger ADD troubles jsonb NOT NULL DEFAULT '{}';
