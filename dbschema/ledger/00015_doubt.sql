-- +goose Up

-- Each period that a policy has given a rule's segments. It applies to those that were read by given_at.
CREATE TABLE ebb.period (
	rule text NOT NULL,
	keep text NOT NULL,
	given_at timestamptz NOT NULL DEFAULT now(),
	-- When someone said that it takes the place of the periods in the manifests.
	confirmed_at timestamptz,
	PRIMARY KEY (rule, keep)
);

-- The database as it was when its holds last agreed with the archive's. NULL if they have not been compared.
ALTER TABLE ebb.ledger ADD holds_confirmed jsonb;

CALL ebb.grant_like_run('{ebb.period}');
