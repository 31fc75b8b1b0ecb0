-- The application calls this for each new customer. An id is also the row's age in days.
CREATE PROCEDURE add_tenant(name text, keep_days int) LANGUAGE plpgsql SET search_path = public AS $$
BEGIN
	EXECUTE format('CREATE SCHEMA %1$I; SET LOCAL search_path = %1$I', name);
	CREATE TYPE ticket_state AS ENUM ('open', 'closed');
	CREATE TABLE settings (keep_days int);
	CREATE TABLE tickets (id int PRIMARY KEY, state ticket_state NOT NULL, subject text, updated_at timestamptz NOT NULL);
	CREATE TABLE replies (ticket_id int PRIMARY KEY REFERENCES tickets, body text);
	CREATE TABLE events (id int PRIMARY KEY, at timestamptz NOT NULL);

	INSERT INTO settings VALUES (keep_days);
	INSERT INTO tickets SELECT days, 'closed', name, now() - days * interval '1 day' FROM unnest('{10,100,400}'::int[]) days;
	INSERT INTO replies SELECT id, name FROM tickets;
	INSERT INTO events SELECT id, updated_at FROM tickets;
END $$;

CALL add_tenant('tenant_acme', 30);
CALL add_tenant('tenant_bank', 30);
CALL add_tenant('tenant_cafe', 365);
