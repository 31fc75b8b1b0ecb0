package interplay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// shopSQL has the campaign's tables. Only old rows carry markers, so each is due for any redaction of its column.
const shopSQL = `
	CREATE FUNCTION aged(n int) RETURNS timestamptz RETURN now() - CASE WHEN n % 7 = 0 THEN interval '1 day' ELSE interval '400 days' END - n * interval '1 s';
	CREATE FUNCTION marked(marker text, n int) RETURNS text RETURN CASE WHEN n % 7 = 0 THEN 'young' WHEN n % 3 > 0 THEN marker || n END;
	CREATE TABLE people (id int PRIMARY KEY, email text, vip bool, at timestamptz);
	CREATE TABLE orders (id int PRIMARY KEY, person int REFERENCES people ON DELETE SET NULL, state text, disputed bool, card text, ip text,
		digits text GENERATED ALWAYS AS (card || '!') STORED, lines int, touched timestamptz, at timestamptz);
	CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders, note text, gift bool, at timestamptz);
	CREATE TABLE notes (id int, order_id int, pinned bool, at timestamptz) PARTITION BY RANGE (at);
	DO $$ BEGIN
		EXECUTE format('CREATE TABLE notes_old PARTITION OF notes FOR VALUES FROM (MINVALUE) TO (%L)', now() - interval '100 days');
		EXECUTE format('CREATE TABLE notes_new PARTITION OF notes FOR VALUES FROM (%L) TO (MAXVALUE)', now() - interval '100 days');
	END $$;
	CREATE TABLE audit (what text);
	INSERT INTO people SELECT n, marked('people.email', n), n % 5 = 0, aged(n) FROM generate_series(1, 20) n;
	INSERT INTO orders (id, person, state, disputed, card, ip, lines, touched, at)
		SELECT n, 1 + n % 20, (ARRAY['open', 'done', 'done'])[1 + n / 2 % 3], n % 8 = 0, marked('orders.card', n), marked('orders.ip', n),
		2, aged(n), aged(n) FROM generate_series(1, 60) n;
	INSERT INTO items SELECT n, 1 + n % 40, marked('items.note', n), n % 11 = 0, aged(n) FROM generate_series(1, 80) n;
	INSERT INTO notes SELECT n, 2 * n, n % 6 = 0, aged(n) FROM generate_series(1, 25) n;
	CREATE SCHEMA cold; CREATE TABLE cold.orders (LIKE orders, PRIMARY KEY (id));`

// lensSQL makes the view and the function in the first schema of the search path.
const lensSQL = `
	CREATE VIEW reachable AS SELECT id FROM people WHERE email LIKE '%1';
	CREATE FUNCTION is_noted(int) RETURNS bool STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN EXISTS (SELECT FROM notes WHERE order_id = $1 AND pinned); END $$;`

var tables = []string{"people", "orders", "items", "notes"}

// conditions serve as a where, an unless and a hold. As rows of other tables go, each can change in one direction only.
var conditions = map[string][]string{
	"people": {"vip", "id % 4 = 1", "email is not null and id < 9", "exists (select from orders o where o.person = people.id and o.disputed)"},
	"orders": {
		"disputed", "state = 'open'", "id % 5 = 2", "card is not null and id < 30", "digits is not null and id > 40", "person is not null and id % 9 = 0",
		"coalesce(person in (table reachable), false)", "is_noted(id)", "not exists (select from notes n where n.order_id = orders.id)",
		"state = $$O'pen$$ or coalesce(ip like '%5', false)", "to_jsonb(orders) ->> 'ip' is null",
	},
	"items": {"gift", "id % 6 = 1", "exists (select from orders o where o.id = items.order_id and o.card is not null and o.id < 9)"},
	"notes": {"pinned", "id < 6", "not exists (select from orders o where o.id = notes.order_id)"},
}

var (
	marked = map[string][]string{"people": {"email"}, "orders": {"card", "ip", "ip"}, "items": {"note"}}

	triggers = []string{
		trigger("count_lines", "AFTER DELETE ON items", "UPDATE orders SET lines = lines - 1 WHERE id = OLD.order_id"),
		trigger("audit", "AFTER DELETE OR UPDATE ON orders", "INSERT INTO audit VALUES (TG_OP)"),
		trigger("tidy", "AFTER DELETE ON orders", "DELETE FROM notes WHERE order_id = OLD.id"),
		trigger("touch", "BEFORE UPDATE ON orders", "NEW.touched := now()"),
		trigger("settle", "AFTER DELETE ON notes", "UPDATE orders SET disputed = false, state = 'done' WHERE id = OLD.order_id"),
		trigger("unpin", "AFTER UPDATE ON people", "UPDATE notes SET pinned = false WHERE id = NEW.id + 5"),
	}
)

type invented struct {
	name, table, action string
	where, unless       string
	// set is the column that it redacts, and omit has the markers that it leaves out of the archive.
	set   string
	omit  []string
	after []string
	more  []string
}

type inventor struct{ *rand.Rand }

func pick[Item any](r inventor, items ...Item) Item { return items[r.IntN(len(items))] }

func (r inventor) chance(percent int) bool { return r.IntN(100) < percent }

func (r inventor) rules() (rules []invented) {
	for size := 3 + r.IntN(6); len(rules) < size; {
		next := r.rule(fmt.Sprint("r", len(rules)), pick(r, "people", "orders", "orders", "orders", "items", "notes"))
		// The file alone shows that such a rule could own no row.
		if !slices.ContainsFunc(rules, func(above invented) bool {
			return above.table == next.table && above.action != "redact" && next.action != "redact" && (above.where == "" || above.where == next.where)
		}) {
			rules = append(rules, next)
		}
	}
	for i := range rules {
		for _, above := range rules[:i] {
			if rules[i].action != "keep" && rules[i].action != "redact" && above.action != "keep" && r.chance(15) {
				rules[i].after = append(rules[i].after, above.name)
			}
		}
	}
	if slices.ContainsFunc(rules, func(rule invented) bool { return rule.action == "move" && rule.table == "orders" }) {
		rules = append(rules, invented{name: "cold", table: "cold.orders", action: pick(r, "delete", "archive"), more: []string{"age: at", "keep: 30d"}})
	}
	return rules
}

func (r inventor) rule(name, table string) invented {
	rule := invented{name: name, table: table, action: pick(r, "delete", "delete", "archive", "archive", "move", "redact", "keep")}
	if rule.action == "redact" && marked[table] != nil {
		rule.set = pick(r, marked[table]...)
		rule.more = []string{"age: at", "keep: 7d", fmt.Sprintf("set: {%s: null}", rule.set)}
		return rule
	}
	if rule.action == "keep" || r.chance(55) {
		rule.where = pick(r, conditions[table]...)
	}
	switch rule.action {
	case "keep":
		rule.more = []string{"keep: forever"}
		return rule
	case "redact":
		rule.action = "delete"
	case "move":
		rule.more = []string{"to: cold"}
	}
	if r.chance(40) {
		rule.unless = pick(r, conditions[table]...)
	}
	age := "age: at"
	if table == "orders" && r.chance(15) {
		age = "age: touched"
	}
	rule.more = append(rule.more, age, "keep: "+pick(r, "30d", "30d", "30d", "10y"))
	r.addKeys(&rule)
	return rule
}

func (r inventor) addKeys(rule *invented) {
	add := func(percent int, key string) bool {
		added := r.chance(percent)
		if added {
			rule.more = append(rule.more, key)
		}
		return added
	}
	archives := rule.action == "archive"
	copies := archives || rule.action == "delete" && add(40, "undo: 7d")
	switch rule.table {
	case "people":
		add(50, "unlink: orders")
	case "orders":
		if copies && add(30, "children: [{table: items, omit: note}]") {
			rule.omit = append(rule.omit, "items.note")
		} else {
			add(60, "children: [{table: items}]")
		}
		if archives {
			add(20, pick(r, `search: {all: "to_jsonb(orders)::text"}`, "search: {ip: ip}", "search: {digits: digits}"))
		}
		add(10, "keep_last: {rows: 1, per: [person]}")
	case "notes":
		add(60, "partitions: drop")
	}
	if columns := marked[rule.table]; copies && columns != nil && add(35, "omit: "+columns[0]) {
		rule.omit = append(rule.omit, rule.table+"."+columns[0])
	}
}

func (rule invented) String() string {
	keys := append([]string{"name: " + rule.name, "table: " + rule.table}, rule.more...)
	if rule.action != "keep" {
		keys = append(keys, "action: "+rule.action)
	}
	if rule.where != "" {
		keys = append(keys, fmt.Sprintf("where: %q", rule.where))
	}
	if rule.unless != "" {
		keys = append(keys, fmt.Sprintf("unless: %q", rule.unless))
	}
	if rule.after != nil {
		keys = append(keys, "after: ["+strings.Join(rule.after, ", ")+"]")
	}
	return "{" + strings.Join(keys, ", ") + "}"
}
