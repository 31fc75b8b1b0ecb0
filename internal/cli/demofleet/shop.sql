CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, email text NOT NULL UNIQUE);
INSERT INTO customers SELECT n, 'Customer ' || n, 'customer' || n || '@example.com' FROM generate_series(1, 100) n;

CREATE TABLE orders (
	id bigint PRIMARY KEY, customer_id int NOT NULL REFERENCES customers, state text NOT NULL, total numeric(10, 2) NOT NULL,
	ship_to text NOT NULL, note text, disputed boolean NOT NULL, finished_at timestamptz NOT NULL
);
INSERT INTO orders
SELECT 700000 + n, 1 + n % 100, CASE WHEN n % 17 = 0 THEN 'cancelled' ELSE 'done' END, 12 + n * 37 % 18000 / 100.0,
	(1 + n % 90) || ' ' || (ARRAY['Harbour Road', 'Mill Lane', 'Quay Street'])[1 + n % 3] || ', ' || (ARRAY['Bristol', 'Cork', 'Leith', 'Whitby'])[1 + n / 7 % 4],
	CASE WHEN n % 3 = 0 THEN 'Leave it with the neighbour' END, n % 97 = 0, now() - interval '91 days' + n * interval '216 seconds'
FROM generate_series(1, 36400) n;
CREATE INDEX ON orders (finished_at);
CREATE INDEX ON orders (customer_id);

CREATE TABLE order_items (
	order_id bigint REFERENCES orders, line int, product text NOT NULL, quantity int NOT NULL, price numeric(10, 2) NOT NULL, PRIMARY KEY (order_id, line)
);
INSERT INTO order_items
SELECT id, line, (ARRAY['Kettle', 'Teapot', 'Desk lamp', 'Tide table', 'Wool blanket', 'Field notebook', 'Oilskin hat'])[1 + (id + line) % 7], 1, total / 2
FROM orders, generate_series(1, 2) line;

CREATE TABLE page_views (path text NOT NULL, seen_at timestamptz NOT NULL);
INSERT INTO page_views SELECT '/product/' || n % 800, now() - interval '31 days' + n * interval '20 seconds' FROM generate_series(1, 133920) n;
CREATE INDEX ON page_views (seen_at);

CREATE TABLE sessions (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), seen_at timestamptz NOT NULL);
INSERT INTO sessions (seen_at) SELECT now() - interval '8 days' + n * interval '30 seconds' FROM generate_series(1, 23040) n;
CREATE INDEX ON sessions (seen_at);
