package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

func nameOf(table format.Table) tableName { return tableName{table.Schema, table.Name} }

// target is the table that takes one archived table's rows.
type target struct {
	// Live is nil in a dry run into a table that does not exist yet.
	*search.Live
	display string
	// forms are the table's entries in the chosen segments, the latest first.
	forms      []format.Table
	references []reference
	// fixed has the columns of built-in types, and inheritors the tables that its rows came from.
	fixed      map[string]string
	inheritors map[tableName]*search.Live
	// hold is nil for a table whose rows need none.
	hold *hold
}

// reference is a foreign key that leaves a target.
type reference struct {
	catalog.ForeignKey
	to *search.Live
}

func (r *restorer) targetOf(table format.Table) *target { return r.targets[nameOf(table)] }

func (r *restorer) keyless(pick *search.Pick) bool {
	root, key := r.targetOf(pick.Tables[0]), pick.Tables[0].Key
	return root.Live != nil && (!root.HasColumns(key) || r.Into != "" && !root.UniqueBy(key))
}

// findTargets finds or makes a table for each archived one, and lists them in the outcome.
func (r *restorer) findTargets(ctx context.Context, picks []*search.Pick, outcome *ledger.RestoreOutcome) error {
	r.targets = map[tableName]*target{}
	var names []tableName
	for _, pick := range picks {
		for _, table := range pick.Tables {
			if r.targetOf(table) == nil {
				r.targets[nameOf(table)], names = &target{}, append(names, nameOf(table))
			}
			r.targetOf(table).forms = append(r.targetOf(table).forms, table)
		}
	}
	for _, name := range names {
		if r.Into == name.schema || r.Into == "ebb" {
			return policy.Position{}.Errorf("--into %s is not beside the live tables and the ledger: name another schema, or leave it out", r.Into)
		}
	}
	if r.Into != "" {
		if err := r.createIntoTables(ctx, names, picks); err != nil {
			return err
		}
	}
	err := r.transact(ctx, func(tx pgx.Tx) error {
		for i, name := range names {
			if err := r.findTarget(ctx, tx, r.targets[name], r.destination(name, names[:i])); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		t := r.targets[name]
		outcome.Tables = append(outcome.Tables, job.RestoredTable{Table: t.display})
		for _, column := range t.columns() {
			if t.Live != nil && t.Column(column.Name) == nil {
				outcome.Add(r.lostColumn("%s has no column %q now, so its values stay in the archive: --into a new schema restores them too",
					t.display, strings.TrimSuffix(column.Name, leftOut)))
			}
		}
		for _, form := range t.forms {
			for _, column := range form.Omitted {
				if t.Live != nil && t.Column(column) != nil {
					outcome.Add(r.lostColumn("the archive omits the column %q of %s, so restored rows get its default", column, t.display))
				} else {
					outcome.Add(r.lostColumn("the archive omits the column %q of %s", column, form))
				}
			}
		}
		if t.hasInheritors() && slices.ContainsFunc(t.forms, func(form format.Table) bool { return form.Rows > 0 && len(form.Origins) == 0 }) {
			outcome.Add(note("some segments do not say which inheritor of %s their rows came from, so those go to the table itself", t.display))
		}
	}
	return nil
}

// destination tells two tables of one name apart by their schemas, since one schema takes both.
func (r *restorer) destination(name tableName, earlier []tableName) tableName {
	switch {
	case r.Into == "":
		return name
	case slices.ContainsFunc(earlier, func(other tableName) bool { return other.name == name.name }):
		return tableName{r.Into, name.schema + "_" + name.name}
	}
	return tableName{r.Into, name.name}
}

func (r *restorer) findTarget(ctx context.Context, tx pgx.Tx, t *target, name tableName) error {
	t.display = name.String()
	tables := catalog.New(tx)
	table, err := tables.Find(ctx, name.schema, name.name)
	if errors.Is(err, catalog.ErrNotFound) && r.Into != "" && r.entry == nil {
		return nil
	}
	if err != nil {
		return err
	}
	if t.Live, err = search.NewLive(ctx, tx, table); err != nil {
		return err
	}
	for _, form := range t.forms {
		if len(t.Stored(form.ColumnNames())) == 0 {
			return fmt.Errorf("%s has none of the archived columns: restore --into another schema", t.display)
		}
	}
	t.display = table.Display
	if t.fixed, err = fixedTypes(ctx, tx, t.OID); err != nil {
		return err
	}
	if err := t.findInheritors(ctx, tx, tables); err != nil {
		return err
	}
	return t.findReferences(ctx, tx, tables)
}

// columns lists each column that any of the segments has, with its latest type.
func (t *target) columns() (columns []format.Column) {
	for _, form := range t.forms {
		for _, column := range form.Columns {
			if !slices.ContainsFunc(columns, func(c format.Column) bool { return c.Name == column.Name }) {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

func (t *target) findReferences(ctx context.Context, tx pgx.Tx, tables *catalog.Catalog) error {
	var members []uint32
	for _, member := range t.Members {
		members = append(members, member.OID)
	}
	rows, _ := tx.Query(ctx, `SELECT DISTINCT confrelid FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND conrelid = ANY($1::oid[])`, members)
	referred, err := pgx.CollectRows(rows, pgx.RowTo[uint32])
	if err != nil {
		return err
	}
	t.references = nil
	for _, oid := range referred {
		table, err := tables.Table(ctx, oid)
		if err != nil {
			return err
		}
		to, err := search.NewLive(ctx, tx, table)
		if err != nil {
			return err
		}
		for _, key := range table.Inbound {
			if key.To == oid && t.Contains(key.From) {
				t.references = append(t.references, reference{key, to})
			}
		}
	}
	return nil
}

// insertOrder puts each table after those that it refers to, and returns false if they refer to each other.
func insertOrder(targets []*target) (slots []int, ok bool) {
	waits := func(slot int) bool {
		for other, t := range targets {
			if other != slot && !slices.Contains(slots, other) && t.Live != nil &&
				slices.ContainsFunc(targets[slot].references, func(ref reference) bool { return t.Overlaps(ref.To) }) {
				return true
			}
		}
		return false
	}
	for progress := true; progress; {
		progress = false
		for slot := range targets {
			if !slices.Contains(slots, slot) && !waits(slot) {
				slots, progress = append(slots, slot), true
			}
		}
	}
	return slots, len(slots) == len(targets)
}
