package erase

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
)

// This file decides which columns an export shows. An erasure also changes rows that are other people's: a ticket that is
// assigned to the person, or a reply that goes with their post. Of those, an export shows only what ties them to the person.

// exportTable is a table of the subject.
type exportTable struct {
	*catalog.Table
	omitted []string
	// arrays are the entries whose by is an array, which shows no ID but the person's.
	arrays []*place
	// accountKeys are the foreign keys to tables that have people's own rows.
	accountKeys []*link
	// entries are those whose by is not an array.
	entries []*place
	counts  ledger.ExportedTable
}

func (e *Export) bindTables(ctx context.Context) error {
	s := e.finder.subject
	for _, table := range s.tables() {
		isShown := func(l *link) bool { return l.table.OID == table.OID && l.unlinks == nil }
		if !slices.ContainsFunc(s.links, isShown) && !slices.ContainsFunc(s.places, func(at *place) bool { return at.table.OID == table.OID }) {
			continue
		}
		t := &exportTable{Table: table, counts: ledger.ExportedTable{Table: table.Display}}
		for _, at := range s.places {
			switch {
			case !at.table.Overlaps(table.OID):
			case !at.inArray && at.table.OID == table.OID:
				t.entries = append(t.entries, at)
			case at.inArray && at.columns != nil:
				t.arrays = append(t.arrays, at)
			}
		}
		e.tables = append(e.tables, t)
	}
	for _, at := range s.places {
		if err := e.omit(ctx, at.table, at.Omit); err != nil {
			return err
		}
		e.addAccountKeys(at)
	}
	for _, l := range s.links {
		if err := e.omit(ctx, l.table, l.Omit); err != nil {
			return err
		}
	}
	e.omitInCopies()
	for _, t := range e.tables {
		t.omitted = reads.WithDerived(t.Table, t.omitted)
		for _, at := range t.arrays {
			t.omitted = append(t.omitted, slices.DeleteFunc(reads.WithDerived(t.Table, at.columns), func(name string) bool { return name == at.columns[0] })...)
			t.omitted = append(t.omitted, at.copied...)
		}
	}
	return nil
}

// omitInCopies follows the omitted columns into tombstones. In a copy of a whole table, a column that the original lacks may be an omitted one under its old name.
func (e *Export) omitInCopies() {
	copies := e.finder.ruleCopies()
	for range e.tables { // a copy may have been copied
		for _, original := range e.tables {
			for _, t := range e.tables {
				for _, c := range copies {
					for column, source := range c.sources {
						if c.from.OID == original.OID && c.to.OID == t.OID && slices.Contains(original.omitted, source) && !slices.Contains(t.omitted, column) {
							t.omitted = append(t.omitted, column)
						}
					}
				}
			}
		}
	}
	for _, at := range e.finder.places {
		e.omitFormerNames(at.table, at.Omit)
	}
	for _, l := range e.finder.links {
		e.omitFormerNames(l.table, l.Omit)
	}
}

func (e *Export) omitFormerNames(original *catalog.Table, omitted []policy.ColumnName) {
	for _, t := range e.tables {
		for _, name := range t.ColumnNames() {
			if omitted != nil && e.mayCopy(t, original) && !t.Overlaps(original.OID) && original.Column(name) == nil && !slices.Contains(t.omitted, name) {
				t.omitted = append(t.omitted, name)
				e.note("the column %q of %s is left out, since it may be an omitted one of %s under an earlier name", name, t, original)
			}
		}
	}
}

func (e *Export) tableOf(table *catalog.Table) *exportTable {
	return e.tables[slices.IndexFunc(e.tables, func(t *exportTable) bool { return t.OID == table.OID })]
}

// mayCopy reports whether t has a table's rows, or has the name that a move or a restore gives a copy of it.
func (e *Export) mayCopy(t *exportTable, table *catalog.Table) bool {
	return t.Overlaps(table.OID) || hasNameOfCopy(t.Table, table) || slices.Contains(copiesOf(table, e.finder.copies), t.OID)
}

// omit leaves columns out of a table and its copies, however their rows are found. A column may be one that only the archive still has.
func (e *Export) omit(ctx context.Context, table *catalog.Table, columns []policy.ColumnName) error {
	for _, column := range columns {
		_, unknown := resolve.Column(table, column)
		for i := 0; unknown != nil && i < len(e.inventory.Segments); i++ {
			matches, err := e.finder.archive.matchTables(ctx, e.inventory.Segments[i].Manifest, table)
			if err != nil {
				return err
			}
			// A column that has only been renamed is still unknown, or it would be shown under its new name.
			if slices.ContainsFunc(matches, func(f tableMatch) bool {
				places, has := f.archived.Places(column.Name)
				return has && f.traced && f.liveName(places[0]) == ""
			}) {
				unknown = nil
			}
		}
		if unknown != nil {
			return unknown
		}
		for _, t := range e.tables {
			if e.mayCopy(t, table) {
				t.omitted = append(t.omitted, reads.WithDerived(table, []string{column.Name})...)
			}
		}
	}
	return nil
}

// addAccountKeys finds the foreign keys to a person's own row. They also hold for a table's copies, which have none.
func (e *Export) addAccountKeys(account *place) {
	for i := 0; account.isAccount && !e.finder.isMention(account) && i < len(account.table.Inbound); i++ {
		key := account.table.Inbound[i]
		from := slices.IndexFunc(e.tables, func(t *exportTable) bool { return t.Overlaps(key.From) })
		for _, t := range e.tables {
			if from < 0 || !e.mayCopy(t, e.tables[from].Table) || slices.ContainsFunc(key.FromColumns, func(name string) bool { return t.Column(name) == nil }) {
				continue
			}
			// A table with a key of its own is no copy, but another tenant's.
			if !t.Overlaps(key.From) && e.finder.refersToAccount(t.Table, key.FromColumns) {
				continue
			}
			l := newLink(account, policy.Child{}, t.Table, account.table, key.FromColumns, key.ToColumns)
			t.accountKeys = append(t.accountKeys, l.number(fmt.Sprint("accounts_", t.OID), len(t.accountKeys)))
		}
	}
}

func (s *subject) refersToAccount(table *catalog.Table, columns []string) bool {
	return slices.ContainsFunc(s.places, func(at *place) bool {
		return at.isAccount && slices.ContainsFunc(at.table.Inbound, func(key catalog.ForeignKey) bool {
			return table.Overlaps(key.From) && slices.Equal(key.FromColumns, columns)
		})
	})
}

// isMention reports whether an entry only takes the person's ID out of a row, and so treats the rest as not theirs.
func (s *subject) isMention(at *place) bool {
	return at.Erase == policy.EraseRedact && at.columns != nil && slices.Equal(at.setColumns(), slices.Concat(at.columns, at.copied)) &&
		(!at.isAccount || s.refersToAccount(at.table, at.columns))
}

// authors returns what may tell whose a child row is. It is the person's if one of these names them, or if none names anyone.
func (e *Export) authors(l *link) (all []*lookup) {
	t := e.tableOf(l.table)
	for _, at := range t.entries {
		if at.isAccount && !e.finder.isMention(at) {
			return []*lookup{&at.lookup} // whomever else it names, the row is its own person's
		}
		all = append(all, &at.lookup)
	}
	if l.of.isAccount && slices.Contains(l.of.children, l) && !e.finder.isMention(l.of) {
		return nil // it hangs on the person's own row
	}
	for _, key := range t.accountKeys {
		all = append(all, &key.lookup)
	}
	return all
}

// namesAnyone is true for a row in which one of some authors has a value.
func namesAnyone(authors []*lookup) string {
	var terms []string
	for _, by := range authors {
		terms = append(terms, by.terms...)
	}
	return "num_nonnulls(" + strings.Join(terms, ", ") + ") > 0"
}

// withoutPeople leaves out the columns that can have someone else's ID.
func (t *exportTable) withoutPeople(columns []string) []string {
	return slices.DeleteFunc(slices.Clone(columns), func(name string) bool {
		return slices.ContainsFunc(t.entries, func(at *place) bool { return slices.Contains(mentions(t.Table, at.compared()), name) }) ||
			slices.ContainsFunc(t.accountKeys, func(l *link) bool { return slices.Contains(l.columns, name) })
	})
}

// layout picks from a stored row the values that are shown.
type layout struct {
	table  format.Table
	places []int
	values [][]byte
}

// newLayout shows those of a row's columns that are wanted.
func newLayout(columns []format.Column, wanted func(place int) bool) *layout {
	l := &layout{}
	for place, column := range columns {
		if wanted(place) {
			l.table.Columns, l.places, l.values = append(l.table.Columns, column), append(l.places, place), append(l.values, nil)
		}
	}
	return l
}

// partial is the layout for someone else's row: its key, and the columns that tie it to the person.
func (t *exportTable) partial(columns []format.Column, ties []string) *layout {
	shown := append(t.withoutPeople(t.PrimaryKey()), ties...)
	return newLayout(columns, func(place int) bool { return slices.Contains(shown, columns[place].Name) })
}

func (l *layout) of(values [][]byte) search.Row {
	for i, place := range l.places {
		l.values[i] = values[place]
	}
	return search.Row{Table: &l.table, Values: l.values}
}

var needsQuotes = regexp.MustCompile(`(?i)[{}",\\\s]|^(null)?$`)

// arrayElement spells a text as PostgreSQL does inside an array.
func arrayElement(text string) string {
	if !needsQuotes.MatchString(text) {
		return text
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// noteLimits tells of what a table's rows have that no export shows.
func (e *Export) noteLimits(t *exportTable, columns []format.Column) {
	for _, column := range columns {
		if column.NamesObjects() {
			e.note("the column %q of %s may name large objects, whose contents are not in the export", column.Name, t)
		}
	}
	for _, wider := range t.Wider {
		if !slices.ContainsFunc(e.tables, func(other *exportTable) bool { return other.OID == wider.OID }) {
			e.note("%s shares rows with %s, and its further columns are only exported if the subject lists it", wider, t)
		}
	}
}
