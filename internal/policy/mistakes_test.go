package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func withKey(text string) string { return oneRule + "    " + text + "\n" }

func changed(old, replacement string) string { return strings.Replace(oneRule, old, replacement, 1) }

func withRule(keys string) string {
	return oneRule + "  - {age: at, action: delete, " + keys + "}\n"
}

func requireMistake(t *testing.T, err error, start string) {
	t.Helper()
	require.IsType(t, &Error{}, err, "want %s", start)
	require.True(t, strings.HasPrefix(err.Error(), start), "want %s\n got %s", start, err)
}

func TestMistakesNameTheirLine(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ text, want string }{
		{"", "1: the file is empty"},
		{"- a", "1: the policy must be a mapping"},
		{"pace: {workers: 1}", "1: the policy has no rules"},
		{"\nrules: []", "2: the policy has no rules"},
		{"rules: {name: a}", "1: rules must be a list"},
		{"rules:\n  - orders", "2: an entry of rules must be a mapping"},
		{changed("rules", "rule"), `1: unknown key "rule" in the policy: did you mean "rules"?`},
		{withKey("whree: x"), `7: unknown key "whree" in an entry of rules: did you mean "where"?`},
		{withKey("keep: 1d"), `7: key "keep" is given twice, first on line 5`},
		{changed("    keep", "\tkeep"), "5: this line has a tab"},
		{oneRule + "---\n" + oneRule, "7: a second YAML document"},

		{changed("name: orders\n    ", ""), "2: this rule has no name"},
		{changed("    table: orders\n", ""), `2: rule "orders" has no table`},
		{changed("    age: at\n", ""), `2: rule "orders" has no age`},
		{changed("    keep: 30d\n", ""), `2: rule "orders" has no keep`},
		{changed("    action: delete\n", ""), `2: rule "orders" has no action`},
		{changed("name: orders", "name: a/b"), `2: "a/b" cannot name a rule`},
		{changed("name: orders", "name: .."), `2: ".." cannot name a rule`},
		{changed("orders", strings.Repeat("n", 64)), `2: "nnn`},
		{changed("delete", "delte"), `6: action cannot be "delte": did you mean "delete"?`},
		{changed("delete", "archive"), `6: rule "orders" archives, but the policy has no archive.url`},
		{withKey("branch: left"), `7: branch cannot be "left": use one of control, data`},

		{changed("table: orders", `table: "Shop.Orders"`), `3: YAML takes the quotes off "Shop.Orders", so its capitals would be lost: write '"Shop"."Orders"'`},
		{changed("table: orders", "table: a; drop table b"), `3: "a; drop table b" is not a table name`},
		{changed("age: at", "age: max(at)"), `4: age "max(at)" is not a column name: write an expression as {sql:`},
		{changed("age: at", "age: orders.at"), `4: "orders.at" is not a column name`},
		{changed("age: at", "age: {}"), "4: age is empty"},
		{changed("age: at", "age: {sql: coalesce(a, b)}"), `4: "b)" is read as a key`},
		{withKey("age_unit: days"), `7: age_unit cannot be "days"`},
		{withKey("time_zone: Local"), `7: time zone "Local" differs`},
		{withKey("time_zone: CET"), `7: time zone "CET" may or may not`},
		{withKey("time_zone: Mars/Olympus"), "7: unknown time zone"},
		{withKey("time_zone: posixrules"), "7: unknown time zone"},
		{withKey("time_zone: UTC\n    age_unit: s"), "7: age_unit is for an integer age"},

		{changed(" 30d", ""), "5: keep is empty"},
		{changed("30d", "30m"), `5: period "30m" could be minutes or months: write 30min or 30mo`},
		{changed("30d", "30"), `5: period "30" has no unit`},
		{changed("30d", "forevr"), `5: "forevr" is not a period: did you mean "forever"?`},
		{changed("30d", "[30d]"), "5: keep must be a single value, not a list"},
		{changed("30d", "{sql: ttl}"), "5: keep with sql needs min"},
		{changed("30d", "{min: 1d}"), "5: keep has no sql"},
		{changed("30d", "{sql: ttl, min: forever}"), `5: "forever" is not a period`},

		{withKey("where:"), "7: where is empty"},
		{changed("    keep", "    where:\n    keep"), "5: where is empty"},
		{withKey("where: ' '"), "7: where is empty"},
		{withKey("unless: null"), "7: unless is empty"},
		{withKey("where: false) or (true"), `7: not one SQL expression: ")" closes`},
		{withKey("where: !disputed"), `7: YAML reads "!" as the start of a tag`},
		{withKey(`where: "Done" and old`), "7: not valid YAML"},
		{withKey("where: doc #>> '{a}' = 'b'"), `7: YAML reads " #>" as the start of a comment`},
		{withKey("where: done -- why\n      and old"), `7: YAML joins these lines`},
		{withKey("where: >\n      done -- why\n      and old"), `7: YAML joins these lines`},
		{withKey("where: 'done -- why\n      and old'"), `7: YAML joins these lines`},
		{withKey("where: \"done -- why\n      and old\""), `7: YAML joins these lines`},
		{withKey("where: done\n      -- why\n      and old"), `7: YAML joins these lines`},

		{withKey("children: [items]"), `7: a child is a mapping: write "- table: items"`},
		{withKey("children: [{join: {a: b}}]"), "7: this child has no table"},
		{withKey("children: [{table: t, join: {}}]"), "7: join is empty"},
		{withKey("children: [{table: t, join: {a: b, A: c}}]"), `7: column "a" is given twice in join`},
		{withKey(`children: [{table: t, join: {"Id": b}}]`), `7: YAML takes the quotes off "Id"`},
		{withKey("children: [{table: t, unless: x}]"), `7: unknown key "unless" in an entry of children`},
		{withKey("tombstone: {table: t}"), "7: tombstone has no columns"},
		{withKey("tombstone: {table: ORDERS, columns: {a: b}}"), "7: the tombstone goes into the rule's own table"},
		{withKey("search: {a: b}"), "7: search finds archived units"},
		{withKey("search: {a=b: b}"), `7: "a=b" cannot name a search field`},
		{withKey("search: {a: b, A: c}"), `7: search field "A" is given twice`},
		{withKey("partitions: detach"), `7: partitions cannot be "detach": use drop`},
		{withKey("maintain: [vacuum, VACUUM]"), `7: maintain lists "vacuum" twice`},
		{withKey("max_rows: -1"), "7: max_rows must be a whole number"},
		{withKey("max_rows: 1.5"), "7: max_rows must be a whole number"},
		{withKey("pace: {workers: 33}"), "7: workers must be a whole number from 1 to 32"},
		{withKey("pace: {batch_rows: 0}"), "7: batch_rows must be a whole number from 1"},
		{withKey("pace: {max_wal_per_second: 50}"), "7: max_wal_per_second must be"},
		{withKey("pace: {max_wal_per_second: 99999999999GB}"), "7: max_wal_per_second must be"},
		{withKey("pace: {max_replica_lag: 1mo}"), "7: max_replica_lag must be"},
		{withKey("pace: {max_replica_lag: 0}"), "7: max_replica_lag must be"},
		{oneRule + "archive: {keep: 1y}", "7: archive has no url"},
		{oneRule + "archive: {url: a, grace: forever}", `7: "forever" is not a period`},
		{oneRule + "    archive: {keep: 1y}", "7: archive says how long archived units stay"},
		{oneRule + "    archive: {}", "7: the rule's archive has no keep"},
		{oneRule + "archive: {url: a, keep: 0}", "7: archive.keep of 0"},

		{withRule("name: Orders, table: t, keep: 1d"), `7: the rule on line 2 is already named "orders"`},
		{withRule("name: b, table: ORDERS, keep: 1d, where: x"), `7: rule "b" can own no row`},
		{withRule("name: b, table: t, keep: 1d, after: order"), `7: after names unknown rule "order": did you mean "orders"?`},
		{withKey("after: [orders]"), "7: after forms a cycle, orders after orders"},
		{withKey("after: b") + "  - {name: b, table: t, keep: forever}", `7: after names rule "b", which keeps its rows forever`},
		{withKey("after: b") + "  - {name: b, table: t, age: at, keep: 0, action: delete, after: orders}", "7: after forms a cycle, orders after b after orders"},
	} {
		_, err := parseText(test.text)
		requireMistake(t, err, "ebb.yaml:"+test.want)
	}
}

func TestSwitchNeedsAShareAndADeleteRule(t *testing.T) {
	t.Parallel()
	require.InDelta(t, 62.5, mustParse(t, withKey("switch: {above: 62.5 %}")).Rules[0].SwitchAbove, 0)
	for _, share := range []string{"60", "0.6", "0%", "101%", "NaN%"} {
		_, err := parseText(withKey("switch: {above: " + share + "}"))
		requireMistake(t, err, "ebb.yaml:7: \""+share+"\" is not a share")
	}
	_, err := parseText(strings.Replace(withKey("switch: {above: 60%}"), "delete", "archive", 1))
	requireMistake(t, err, "ebb.yaml:7: a switch drops rows unseen")
}
