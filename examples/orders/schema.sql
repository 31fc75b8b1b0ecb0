CREATE TABLE sales_order (
	number text PRIMARY KEY,
	ordered_on date,
	customer text,
	currency text,
	version bigint NOT NULL
);

CREATE TABLE order_partner (
	order_number text,
	role text,
	partner text,
	name text,
	city text,
	version bigint NOT NULL,
	PRIMARY KEY (order_number, role)
);

CREATE TABLE order_line (
	order_number text,
	position int,
	material text,
	ship_to text,
	quantity numeric,
	net_value numeric,
	due_on date,
	version bigint NOT NULL,
	PRIMARY KEY (order_number, position)
);
