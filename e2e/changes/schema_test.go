package changes

import (
	"fmt"
	"slices"
	"strings"
)

type shape string

const (
	plain       shape = "plain"
	partitioned shape = "partitioned"
	inherited   shape = "inherited"
)

type column struct {
	name string
	// text says that a column of numbers has been retyped.
	text bool
}

// in is the condition that the column has one of the values.
func (c *column) in(values ...int) string {
	var list []string
	for _, value := range values {
		if c.text {
			list = append(list, fmt.Sprintf("'%d'", value))
		} else {
			list = append(list, fmt.Sprint(value))
		}
	}
	return fmt.Sprintf("%s IN (%s)", c.name, strings.Join(list, ", "))
}

type table struct {
	schema, name string
	// firstName never changes. Partitions and heirs are named after it, and stay in public.
	firstName string
	shape     shape
	// hasDefault gives a partitioned table a place for NULL ages.
	hasDefault bool
	empty      bool
	ageKind    *ageKind
	// All tables start with the same column names, so that a stale name can come to mean another table's column.
	age, kind, spared, tag, link column
	parent, child                *table
	// onDelete is the action of the foreign key to the parent. Without one, the policy has a join.
	onDelete string
	trigger  trigger
	// referrers are the tables outside the policy that have a foreign key to this one.
	referrers   []*referrer
	rebuilds    int
	formerNames []string
	// layouts counts the changes to the columns of a root and of its child.
	layouts int
	// keys are those that a root and its rules use.
	keys map[key]bool
	// narrowed and stamps say that the type of body, or a trigger, would change a restored row.
	narrowed, stamps bool
}

type referrer struct {
	name, onDelete string
	// targets has the ids of the rows that it referred to at first.
	targets map[int]int
}

const onCascade, onSetNull = "CASCADE", "SET NULL"

func (t *table) String() string { return t.schema + "." + t.name }

func (t *table) root() *table {
	if t.parent != nil {
		return t.parent
	}
	return t
}

// parts lists the table's partitions, oldest first and without the default one, or its heirs.
func (t *table) parts() (names []string) {
	for n := range map[shape]int{partitioned: len(partitionBounds) + 1, inherited: 2}[t.shape] {
		names = append(names, fmt.Sprintf("%s_part%d", t.firstName, n))
	}
	return names
}

type trigger string

const (
	noTrigger    trigger = "no"
	perRow       trigger = "a row"
	perStatement trigger = "a statement"
	// tallying is a child's trigger that updates its parent.
	tallying trigger = "a tallying"
)

// The functions name no table of the policy, so that no change breaks them.
const commonSQL = `
	CREATE SCHEMA moved;
	CREATE TABLE audit (id bigint);
	CREATE TABLE graves (row_id bigint);
	CREATE FUNCTION audit_row() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN INSERT INTO public.audit VALUES (OLD.id); RETURN OLD; END $$;
	CREATE FUNCTION audit_statement() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN INSERT INTO public.audit SELECT id FROM gone; RETURN NULL; END $$;
	CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS $$
		DECLARE parent regclass := (SELECT confrelid FROM pg_constraint WHERE conrelid = TG_RELID AND contype = 'f');
		BEGIN
			EXECUTE format('UPDATE %s SET touched = touched + 1 WHERE id = $1', parent) USING OLD.parent_copy;
			INSERT INTO public.audit VALUES (OLD.id);
			RETURN OLD;
		END $$;
	CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN IF NEW.id % 5 = 0 THEN NEW.body := 'stamped'; END IF; RETURN NEW; END $$;
	CREATE FUNCTION ids_in(name text) RETURNS SETOF bigint LANGUAGE plpgsql AS $$
		BEGIN RETURN QUERY EXECUTE 'SELECT id FROM ONLY ' || name; EXCEPTION WHEN undefined_table THEN END $$`

func (tr *trial) inventSchema(seed int) {
	const roots = 3
	tr.Exec(commonSQL)
	for n := range roots {
		keys, shape := tr.deal(seed*roots+n), pick(tr, plain, plain, partitioned, partitioned, inherited)
		// The usual seeds must show each key at work.
		sure := seed <= len(hands)/roots
		if sure && !slices.Contains(hands[(seed*roots+n)%len(hands)], dropsByID) {
			keys[dropsByID] = false
		}
		acts := keys[cascadeKey] || keys[unlinkKey]
		switch {
		case keys[dropsByID]:
			shape = partitioned
		case shape == partitioned && (acts || keys[keepLastKey]), shape == inherited && (keys[childWhere] || acts && sure):
			shape = plain
		}
		root := tr.inventTable(shape, nil, keys)
		if root.shape != inherited && tr.chance(50) || keys[childWhere] {
			root.child = tr.inventTable(plain, root, nil)
			root.child.empty = root.child.empty && (!sure || !keys[childWhere])
		}
		root.empty = root.empty && !sure
	}
}

func (tr *trial) inventTable(shape shape, parent *table, keys map[key]bool) *table {
	name := tr.freshName("table")
	t := &table{
		schema: "public", name: name, firstName: name, shape: shape, parent: parent, keys: keys,
		hasDefault: tr.chance(50), empty: tr.chance(12), ageKind: pick(tr, ageKinds...),
		age: column{name: "made_at"}, kind: column{name: "kind"}, spared: column{name: "spared"},
		tag: column{name: "tag"}, link: column{name: "parent_id"},
		trigger: pick(tr, noTrigger, noTrigger, noTrigger, perRow, perStatement),
	}
	if keys[uuidKey] {
		t.ageKind = uuid7
	} else if keys[snowflakeKey] {
		t.ageKind = snowflake
	}
	if parent != nil && parent.shape == plain && !parent.keys[childWhere] && tr.chance(80) {
		t.onDelete = pick(tr, "NO ACTION", onCascade)
		t.trigger = pick(tr, t.trigger, t.trigger, t.trigger, tallying)
	}
	tr.tables = append(tr.tables, t)

	sql := fmt.Sprintf(`CREATE TABLE %s (id bigint NOT NULL, made_at %s, kind int, spared boolean, tag int,
		parent_id bigint, parent_copy bigint, touched int DEFAULT 0, body text, secret text DEFAULT 'secret'`, t, t.ageKind.sqlType)
	switch {
	case shape != partitioned:
		sql += ", PRIMARY KEY (id));"
	case keys[dropsByID]:
		sql += ", PRIMARY KEY (id)) PARTITION BY RANGE (id);" +
			fmt.Sprintf("CREATE SEQUENCE IF NOT EXISTS public.row_ids; ALTER TABLE %s ALTER id SET DEFAULT nextval('public.row_ids');", t)
	case t.hasDefault:
		sql += fmt.Sprintf(") PARTITION BY RANGE (made_at); CREATE TABLE %s_rest PARTITION OF %s DEFAULT;", name, t)
	default:
		sql += ") PARTITION BY RANGE (made_at);"
	}
	index := pick(tr, "", "btree", "btree", "brin")
	if index != "" {
		sql += fmt.Sprintf("CREATE INDEX ON %s USING %s (made_at);", t, index)
	}
	if parent != nil && tr.chance(70) {
		sql += fmt.Sprintf("CREATE INDEX ON %s (parent_id);", t)
	}
	sql += t.foreignKeySQL() + t.triggerSQL(t.String())
	if shape == inherited {
		for _, heir := range t.parts() {
			sql += fmt.Sprintf("CREATE TABLE %s () INHERITS (%s);", heir, t)
			if t.trigger == perRow {
				sql += t.triggerSQL(heir)
			}
		}
	}
	tr.Exec(sql)
	tr.log("%s", sql)
	return t
}

func (t *table) foreignKeySQL() string {
	if t.onDelete == "" {
		return ""
	}
	return fmt.Sprintf("ALTER TABLE %s ADD FOREIGN KEY (%s) REFERENCES %s (id) ON DELETE %s;", t, t.link.name, t.parent, t.onDelete)
}

func (r *referrer) foreignKeySQL(to *table) string {
	return fmt.Sprintf("ALTER TABLE %s ADD FOREIGN KEY (target) REFERENCES %s (id) ON DELETE %s;", r.name, to, r.onDelete)
}

func (t *table) triggerSQL(on string) string {
	switch t.trigger {
	case perRow:
		return "CREATE TRIGGER audit AFTER DELETE ON " + on + " FOR EACH ROW EXECUTE FUNCTION audit_row();"
	case perStatement:
		return "CREATE TRIGGER audit AFTER DELETE ON " + on + " REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION audit_statement();"
	case tallying:
		return "CREATE TRIGGER audit BEFORE DELETE ON " + on + " FOR EACH ROW EXECUTE FUNCTION tally();"
	}
	return ""
}

// addPartitions makes those that are missing, as an application's own upkeep would.
func (tr *trial) addPartitions(t *table) {
	bounds := []string{"MINVALUE"}
	for n, days := range partitionBounds {
		if t.keys[dropsByID] {
			bounds = append(bounds, fmt.Sprint((n+1)*idsPerDay))
		} else {
			bounds = append(bounds, tr.daysAgo(t.ageKind, days))
		}
	}
	bounds = append(bounds, "MAXVALUE")
	for n, part := range t.parts() {
		tr.Exec(fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s PARTITION OF %s FOR VALUES FROM (%s) TO (%s)", part, t, bounds[n], bounds[n+1]))
	}
}
