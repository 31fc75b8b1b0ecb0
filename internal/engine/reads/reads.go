// Package reads says which columns of which tables a piece of users' SQL reads.
//
// PostgreSQL's plan for the SQL is the authority. A plan leaves some things out: what the planner has folded
// away, the left side of a hashed IN, and the insides of functions. The names in the text make up for those.
package reads

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Reads is all that decides the value of an expression for one row.
type Reads struct {
	// Own are the columns of that row.
	Own []string
	// Sources are the other rows, which may be in the same table.
	Sources []Source
	// Relations are the tables and views that the text names, and those behind its views and functions.
	Relations []uint32
	// Bare has the names of those that it, or a function with no search path of its own, finds through the caller's.
	Bare []string
	// Unstable names a function of the user's that it calls and that is not immutable, or is "".
	Unstable string
	// Unseen names a function whose text does not show all that it reads, or is "". Sources then has every table.
	Unseen string
}

// Source is some rows of one table, and the columns that are read from them.
type Source struct {
	Table   *catalog.Table
	Columns []string
	// Filter has conditions that each row meets which has any bearing on the result. They know the row as FilterAlias.
	Filter []Term
}

// Term is a condition on one row alone.
type Term struct {
	SQL     string
	Columns []string
}

// FilterAlias is the name by which a Term knows its row.
const FilterAlias = "ebb_read"

// Analyzer answers in one transaction, and remembers its answers. It leaves the transaction as it found it.
type Analyzer struct {
	tx      pgx.Tx
	tables  *catalog.Catalog
	known   map[string]Reads
	objects map[reference][]object
	// unnamed is nil until the catalog has been asked.
	unnamed *[]unnamedCall
	// shared is the analyzer for names outside the tenant, once there is one.
	shared *Analyzer
}

// New returns an analyzer that finds names as the transaction does.
func New(tx pgx.Tx, tables *catalog.Catalog) *Analyzer {
	return &Analyzer{tx: tx, tables: tables, known: map[string]Reads{}, objects: map[reference][]object{}}
}

// Tables is the catalog in which the analyzer finds tables.
func (a *Analyzer) Tables() *catalog.Catalog { return a.tables }

// Tx is the transaction in which the analyzer answers.
func (a *Analyzer) Tx() pgx.Tx { return a.tx }

// OutsideTenant runs an analysis of SQL that belongs to no tenant, under the role's own search path.
func (a *Analyzer) OutsideTenant(ctx context.Context, work func(*Analyzer) error) error {
	if postgres.TenantOf(ctx).Schema == "" {
		return work(a)
	}
	if a.shared == nil {
		a.shared = New(a.tx, catalog.New(a.tx))
	}
	if _, err := a.tx.Exec(ctx, "SAVEPOINT ebb_shared; SET LOCAL search_path TO DEFAULT"); err != nil {
		return err
	}
	err := work(a.shared)
	_, back := a.tx.Exec(ctx, "ROLLBACK TO ebb_shared; RELEASE ebb_shared")
	return cmp.Or(err, back)
}

// Of analyses an expression that knows a row of the table by an alias. Where the server gives no plan, because the
// role lacks a grant or the SQL is broken, it goes by the text alone, which errs toward more.
func (a *Analyzer) Of(ctx context.Context, table *catalog.Table, alias, sql string) (Reads, error) {
	key := fmt.Sprintf("%d %q %s", table.OID, alias, sql)
	if known, ok := a.known[key]; ok {
		return known, nil
	}
	text, err := a.follow(ctx, sql, "")
	if err != nil {
		return Reads{}, err
	}
	plan, err := a.explain(ctx, table, alias, sql)
	if err != nil {
		return Reads{}, err
	}
	found := Reads{Own: Mentioned(table.ColumnNames(), alias, sql)}
	if plan != nil {
		if found, err = a.readPlan(ctx, *plan, table, alias, text); err != nil {
			return Reads{}, err
		}
	}
	if found, err = a.addUnseen(ctx, text.complete(found, alias, plan != nil && plan.hidesColumns()), text); err != nil {
		return Reads{}, err
	}
	a.known[key] = found
	return found, nil
}

// OfText is Of for SQL whose own table is not at hand, so it finds only the other rows. If schemas is a
// regular expression, bare names mean the views and functions of all the schemas that match it.
func (a *Analyzer) OfText(ctx context.Context, sql, schemas string) (Reads, error) {
	text, err := a.follow(ctx, sql, schemas)
	if err != nil {
		return Reads{}, err
	}
	return a.addUnseen(ctx, text.complete(Reads{}, "", true), text)
}

// MayReadOtherRows reports whether only an analysis can tell if some SQL reads more than its own row.
func MayReadOtherRows(sql string) bool {
	return slices.ContainsFunc(policy.NamesIn(sql), func(name policy.Name) bool { return name.Use == policy.UseTable || name.Use == policy.UseCall })
}

// NamesTable reports whether some SQL has a subquery on a table or a view.
func NamesTable(sql string) bool {
	return slices.ContainsFunc(policy.NamesIn(sql), func(name policy.Name) bool { return name.Use == policy.UseTable })
}

// Mentioned lists those of a row's columns that some SQL may read, by its text. It serves rows that are in no table, such as archived ones.
func Mentioned(columns []string, alias, sql string) []string {
	return namedColumns(columns, policy.NamesIn(sql), func(name policy.Name) bool { return name.Qualifier() == "" || name.Qualifier() == alias }, alias)
}

// namedColumns lists the columns that some of the names spell, or all if one of those stands for the whole row.
func namedColumns(columns []string, names []policy.Name, counts func(policy.Name) bool, alias string) []string {
	named := map[string]bool{}
	for _, name := range names {
		if name.Use != policy.UseValue || !counts(name) {
			continue
		}
		// An alias with something after it that is no column is t.*, or a function of the row.
		isRow := name.Qualifier() == "" && name.Last() == alias || name.Qualifier() == alias
		if isRow && !slices.Contains(columns, name.Last()) {
			return columns
		}
		named[name.Last()] = true
	}
	return slices.DeleteFunc(slices.Clone(columns), func(column string) bool { return !named[column] })
}

// WithDerived adds to some columns of a table those that are computed from them.
func WithDerived(table *catalog.Table, columns []string) []string {
	all := slices.Clone(columns)
	for _, column := range table.Columns {
		if column.Formula != "" && Share(ingredients(table, column), columns) != "" {
			all = union(all, []string{column.Name})
		}
	}
	return all
}

// ingredients lists what a column is computed from. Triggers that name it may fill it from any column that they name.
func ingredients(table *catalog.Table, column catalog.Column) (named []string) {
	if column.Generated {
		return Mentioned(table.ColumnNames(), table.Name, column.Formula)
	}
	for _, name := range policy.NamesInProgram(column.Formula) {
		named = append(named, name.Last())
	}
	if !slices.Contains(named, column.Name) {
		return nil
	}
	return named
}

// Share returns a column that is in both lists, or "".
func Share(some, others []string) string {
	if i := slices.IndexFunc(some, func(column string) bool { return slices.Contains(others, column) }); i >= 0 {
		return some[i]
	}
	return ""
}

func union(some, more []string) []string {
	for _, column := range more {
		if !slices.Contains(some, column) {
			some = append(slices.Clip(some), column)
		}
	}
	return some
}

// add merges a source into one with the same rows, if there is one.
func (r *Reads) add(source Source) {
	i := slices.IndexFunc(r.Sources, func(known Source) bool {
		return known.Table == source.Table && slices.EqualFunc(known.Filter, source.Filter, func(a, b Term) bool { return a.SQL == b.SQL })
	})
	if i < 0 {
		r.Sources = append(r.Sources, source)
		return
	}
	r.Sources[i].Columns = union(r.Sources[i].Columns, source.Columns)
}
