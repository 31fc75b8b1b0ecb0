package people_test

import (
	"fmt"
	"slices"
	"strings"
)

// design is what a trial's schema, rules and subject are made from. Remedies change the subject's part.
type design struct {
	home    string
	schemas []string
	// With numbers for IDs, each tenant has people of its own under the same IDs.
	tenants, numbers                      bool
	ring, shared, keyedItems, trail, view bool
	// orders says how a rule takes them, and actions has the other tables' rules.
	orders  string
	actions map[string]string
	backups bool

	keepsUsers, cascades bool
	// listed has what remedies have added to the subject, and copies the schemas of moved and restored tables among that.
	listed map[string]bool
	copies []string
}

// The ways in which a rule takes orders.
const (
	together   = "archived with their items"
	itemsFirst = "archived after their items"
	itemsStay  = "archived without their items"
	moved      = "moved"
	undoable   = "deleted with undo"
)

func (tr *trial) invent() {
	d := design{home: "app", tenants: tr.chance(4), numbers: tr.chance(2), ring: tr.chance(2), trail: tr.chance(3), view: tr.chance(4), backups: tr.chance(3)}
	if d.orders = pick(tr, together, together, itemsFirst, itemsFirst, itemsStay, moved, undoable); d.tenants {
		if d.home = "t_a"; d.orders == moved {
			d.orders = together
		}
	}
	d.shared = d.orders != itemsFirst && d.orders != itemsStay && tr.chance(2)
	d.keyedItems = d.orders != itemsStay && !tr.chance(3)
	d.keepsUsers, d.cascades = tr.chance(4), d.keyedItems && tr.chance(3)
	d.actions = map[string]string{
		"events":   pick(tr, "archive", "delete, tombstone: {table: @gone, columns: {uid: uid, payload: payload, note: note}}"),
		"messages": pick(tr, "archive", "delete, undo: 7d", "redact, set: {note: null}"),
		"comments": pick(tr, "archive", "archive", ""), "invoices": pick(tr, "archive", ""), "chats": pick(tr, "archive", ""), "journal": pick(tr, "archive", ""),
	}
	d.listed = map[string]bool{"tenants": d.tenants && (d.numbers || tr.chance(2)), "comments": tr.chance(2), "users": tr.chance(2)}
	tr.design = d
}

func when(is bool, text string) string {
	if is {
		return text
	}
	return ""
}

// tables are those that people have rows in, parents first.
var tables = []string{"users", "orders", "items", "transfers", "invoices", "comments", "messages", "chats", "journal", "events"}

// addSchema makes the tables, and gives five people rows in them.
func (tr *trial) addSchema(schema string) {
	columns := map[string]string{
		"users":     "id $id PRIMARY KEY, email text UNIQUE, invited_by $id REFERENCES @users ON DELETE SET NULL, last_order int",
		"orders":    "who $id REFERENCES @users",
		"items":     "of int" + when(tr.keyedItems, " REFERENCES @orders ON DELETE CASCADE"),
		"transfers": "parties $id[], source int" + when(tr.shared, " REFERENCES @orders") + ", target int" + when(tr.shared, " REFERENCES @orders"),
		"invoices":  "who $id REFERENCES @users ON DELETE SET NULL, loud text GENERATED ALWAYS AS (note || '!') STORED",
		"comments":  "who $id, draft bool, parent int REFERENCES @comments ON DELETE SET NULL",
		"messages":  "sender $id, recipient $id", "chats": "members $id[]", "journal": "who $id", "events": "payload jsonb",
	}
	sql := "CREATE SCHEMA " + schema + "; CREATE TABLE @gone (uid int, payload jsonb, note text); CREATE TABLE @trail (uid int, who $id, note text);"
	for _, table := range tables {
		sql += fmt.Sprintf("CREATE TABLE @%s (uid int, note text, at timestamptz, %s%s);", table, when(table != "users", "id int PRIMARY KEY, "), columns[table])
	}
	sql += when(tr.ring, "ALTER TABLE @users ADD FOREIGN KEY (last_order) REFERENCES @orders;") + when(tr.trail, `
		CREATE FUNCTION @copy_old() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO @trail VALUES (old.uid, old.id, old.note); RETURN NULL; END $$;
		CREATE TRIGGER copy_old AFTER DELETE OR UPDATE OF note ON @users FOR EACH ROW EXECUTE FUNCTION @copy_old();`)
	tr.Exec(strings.NewReplacer("@", schema+".", "$id", map[bool]string{true: "int", false: "text"}[tr.numbers]).Replace(sql))
	for n := range 5 {
		if schema == tr.home || tr.numbers {
			tr.join(schema, tr.newPerson(tr.idOf(n+1)))
		} else {
			tr.join(schema, tr.people[n])
		}
	}
	if tr.schemas = append(tr.schemas, schema); tr.view && schema == tr.home {
		tr.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW %s.directory AS SELECT email FROM %[1]s.users", schema))
	}
}

func (tr *trial) policy() string {
	return "archive: {url: archive}\nrules:\n" + tr.rules() + "subjects:\n  person:\n" + tr.subject()
}

// in writes entries or rules for one schema, or for all tenants if that is "".
func in(schema string, lines ...string) (text string) {
	for _, line := range slices.DeleteFunc(lines, func(line string) bool { return line == "" }) {
		text += "    - {" + strings.ReplaceAll(line, "@", when(schema != "", schema+".")) + when(schema == "", ", schemas: t_*") + "}\n"
	}
	return text
}

const (
	itemsChild     = "{table: @items, join: {of: id}}"
	transfersChild = ", {table: @transfers, join: {source: id}}, {table: @transfers, join: {target: id}}"
)

func (tr *trial) rules() string {
	rule := func(table, action string) string {
		return when(action != "", fmt.Sprintf("name: %s, table: @%[1]s, age: at, keep: 1d, brake: off, action: %s", table, action))
	}
	children := ", children: [" + itemsChild + when(tr.shared, transfersChild) + "]"
	lines := []string{rule("items", when(tr.orders == itemsFirst, "archive")), rule("orders", map[string]string{
		together: "archive" + children, itemsFirst: "archive, after: items", itemsStay: "archive", moved: "move, to: cold" + children, undoable: "delete, undo: 7d" + children,
	}[tr.orders])}
	for _, table := range tables {
		lines = append(lines, rule(table, tr.actions[table]))
	}
	return in(when(!tr.tenants, tr.home), lines...)
}

func (tr *trial) subject() string {
	user := "table: @users, by: id, erase: delete, unlink: [@invoices" + when(tr.listed["users"], ", @users") + "]"
	if tr.keepsUsers {
		user = "table: @users, by: id, erase: redact, set: {note: null, email: null, last_order: null}"
	}
	text := in(when(!tr.listed["tenants"], tr.home), append(tr.entries(tr.cascades && !tr.shared, true, tr.shared, tr.listed["comments"]), user,
		when(tr.listed["trail"], "table: @trail, by: who, erase: delete"), when(tr.listed["gone"], `table: @gone, by: {sql: "payload->>'who'"}, erase: delete`))...)
	for _, schema := range tr.copies {
		has := func(table string) bool { return tr.Text("SELECT to_regclass($1)::text", schema+"."+table) != "" }
		text += in(schema, slices.DeleteFunc(tr.entries(false, has("items"), has("transfers"), false), func(entry string) bool {
			table, _, _ := strings.Cut(strings.TrimPrefix(entry, "table: @"), ",")
			return entry == "" || !has(table)
		})...)
	}
	return text
}

// entries are those that a copy of the tables needs too.
func (tr *trial) entries(cascade, items, transfers, unlink bool) []string {
	children := when(items, ", children: ["+itemsChild+when(transfers, transfersChild)+"]")
	if cascade {
		children = ", cascade: true"
	}
	return []string{
		"table: @orders, by: who, erase: delete" + children,
		when(transfers && tr.listed["transfers"], "table: @transfers, by: parties, erase: delete"),
		"table: @invoices, by: who, erase: redact, set: {note: null}",
		"table: @comments, by: who, where: draft, erase: delete" + when(unlink, ", unlink: @comments"),
		"table: @comments, by: who, where: not draft, erase: redact, set: {who: null, note: null}",
		"table: @messages, by: sender, erase: delete", "table: @messages, by: recipient, erase: delete",
		"table: @chats, by: members, erase: remove",
		"table: @journal, by: who, erase: retain, reason: law",
		`table: @events, by: {sql: "payload->>'who'"}, erase: delete`,
	}
}
