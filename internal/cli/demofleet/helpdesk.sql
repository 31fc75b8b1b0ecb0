DO $$
DECLARE
	tenant text;
	size int := 9000;
BEGIN
	FOREACH tenant IN ARRAY '{anchor,beacon,capstan,dinghy,estuary,fathom,galley,harbour}'::text[] LOOP
		EXECUTE format($sql$
			CREATE SCHEMA %1$I;
			CREATE TABLE %1$I.tickets (id int PRIMARY KEY, title text NOT NULL, closed_at timestamptz);
			INSERT INTO %1$I.tickets SELECT n, 'Ticket ' || n, now() - interval '61 days' * n / %2$s FROM generate_series(1, %2$s) n;
			CREATE INDEX ON %1$I.tickets (closed_at)$sql$, 'tenant_' || tenant, size);
		size := size * 0.7;
	END LOOP;
END
$$;

CREATE TABLE deliveries (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, sent_at timestamptz NOT NULL);
INSERT INTO deliveries (sent_at) SELECT now() - interval '15 days' + n * interval '20 seconds' FROM generate_series(1, 64800) n;
CREATE INDEX ON deliveries (sent_at);
