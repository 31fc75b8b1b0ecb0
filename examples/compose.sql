CREATE TABLE session (id bigint PRIMARY KEY, expires_at timestamptz NOT NULL);
CREATE TABLE page_view (id bigint PRIMARY KEY, path text NOT NULL, seen_at timestamptz NOT NULL);
CREATE TABLE orders (id bigint PRIMARY KEY, total numeric(10, 2) NOT NULL, finished_at timestamptz);
CREATE TABLE order_item (order_id bigint REFERENCES orders, line int, sku text NOT NULL, PRIMARY KEY (order_id, line));

-- Half of each table is due.
INSERT INTO session SELECT n, now() + (n - 500.5) * interval '1 hour' FROM generate_series(1, 1000) n;
INSERT INTO page_view SELECT n, '/product/' || n % 50, now() - interval '30 days' + (n - 2500.5) * interval '15 min' FROM generate_series(1, 5000) n;
INSERT INTO orders SELECT n, 5 + n % 90, now() - interval '90 days' + (n - 1000.5) * interval '2 hours' FROM generate_series(1, 2000) n;
INSERT INTO order_item SELECT id, line, 'sku-' || id * line % 50 FROM orders, generate_series(1, 3) line;
