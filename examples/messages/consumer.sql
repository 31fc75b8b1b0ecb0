-- A sender and a consumer in psql. Any language with a PostgreSQL driver can send the same statements.
--
--   ebb migrate --store messages
--   psql "$EBB_DATABASE_URL" -f consumer.sql
\set ON_ERROR_STOP on

CREATE TABLE IF NOT EXISTS booking (message_id text, amount numeric);

-- The sender. The result is NULL for a duplicate, so running this file again books nothing twice.
SELECT ebb_messages.accept('pay-1', NULL, 'payments', 'EOIO', 'account-7', convert_to('{"amount": 12.50}', 'UTF8'), '{"account": "7"}');
SELECT ebb_messages.accept('pay-2', NULL, 'payments', 'EOIO', 'account-7', convert_to('{"amount": 3.20}', 'UTF8'), '{"account": "7"}');

-- The consumer takes one message each time. It commits the claim first, so that a crash is counted.
SELECT count(*) > 0 AS claimed, min(key) AS key, min(attempt) AS attempt, min(id) AS id, min(convert_from(payload, 'UTF8')) AS body
FROM ebb_messages.receive('payments', 1, '1 minute') \gset

\if :claimed
	-- If the lease is lost, complete raises an error, and the booking is undone with it.
	BEGIN;
	INSERT INTO booking VALUES (:'id', (:'body'::jsonb ->> 'amount')::numeric);
	SELECT ebb_messages.complete(:key, :attempt);
	COMMIT;
\endif
