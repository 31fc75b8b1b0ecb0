CREATE SCHEMA shop;

CREATE TABLE shop.orders (
	id bigint PRIMARY KEY,
	customer_id int NOT NULL,
	state text NOT NULL,
	disputed boolean NOT NULL,
	total numeric(10, 2) NOT NULL,
	details jsonb NOT NULL,
	finished_at timestamptz
);
INSERT INTO shop.orders
SELECT n, n % 4000, CASE WHEN n % 50 = 0 THEN 'open' WHEN n % 7 = 0 THEN 'cancelled' ELSE 'done' END, n % 997 = 0,
	(n % 9000 + 500) / 100.0, jsonb_build_object('coupon', 'SAVE' || n % 25),
	CASE WHEN n % 50 <> 0 AND n % 4999 <> 0 THEN now() - (60000 - n) * interval '8 minutes' END
FROM generate_series(1, 60000) n;
CREATE INDEX ON shop.orders (finished_at);

CREATE TABLE shop.order_items (
	order_id bigint NOT NULL,
	line int NOT NULL,
	sku text NOT NULL,
	quantity int NOT NULL,
	PRIMARY KEY (order_id, line)
);
INSERT INTO shop.order_items
SELECT id, line, 'SKU-' || (id * line) % 800, 1 + id % 4 FROM shop.orders, generate_series(1, 1 + id % 3) line;
ALTER TABLE shop.order_items ADD FOREIGN KEY (order_id) REFERENCES shop.orders;

-- The policy does not name this table, so its rows keep their orders in spite of the cascade.
CREATE TABLE shop.warranty_claims (
	order_id bigint PRIMARY KEY REFERENCES shop.orders ON DELETE CASCADE
);
INSERT INTO shop.warranty_claims SELECT id FROM shop.orders WHERE id % 1201 = 0;

CREATE TABLE shop.dup_check (
	message_id bigint PRIMARY KEY,
	persisted_at timestamptz NOT NULL
);
INSERT INTO shop.dup_check SELECT n, now() - (400000 - n) * interval '1 minute' FROM generate_series(1, 400000) n;
CREATE INDEX ON shop.dup_check (persisted_at);

CREATE TABLE shop.page_views (
	path text NOT NULL,
	seen_at timestamptz NOT NULL
);
INSERT INTO shop.page_views SELECT '/product/' || n % 800, now() - (200000 - n) * interval '10 seconds' FROM generate_series(1, 200000) n;

ANALYZE;
