CREATE TABLE product (
	material text PRIMARY KEY,
	product_group text,
	weight numeric,
	version bigint NOT NULL
);

CREATE TABLE product_text (
	material text,
	language text,
	text text,
	version bigint NOT NULL,
	PRIMARY KEY (material, language)
);
