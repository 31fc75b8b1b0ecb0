CREATE TABLE tenant (id int PRIMARY KEY, keep_days int);
CREATE TABLE outbox (id bigint PRIMARY KEY, tenant_id int NOT NULL, payload jsonb NOT NULL, published_at timestamptz);
CREATE INDEX ON outbox (published_at);

INSERT INTO tenant VALUES (1, 7), (2, 30), (3, 0), (4, NULL);
-- An id is the tenant times 100, plus the age in days. Tenant 5 is unknown, and 99 is unpublished.
INSERT INTO outbox
SELECT tenant * 100 + days, tenant, '{}', now() - nullif(days, 99) * interval '1 day'
FROM generate_series(1, 5) tenant, unnest('{1,5,10,40,99}'::int[]) days;
