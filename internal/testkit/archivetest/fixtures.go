package archivetest

import (
	"fmt"
	"strings"
)

// ShopSQL has 300 orders, a day apart from 2020-01-02 on, for ten customers. Each has two items.
const ShopSQL = `
	CREATE SCHEMA shop;
	CREATE TABLE shop.orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer_id int, finished_at timestamptz, details jsonb, note text);
	CREATE INDEX ON shop.orders (finished_at);
	CREATE TABLE shop.items (order_id bigint REFERENCES shop.orders, line int, price numeric(8,2), PRIMARY KEY (order_id, line));
	INSERT INTO shop.orders (customer_id, finished_at, details, note)
	SELECT n % 10, timestamptz '2020-01-01Z' + n * interval '24h', jsonb_build_object('coupon', 'C' || n), '=' || n FROM generate_series(1, 300) n;
	INSERT INTO shop.items SELECT id, line, -line FROM shop.orders, generate_series(1, 2) line;`

// ShopPolicy makes several segments. Each argument is more keys, after a comma.
func ShopPolicy(url, archiveKeys, ruleKeys string) string {
	return fmt.Sprintf(`
archive: {url: '%s'%s}
pace: {batch_rows: 30}
rules:
  - {name: orders, table: shop.orders, age: finished_at, keep: 90d, action: archive, children: [{table: shop.items}]%s}`, url, archiveKeys, ruleKeys)
}

// TenRows makes the table t, whose rows are all old.
const TenRows = `CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z', code int); INSERT INTO t (id, code) SELECT n, n FROM generate_series(1, 10) n;`

// AgedSQL gives each table 20 rows, a day apart from 2020-01-02 on.
func AgedSQL(tables ...string) (sql string) {
	for _, table := range tables {
		sql += fmt.Sprintf(`CREATE TABLE %s (id int PRIMARY KEY, at timestamptz, owner int);
			INSERT INTO %[1]s SELECT n, timestamptz '2020-01-01Z' + n * interval '24h', n FROM generate_series(1, 20) n;`, table)
	}
	return sql
}

// AgedPolicy has a rule for each table, which is named after it. A table's name may be followed by more keys.
func AgedPolicy(archiveKeys string, tables ...string) string {
	text := "archive: {url: archive" + archiveKeys + "}\nrules:\n"
	for _, table := range tables {
		name, _, _ := strings.Cut(table, ",")
		text += fmt.Sprintf("  - {name: %s, age: at, keep: 1d, action: archive, table: %s}\n", name, table)
	}
	return text
}

// RulesFor is AgedPolicy with no more keys for the archive.
func RulesFor(tables ...string) string { return AgedPolicy("", tables...) }
