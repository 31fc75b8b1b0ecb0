// Package move finds, checks and makes the tables to which a rule moves its units.
package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Target is where one table's rows go.
type Target struct {
	// Table is nil while the target is missing.
	Table *catalog.Table
	// Name is its quoted, qualified name.
	Name string
	// Columns are those that are written. The target computes the others as the source does.
	Columns []string

	source *catalog.Table
	schema string
}

// Targets has one for each table of a unit.
type Targets []Target

// Find looks for the tables of the same names in a schema. A mistake is a *policy.Error.
func Find(ctx context.Context, tables *catalog.Catalog, sources []*catalog.Table, schema string, at policy.Position) (targets Targets, err error) {
	for i, source := range sources {
		if twin := slices.IndexFunc(sources[:i], func(other *catalog.Table) bool { return other.Name == source.Name }); twin >= 0 {
			return nil, at.Errorf("%s and %s would both move to one table in %s: rename one, or leave one out of the rule", sources[twin], source, schema)
		}
		target := Target{Name: postgres.Ident(schema, source.Name), source: source, schema: schema}
		if target.Table, err = tables.Find(ctx, schema, source.Name); err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return nil, err
		}
		if target.Table != nil && slices.ContainsFunc(sources, func(other *catalog.Table) bool { return other.Overlaps(target.Table.OID) }) {
			return nil, at.Errorf("the rule would move rows to %s, from which it removes them: give it another schema in to", target.Table)
		}
		for _, column := range source.Columns {
			if !column.Generated || !target.computes(column.Name) {
				target.Columns = append(target.Columns, column.Name)
			}
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func (t Target) computes(column string) bool {
	return t.Table != nil && t.Table.Column(column) != nil && t.Table.Column(column).Generated
}

// Marked lists the columns by which an undo finds a moved row again: its key if that is unique in the target, and else all.
func (t Target) Marked() (columns []string, keyed bool) {
	key := t.source.PrimaryKey()
	unwritten := func(column string) bool { return !slices.Contains(t.Columns, column) }
	if len(key) == 0 || slices.ContainsFunc(key, unwritten) || t.Table != nil && !t.Table.UniqueBy(key) {
		return t.Columns, false
	}
	return key, true
}

// MarkSQL hashes a list of values to a bigint.
func MarkSQL(values string) string { return "hashtextextended(concat(ROW(" + values + ")), 0)" }

// Missing reports whether any target has yet to be made.
func (all Targets) Missing() bool {
	return slices.ContainsFunc(all, func(t Target) bool { return t.Table == nil })
}

// Obstacles say why the target could not hold the rows as they are, each with its remedy.
func (t Target) Obstacles() (obstacles []string) {
	if t.Table == nil {
		return nil
	}
	if kind := t.Table.Members[0].Kind; kind != catalog.KindTable && kind != catalog.KindPartitioned {
		return []string{fmt.Sprintf("%s is not an ordinary table: rename it, and ebb makes one", t.Table)}
	}
	durable := slices.ContainsFunc(t.source.Members, func(m catalog.Member) bool { return m.Kind == catalog.KindTable && !m.Unlogged })
	for _, member := range t.Table.Members {
		if durable && member.Unlogged {
			obstacles = append(obstacles, fmt.Sprintf("%s is unlogged, so a crash would lose the moved rows: run ALTER TABLE %[1]s SET LOGGED", member))
		}
	}
	for _, name := range t.Columns {
		from, to := t.source.Column(name), t.Table.Column(name)
		switch {
		case to == nil:
			obstacles = append(obstacles, fmt.Sprintf("%s lacks column %s of %s: rename its column too, or run ALTER TABLE %[1]s ADD %[4]s %[5]s",
				t.Table, name, t.source, postgres.Ident(name), from.Type))
		case to.Type != from.Type:
			obstacles = append(obstacles, fmt.Sprintf("column %s is %s in %s but %s in %s, which could change its values: run ALTER TABLE %[5]s ALTER %[6]s TYPE %[2]s",
				name, from.Type, t.source, to.Type, t.Table, postgres.Ident(name)))
		case to.Generated:
			obstacles = append(obstacles, fmt.Sprintf("%s computes column %s, which would lose its values: run ALTER TABLE %[1]s ALTER %[3]s DROP EXPRESSION",
				t.Table, name, postgres.Ident(name)))
		}
	}
	return obstacles
}

// Clashes are conditions on a source's row, each true if the target has one of its unique keys already.
func (t Target) Clashes(row string) (clashes []string) {
	if t.Table == nil {
		return nil
	}
	for _, index := range t.Table.Indexes {
		unwritten := func(column string) bool { return !slices.Contains(t.Columns, column) }
		if index.Table != t.Table.OID || !index.Unique || index.Partial || index.Exclusion || slices.ContainsFunc(index.Columns, unwritten) {
			continue
		}
		clashes = append(clashes, fmt.Sprintf("EXISTS (SELECT FROM %s AS ebb_target WHERE (%s) = (%s) OFFSET 0)",
			t.Name, postgres.Idents("ebb_target", index.Columns), postgres.Idents(row, index.Columns)))
	}
	return clashes
}

// Make creates the missing targets, with their sources' columns and primary keys.
func (all Targets) Make(ctx context.Context, pool *pgxpool.Pool) error {
	err := postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Write(ctx, pool, postgres.CatalogTimeout, func(tx pgx.Tx) error { return all.make(ctx, tx) })
	})
	if err != nil {
		return fmt.Errorf("make the tables in schema %s: %w: ebb doctor lists the grants that the role lacks", all[0].schema, err)
	}
	return nil
}

func (all Targets) make(ctx context.Context, tx pgx.Tx) error {
	// IF NOT EXISTS alone fails when two rules make the same schema at once.
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('ebb move', 0))`); err != nil {
		return err
	}
	var found bool
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)`, all[0].schema).Scan(&found); err != nil {
		return err
	}
	var script string
	if !found {
		script = "CREATE SCHEMA " + postgres.Ident(all[0].schema) + ";"
	}
	for _, t := range all {
		if t.Table == nil {
			script += t.definition("LIKE " + t.source.SQL() + " INCLUDING STORAGE INCLUDING COMPRESSION")
			script += ledger.CommentOnCopy(ledger.Copying{Source: t.source.Relation, Target: catalog.Relation{Schema: t.schema, Name: t.source.Name}})
		}
	}
	_, err := tx.Exec(ctx, script)
	return err
}

// Definitions make the missing targets in any database, also in one that lacks their sources.
func (all Targets) Definitions() []string {
	statements := []string{"CREATE SCHEMA IF NOT EXISTS " + postgres.Ident(all[0].schema) + ";"}
	for _, t := range all {
		var columns []string
		for _, column := range t.source.Columns {
			columns = append(columns, postgres.Ident(column.Name)+" "+column.Type)
		}
		if t.Table == nil {
			statements = append(statements, t.definition(strings.Join(columns, ", ")))
		}
	}
	return statements
}

// definition gives a target with no key a replica identity, or a publication would refuse an undo and an erasure in it.
func (t Target) definition(columns string) string {
	if key := t.source.PrimaryKey(); key != nil && t.source.UniqueBy(key) {
		return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s, PRIMARY KEY (%s));", t.Name, columns, postgres.Idents("", key))
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s); ALTER TABLE %[1]s REPLICA IDENTITY FULL;", t.Name, columns)
}
