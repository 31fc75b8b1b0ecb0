CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL);
INSERT INTO customers SELECT n, 'Customer ' || n FROM generate_series(1, 100) AS n;

CREATE TABLE orders (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	customer int NOT NULL REFERENCES customers,
	placed_at timestamptz NOT NULL DEFAULT now(),
	changed_at timestamptz,
	total int NOT NULL CHECK (total >= 0)
);
INSERT INTO orders (customer, placed_at, total)
SELECT 1 + n % 100, now() - (199000 - n) * interval '1 minute', n % 500 FROM generate_series(1, 199000) AS n;
CREATE INDEX ON orders (placed_at);

CREATE TABLE order_notes (id serial PRIMARY KEY, order_id bigint NOT NULL REFERENCES orders, note text);
CREATE INDEX ON order_notes (order_id);

CREATE VIEW large_orders AS SELECT id, customer, total FROM orders WHERE total > 400;

CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.changed_at := now(); RETURN NEW; END';
CREATE TRIGGER stamp BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION stamp();
ANALYZE;
