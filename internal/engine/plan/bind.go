package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/suggest"
)

// binder finds the tables and columns that a policy names.
type binder struct {
	tx      pgx.Tx
	catalog *catalog.Catalog
	asOf    time.Time
	// edges are the ties between parents and children in all of the policy's rules.
	edges []edge
}

// newBinder sets the savepoint to which try goes back.
func newBinder(ctx context.Context, tx pgx.Tx, asOf time.Time) (*binder, error) {
	_, err := tx.Exec(ctx, "SAVEPOINT ebb_bind")
	return &binder{tx: tx, catalog: catalog.New(tx), asOf: asOf}, err
}

// try tells a mistake in users' SQL or names from any other error, and leaves the transaction usable after one.
func (b *binder) try(ctx context.Context, outcome error) (mistake *policy.Error, err error) {
	mistake, ok := errors.AsType[*policy.Error](outcome)
	if !ok {
		return nil, outcome
	}
	_, err = b.tx.Exec(ctx, "ROLLBACK TO SAVEPOINT ebb_bind")
	return mistake, err
}

func (b *binder) bind(ctx context.Context, source *policy.Rule) (*Rule, error) {
	table, err := b.table(ctx, source.Table)
	if err != nil {
		return nil, err
	}
	rule := &Rule{Rule: source, AsOf: b.asOf, Cutoff: source.Keep.Period.Before(b.asOf)}
	rule.Root = rule.addNode(table, nil, link{})
	if err := b.bindChildren(ctx, rule, rule.Root, source.Children); err != nil {
		return nil, err
	}
	if err := b.bindTombstone(ctx, rule); err != nil {
		return nil, err
	}
	for _, name := range source.KeptBy {
		expected, err := b.table(ctx, name)
		if err != nil {
			return nil, err
		}
		rule.keptBy = append(rule.keptBy, expected)
	}
	if table.Members[0].RowSecurity {
		return rule, nil // no statement on the table even parses; findObstacles says why
	}
	if err := b.checkFragments(ctx, rule); err != nil {
		return nil, err
	}
	if !source.Keep.Forever {
		rule.age, err = b.bindAge(ctx, rule)
	}
	return rule, err
}

func (b *binder) table(ctx context.Context, name policy.TableName) (*catalog.Table, error) {
	table, err := FindTable(ctx, b.catalog, name)
	if err == nil && table.Schema == "ebb" {
		return nil, name.At.Errorf("%s is part of ebb's own ledger: name one of your tables", table)
	}
	return table, err
}

// FindTable reads the table that a user named. If there is none, the error is a *policy.Error.
func FindTable(ctx context.Context, tables *catalog.Catalog, name policy.TableName) (*catalog.Table, error) {
	table, err := tables.Find(ctx, name.Schema, name.Name)
	if errors.Is(err, catalog.ErrNotFound) {
		known, err := tables.Names(ctx)
		if err != nil {
			return nil, err
		}
		return nil, name.At.Errorf("table %q not found%s", name.String(), tableHint(name, known))
	}
	if err != nil {
		return nil, err
	}
	for _, member := range table.Members {
		if member.Kind != catalog.KindTable && member.Kind != catalog.KindPartitioned {
			return nil, name.At.Errorf("%s is not an ordinary table: name one that stores its rows in this database", member)
		}
	}
	return table, nil
}

func tableHint(name policy.TableName, known []string) string {
	for _, store := range dbschema.Stores() {
		if store.Schema() == name.Schema {
			return ": run ebb migrate --store " + store.Name()
		}
	}
	for _, other := range known {
		if strings.HasSuffix(other, "."+name.Name) {
			return fmt.Sprintf(": did you mean %q?", other)
		}
	}
	if hint := suggest.Hint(name.String(), known); hint != "" {
		return hint
	}
	return ": check its schema, and that this is the right database"
}

func column(table *catalog.Table, name policy.ColumnName) (*catalog.Column, error) {
	if found := table.Column(name.Name); found != nil {
		return found, nil
	}
	hint := suggest.Hint(name.Name, table.ColumnNames())
	if hint == "" {
		hint = ": it has " + strings.Join(table.ColumnNames(), ", ")
	}
	return nil, name.At.Errorf("column %q not found in %s%s", name.Name, table, hint)
}

func checkPairs(pairs []policy.ColumnPair, own, source *catalog.Table) error {
	for _, pair := range pairs {
		if _, err := column(own, pair.Own); err != nil {
			return err
		}
		if _, err := column(source, pair.Source); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rule) addNode(table *catalog.Table, parent *Node, join link) *Node {
	slot := slices.Index(r.Tables, table)
	if slot < 0 {
		slot = len(r.Tables)
		r.Tables = append(r.Tables, table)
	}
	node := &Node{Table: table, Parent: parent, Slot: slot, number: len(r.Nodes), link: join}
	r.Nodes = append(r.Nodes, node)
	if parent != nil {
		parent.Children = append(parent.Children, node)
	}
	return node
}

func (b *binder) bindChildren(ctx context.Context, rule *Rule, parent *Node, children []policy.Child) error {
	for _, child := range children {
		table, err := b.table(ctx, child.Table)
		if err != nil {
			return err
		}
		for _, other := range rule.Tables {
			if other != table && other.Overlaps(table.OID) {
				return child.Table.At.Errorf("%s and %s share rows: name the same one of the two throughout the rule", table, other)
			}
		}
		join, err := findLink(child, table, parent.Table)
		if err != nil {
			return err
		}
		if err := b.bindChildren(ctx, rule, rule.addNode(table, parent, join), child.Children); err != nil {
			return err
		}
	}
	return nil
}

func findLink(child policy.Child, table, parent *catalog.Table) (link, error) {
	var keys []link
	for _, key := range parent.Inbound {
		if candidate := linkOf(key); table.Overlaps(key.From) && !slices.ContainsFunc(keys, candidate.equals) {
			keys = append(keys, candidate)
		}
	}
	const remedy = "say which columns match with join: {child_column: parent_column}"
	switch {
	case len(child.Join) > 0:
	case len(keys) == 1:
		return keys[0], nil
	case len(keys) == 0:
		return nil, child.Table.At.Errorf("%s has no foreign key to %s: %s", table, parent, remedy)
	default:
		return nil, child.Table.At.Errorf("%s has %d foreign keys to %s: %s", table, len(keys), parent, remedy)
	}
	var join link
	for _, pair := range child.Join {
		join = append(join, match{child: pair.Own.Name, parent: pair.Source.Name, operator: "="})
	}
	if i := slices.IndexFunc(keys, join.equals); i >= 0 {
		return keys[i], nil
	}
	return join, checkPairs(child.Join, table, parent)
}

func (b *binder) bindTombstone(ctx context.Context, rule *Rule) (err error) {
	if rule.Tombstone == nil {
		return nil
	}
	if rule.TombstoneTable, err = b.table(ctx, rule.Tombstone.Table); err != nil {
		return err
	}
	for _, table := range rule.Tables {
		if table.Overlaps(rule.TombstoneTable.OID) {
			return rule.Tombstone.Table.At.Errorf("the rule removes rows from %s: put its tombstones in another table", table)
		}
	}
	return checkPairs(rule.Tombstone.Columns, rule.TombstoneTable, rule.Table())
}

func (b *binder) checkFragments(ctx context.Context, rule *Rule) error {
	if err := b.checkSearch(ctx, rule); err != nil {
		return err
	}
	if rule.Where != nil {
		if err := CheckCondition(ctx, b.tx, rule.Table(), "where", *rule.Where); err != nil {
			return err
		}
	}
	if rule.Unless != nil {
		return CheckCondition(ctx, b.tx, rule.Table(), "unless", *rule.Unless)
	}
	return nil
}

// CheckCondition has the server parse a condition on a table's rows. A mistake is a *policy.Error.
//
// Each fragment is checked with its own table alone in scope. Inside a larger statement, a
// misspelt column could quietly resolve to another table's.
func CheckCondition(ctx context.Context, tx pgx.Tx, table *catalog.Table, key string, condition policy.Fragment) error {
	b := binder{tx: tx}
	_, err := b.describe(ctx, condition.At, key, fmt.Sprintf("SELECT FROM %s WHERE (%s)", aliased(table), condition.SQL))
	return err
}

// typeOf returns the type of an expression on one row of the table.
func (b *binder) typeOf(ctx context.Context, table *catalog.Table, key string, value policy.Fragment) (uint32, error) {
	// The WHERE clause refuses aggregates and functions that return sets.
	fields, err := b.describe(ctx, value.At, key,
		fmt.Sprintf("SELECT (%[1]s) FROM %[2]s WHERE (%[1]s) IS NULL", value.SQL, aliased(table)))
	if err != nil {
		return 0, err
	}
	return fields[0].DataTypeOID, nil
}

func (b *binder) describe(ctx context.Context, at policy.Position, what, sql string) ([]pgconn.FieldDescription, error) {
	description, err := b.tx.Conn().PgConn().Prepare(ctx, "", sql, nil)
	if err == nil {
		return description.Fields, nil
	}
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || postgres.IsTransient(err) || postgres.IsLockTimeout(err) {
		return nil, err
	}
	message := server.Message
	switch {
	case server.Code == pgerrcode.UndefinedTable && strings.Contains(message, "FROM-clause"):
		message += ": refer to the table by its bare name"
	case server.Hint != "":
		message += " (" + server.Hint + ")"
	}
	return nil, at.Errorf("%s: %s", what, message)
}

// aliased puts a table into a FROM clause under the name by which fragments know it.
func aliased(table *catalog.Table) string {
	return table.SQL() + " AS " + postgres.Ident(table.Name)
}
