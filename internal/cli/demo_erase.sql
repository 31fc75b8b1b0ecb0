CREATE TABLE customers (id bigint PRIMARY KEY, name text NOT NULL);
CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL REFERENCES customers, placed_at timestamptz NOT NULL, disputed boolean NOT NULL);
CREATE TABLE items (order_id bigint REFERENCES orders, line int, PRIMARY KEY (order_id, line));
CREATE TABLE invoices (id bigint PRIMARY KEY, customer_id bigint NOT NULL, issued_at timestamptz NOT NULL, name text, card_token text);
CREATE TABLE events (payload jsonb NOT NULL);
CREATE TABLE journal (customer_id bigint NOT NULL, amount numeric(10, 2) NOT NULL);
CREATE INDEX ON orders (customer_id);
CREATE INDEX ON orders (placed_at);
CREATE INDEX ON invoices (issued_at);

-- 500 customers have each ordered 40 times in the last three years. One recent order of customer 42 is disputed.
INSERT INTO customers SELECT n, 'Customer ' || n FROM generate_series(1, 500) n;
INSERT INTO orders SELECT n, n % 500 + 1, now() - n * interval '80 minutes', n = 41 FROM generate_series(1, 20000) n;
INSERT INTO items SELECT id, line FROM orders, generate_series(1, 2) line;
INSERT INTO invoices SELECT id, customer_id, placed_at, 'Customer ' || customer_id, md5(id::text) FROM orders;
INSERT INTO events SELECT jsonb_build_object('customer', customer_id, 'order', id) FROM orders;
INSERT INTO journal SELECT customer_id, id % 90 + 10 FROM orders;
ANALYZE;
