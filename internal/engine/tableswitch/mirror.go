package tableswitch

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/replace"
	"github.com/ebb/ebb/internal/postgres"
)

// prefixOf starts the names of what one run builds beside its tables. Each table's scaffold has these parts:
//
//	twin    the survivors
//	tally   how many of the table's original rows have reached the twin, and why the mirror broke, if it did
//	log     in a child: the keys of parents whose families have yet to be brought over whole
//	mirror  the trigger function
//	marker  in the root: a row whose removal shows that the standbys have no older snapshot
//
// A table that others refer to has a numbered log and mirror for each of those.
func prefixOf(run int64) string { return fmt.Sprintf("ebb_switch_%d", run) }

// member is one table of the unit, with its scaffold.
type member struct {
	replace.Scaffold
	node     *plan.Node
	parent   *member
	children []*member
	// equals has the operator for each column of the primary key.
	equals []string
	// conflicted is set once the copy has found one of its rows in the twin.
	conflicted atomic.Bool
}

func membersOf(ctx context.Context, db postgres.Querier, rule *plan.Rule, run int64) ([]*member, error) {
	members := make([]*member, len(rule.Tables))
	for _, node := range rule.Nodes {
		m := &member{Scaffold: replace.Scaffold{Table: node.Table.Relation, Prefix: prefixOf(run)}, node: node}
		members[node.Slot] = m
		if node.Parent != nil {
			m.parent = members[node.Parent.Slot]
			m.parent.children = append(m.parent.children, m)
		}
		err := db.QueryRow(ctx, `
			SELECT ARRAY(SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
				FROM pg_index i, unnest(i.indclass::oid[]) WITH ORDINALITY u(class, place) JOIN pg_opclass c ON c.oid = u.class
				JOIN pg_amop a ON (a.amopfamily, a.amoplefttype, a.amoprighttype, a.amopstrategy) = (c.opcfamily, c.opcintype, c.opcintype, 3)
				JOIN pg_operator o ON o.oid = a.amopopr
				WHERE i.indrelid = $1 AND i.indisprimary ORDER BY u.place)`, m.Table.OID).Scan(&m.equals)
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

// sameKey compares the primary keys of two rows.
func (m *member) sameKey(a, b string) string {
	var terms []string
	for i, column := range m.node.Table.PrimaryKey() {
		terms = append(terms, fmt.Sprintf("%[1]s.%[3]s %[4]s %[2]s.%[3]s", a, b, postgres.Ident(column), m.equals[i]))
	}
	return strings.Join(terms, " AND ")
}

// sameImage compares two rows byte for byte, which needs no equality operator for their types.
func sameImage(a, b string, columns []string) string {
	return fmt.Sprintf("record_image_eq(ROW(%s), ROW(%s))", postgres.Idents(a, columns), postgres.Idents(b, columns))
}

// inTwin is true if the twin has a row with the key of the row under an alias.
func (m *member) inTwin(row string) string {
	return fmt.Sprintf("EXISTS (SELECT FROM %s AS ebb_twin WHERE %s OFFSET 0)", m.SQL("twin"), m.sameKey("ebb_twin", row))
}

// stored lists the columns that an INSERT can set.
func (m *member) stored() (names []string) {
	for _, column := range m.node.Table.Columns {
		if !column.Generated {
			names = append(names, column.Name)
		}
	}
	return names
}

// logStatements note each family that the rows of from, under an alias, belong to.
func (m *member) logStatements(row, from string) (statements []string) {
	add := func(child *member, columns []string) {
		keys := postgres.Idents(row, columns)
		statements = append(statements, fmt.Sprintf("INSERT INTO %s SELECT %s %s WHERE num_nulls(%[2]s) = 0", child.SQL("log"), keys, from))
	}
	if m.parent != nil {
		own, _ := m.node.JoinColumns()
		add(m, own)
	}
	for _, child := range m.children {
		_, own := child.node.JoinColumns()
		add(child, own)
	}
	return statements
}

// createTables makes the tally and the log, beside a twin that exists already.
func (m *member) createTables(ctx context.Context, tx pgx.Tx) error {
	sql := fmt.Sprintf("CREATE TABLE %s (arrived bigint NOT NULL, broken text);", m.SQL("tally"))
	if m.parent != nil {
		_, keys := m.node.JoinColumns()
		sql += createLog(m.SQL("log"), m.parent.Table, keys)
	}
	_, err := tx.Exec(ctx, sql)
	return err
}

// createLog makes a table for some columns of another. Only its owner sees its rows, and no publication can refuse their removal.
func createLog(name string, like catalog.Relation, columns []string) string {
	return fmt.Sprintf("CREATE TABLE %s AS SELECT %s FROM %s WITH NO DATA; ALTER TABLE %[1]s ENABLE ROW LEVEL SECURITY, REPLICA IDENTITY FULL",
		name, postgres.Idents("", columns), like.SQL())
}

// mirrorBody repeats each change in the twin, in the writer's own transaction, whether or not the
// row is due: a row that is touched survives, and batches judge it after the swap. So the policy's
// SQL never runs in the application's transactions.
//
// The old row is inserted first. That waits for a copy of it that is in flight, and makes a
// REPEATABLE READ writer fail where it would otherwise miss a copy made after its snapshot.
//
// Where a statement calls a function that changes the same row again, the two changes arrive in
// the wrong order. So each must find the version that it replaces, and the row that it leaves.
//
// The mirror touches no row but the writer's own.
const mirrorBody = `
	IF TG_OP = 'TRUNCATE' THEN
		INSERT INTO %[2]s VALUES (0, 'the table was truncated');
		RETURN NULL;
	END IF;
	IF TG_OP <> 'INSERT' THEN
		INSERT INTO %[1]s (%[3]s) VALUES (%[4]s) ON CONFLICT DO NOTHING;
		IF FOUND THEN
			INSERT INTO %[2]s VALUES (1);
		END IF;
		%[7]s
	END IF;
	CASE TG_OP
	WHEN 'INSERT' THEN
		INSERT INTO %[1]s (%[3]s) VALUES (%[5]s);
	WHEN 'UPDATE' THEN
		UPDATE %[1]s AS ebb_twin SET (%[3]s) = ROW(%[5]s) WHERE %[6]s;
	ELSE
		DELETE FROM %[1]s AS ebb_twin WHERE %[6]s;
	END CASE;
	IF NOT FOUND THEN
		INSERT INTO %[2]s VALUES (0, 'one statement changed a row twice');
	ELSIF TG_OP <> 'DELETE' THEN
		INSERT INTO %[2]s SELECT 0, 'one statement changed a row twice' WHERE NOT EXISTS (%[9]s);
		%[8]s
	END IF;`

// shielded wraps the body of a trigger function. Whatever goes wrong in it, such as a dropped column or a lock timeout, ends
// the switch and not the writer's transaction. The tally is then found by its OID if its schema has been renamed.
const shielded = `#variable_conflict use_variable
BEGIN
	%s
	RETURN NULL;
EXCEPTION WHEN serialization_failure THEN
	RAISE;
WHEN OTHERS THEN
	EXECUTE 'INSERT INTO ' || coalesce(to_regclass(%s), %d::oid::regclass)::text || ' VALUES (0, $1)'
		USING 'a change could not be made in the twin (SQLSTATE ' || SQLSTATE || ')';
	RETURN NULL;
END`

// createMirror makes the triggers. The caller must have locked writers out of the table.
func (m *member) createMirror(ctx context.Context, tx pgx.Tx) error {
	log := func(row string) string { return strings.Join(append(m.logStatements(row, ""), "NULL;"), ";\n") }
	columns := m.stored()
	body := fmt.Sprintf(mirrorBody, m.SQL("twin"), m.SQL("tally"), postgres.Idents("", columns),
		postgres.Idents("OLD", columns), postgres.Idents("NEW", columns), m.sameKey("ebb_twin", "OLD")+" AND "+sameImage("ebb_twin", "OLD", columns),
		log("OLD"), log("NEW"), fmt.Sprintf("SELECT FROM ONLY %s AS ebb_live WHERE %s", m.Table.SQL(), m.sameKey("ebb_live", "NEW")))
	return m.createTriggers(ctx, tx, "mirror", body, m.Table, "INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW", "TRUNCATE ON %s")
}

// createTriggers makes a function of the scaffold, and has it run after some events on a table.
func (m *member) createTriggers(ctx context.Context, tx pgx.Tx, part, body string, on catalog.Relation, events ...string) error {
	// Checks and indexes may call functions that rely on the usual search path.
	var path []string
	var tally uint32
	if err := tx.QueryRow(ctx, `SELECT current_schemas(false)::text[], $1::text::regclass::oid`, m.SQL("tally")).Scan(&path, &tally); err != nil {
		return err
	}
	statements := []string{
		fmt.Sprintf("CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, %s, pg_temp AS %s",
			m.SQL(part), postgres.Idents("", append(path, m.Table.Schema)), postgres.Literal(fmt.Sprintf(shielded, body, postgres.Literal(m.SQL("tally")), tally))),
		fmt.Sprintf("REVOKE ALL ON FUNCTION %s FROM PUBLIC", m.SQL(part)),
	}
	for i, event := range events {
		// Triggers fire in the order of their names, and the user's may change the row again.
		name := postgres.Ident(fmt.Sprintf("!%s_%d", m.Name(part), i))
		statements = append(statements, fmt.Sprintf("CREATE TRIGGER %s AFTER %s EXECUTE FUNCTION %s()", name, fmt.Sprintf(event, on.SQL()), m.SQL(part)),
			fmt.Sprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s", on.SQL(), name))
	}
	return replace.Run(ctx, tx, statements...)
}

// tally returns how many of the table's original rows have reached the twin. A broken mirror ends the switch.
func (m *member) tally(ctx context.Context, tx pgx.Tx) (arrived int64, err error) {
	var broken *string
	err = tx.QueryRow(ctx, "SELECT coalesce(sum(arrived), 0)::bigint, min(broken) FROM "+m.SQL("tally")).Scan(&arrived, &broken)
	if broken != nil {
		return 0, abandoned(fmt.Sprintf("in %s, %s", m.Table, *broken))
	}
	return arrived, err
}
