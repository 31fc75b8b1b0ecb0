-- +goose Up

-- The run's follow-ups are still to come, so it can be paused and cancelled although its rules have ended.
ALTER TABLE ebb.run ADD following boolean NOT NULL DEFAULT false;
CREATE INDEX run_following ON ebb.run (id) WHERE following;

-- The rule that asked for the erasure, until that has judged its people again and begun.
ALTER TABLE ebb.erasure ADD asking_rule text;

-- The replication origin under which the rule removed its rows, and under which they therefore come back.
ALTER TABLE ebb.rule_run ADD origin text;
