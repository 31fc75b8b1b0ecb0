package erase

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/policy"
)

// foundRows is a verdict's rows, sorted into the person's own and those that may be someone else's.
type foundRows struct {
	*verdict
	all, own rowSets
	// branches has every branch of the verdict, at any depth.
	branches []*branch
	ties     []tie
}

// tie is the columns to show of some rows, if they are not the person's own.
type tie struct {
	slot    int
	rows    format.RowSet
	columns []string
}

// eachSegment visits the segments that have rows of the person, and names those that cannot be read.
func (e *Export) eachSegment(ctx context.Context, visit func(context.Context, *foundRows) error) error {
	for _, segment := range e.inventory.Segments {
		if err := e.visitSegment(ctx, segment, visit); cannotJudge(err) {
			e.lacks("%v", err)
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (e *Export) visitSegment(ctx context.Context, segment *search.Segment, visit func(context.Context, *foundRows) error) error {
	v, err := e.finder.archive.judge(ctx, e.finder.subject, segment, nil)
	defer v.close()
	if err != nil {
		return err
	}
	for _, note := range v.notes {
		e.note("%s", strings.TrimSuffix(note, ", and stay"))
	}
	for _, wait := range v.waits {
		e.lacks("%s", wait)
	}
	found := &foundRows{verdict: v, all: slices.Clone(v.wanted), own: slices.Clone(v.retained), branches: slices.Clone(v.kept)}
	for slot, rows := range v.staying {
		found.all.add(slot, rows)
	}
	if found.all.count() == 0 {
		return nil
	}
	if err := v.load(ctx); err != nil {
		return err
	}
	if segment.Unsure() {
		e.note("a segment is not sealed, so some of its rows may also be there as live ones")
	}
	for _, r := range v.redactions {
		if e.finder.isMention(r.place) {
			found.ties = append(found.ties, tie{r.slot, r.rows, r.place.columns})
		} else {
			found.own.add(r.slot, r.rows)
		}
	}
	for _, unit := range v.units {
		var underOthers format.RowSet
		if l := unit.via; l != nil && l.parentStays && e.finder.isMention(l.of) {
			underOthers = unit.rows
		} else if l != nil {
			if underOthers, _, err = v.find(ctx, unit.tableMatch, e.underOthers(l), nil); err != nil {
				return err
			}
		}
		if err := e.sortBranch(ctx, found, unit, underOthers); err != nil {
			return err
		}
	}
	return visit(ctx, found)
}

func (e *Export) sortBranch(ctx context.Context, found *foundRows, b *branch, underOthers format.RowSet) (err error) {
	own := b.rows
	if b.via != nil {
		if own, err = e.ownChildren(ctx, found.verdict, b, underOthers); err != nil {
			return err
		}
		found.ties = append(found.ties, tie{b.slot, b.rows, e.tableOf(b.via.table).withoutPeople(b.via.columns)})
	}
	found.own.add(b.slot, own)
	found.branches = append(found.branches, b)
	for _, child := range b.below {
		underOthers, err := found.contents.ChildrenOf(ctx, child.join, b.rows.Without(own))
		if err == nil {
			err = e.sortBranch(ctx, found, child, underOthers)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ownChildren picks those that name the person, and those that name nobody and hang on no row of someone else's.
func (e *Export) ownChildren(ctx context.Context, v *verdict, b *branch, underOthers format.RowSet) (format.RowSet, error) {
	authors, unnamed := e.authors(b.via), b.rows.Without(underOthers)
	if authors == nil || b.rows.Count() == 0 {
		return unnamed, nil
	}
	var named format.RowSet
	for _, by := range authors {
		rows, _, err := v.find(ctx, b.tableMatch, by, nil)
		if _, doubted := errors.AsType[doubt](err); doubted {
			unnamed = nil // the column that would tell is not in the file
		} else if err != nil {
			return nil, err
		}
		named = named.With(rows.Within(b.rows))
	}
	others, err := v.narrow(ctx, b.tableMatch, &policy.Fragment{SQL: namesAnyone(authors)}, b.via.columns, unnamed.Without(named))
	return named.With(unnamed.Without(others)), err
}

func (e *Export) readSegment(ctx context.Context, found *foundRows) error {
	for slot, rows := range found.all {
		// The others are still live, and have been shown as such.
		if rows = rows.Within(found.segment.Offered(slot)); rows.Count() == 0 {
			continue
		}
		t, f, err := e.tableIn(ctx, found.segment, slot)
		if err == nil {
			err = e.readArchived(ctx, found, t, f, rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tableIn returns the narrowest of the subject's tables that has a segment's.
func (e *Export) tableIn(ctx context.Context, segment *search.Segment, slot int) (table *exportTable, match tableMatch, err error) {
	for _, t := range e.tables {
		matches, err := e.finder.archive.matchTables(ctx, segment.Manifest, t.Table)
		if err != nil {
			return nil, match, err
		}
		for _, f := range matches {
			if f.slot == slot && (table == nil || f.unsure == "" && (match.unsure != "" || table.Contains(t.OID))) {
				table, match = t, f
			}
		}
	}
	if match.unsure != "" {
		return nil, match, match.unsure
	}
	return table, match, nil
}

// archivedColumns gives the columns that may be shown their present names.
func (t *exportTable) archivedColumns(f tableMatch) (columns []format.Column, places []int, err error) {
	if err := f.checkNotRenamed(slices.DeleteFunc(slices.Clone(t.omitted), func(name string) bool { return t.Column(name) == nil })); err != nil {
		return nil, nil, err
	}
	for place, column := range f.archived.Columns {
		name := f.liveName(place)
		switch {
		case slices.Contains(t.omitted, name) || slices.Contains(t.omitted, column.Name):
			continue
		case column.Generated && len(t.omitted)+len(t.arrays) > 0 && (name == "" || !t.Column(name).Generated):
			continue // its formula is lost, and may have read what is left out
		case name != "":
			column.Name = name
		case t.Column(column.Name) != nil:
			column.Name += " (dropped)"
		}
		columns, places = append(columns, column), append(places, place)
	}
	return columns, places, nil
}

func (e *Export) readArchived(ctx context.Context, found *foundRows, t *exportTable, f tableMatch, rows format.RowSet) error {
	columns, places, err := t.archivedColumns(f)
	if err != nil {
		return err
	}
	e.noteLimits(t, columns)
	arrays, err := found.ownElements(ctx, t, f, columns)
	if err != nil {
		return err
	}
	whole, partial := newLayout(columns, func(int) bool { return true }), map[string]*layout{}
	return found.contents.Scan(ctx, f.slot, places, rows, func(row int, values [][]byte) error {
		for place, elements := range arrays {
			if values[place] != nil {
				values[place] = []byte("{" + strings.Join(elements[row], ",") + "}")
			}
		}
		shown := whole
		if !found.own[f.slot].Has(row) {
			var ties []string
			for _, each := range found.ties {
				if each.slot == f.slot && each.rows.Has(row) {
					ties = append(ties, each.columns...)
				}
			}
			key := textOf("", ties)
			if partial[key] == nil {
				partial[key] = t.partial(columns, ties)
			}
			shown = partial[key]
		}
		return e.show(t, ExportedRow{Archived: true, Partial: shown != whole, Row: shown.of(values)})
	})
}

// ownElements finds the person's IDs in the arrays among some columns, by the column's place and the row.
func (v *verdict) ownElements(ctx context.Context, t *exportTable, f tableMatch, columns []format.Column) (map[int]map[int][]string, error) {
	arrays := map[int]map[int][]string{}
	for _, at := range t.arrays {
		place := slices.IndexFunc(columns, func(c format.Column) bool { return c.Name == at.columns[0] })
		if place < 0 {
			continue
		}
		elements, by := map[int][]string{}, at.lookup
		by.terms, arrays[place] = columnTerms(t.Table, at.columns), elements
		if _, err := v.match(ctx, f, &by, func(row, value int) { elements[row] = append(elements[row], arrayElement(at.values[value][0])) }); err != nil {
			return nil, err
		}
	}
	return arrays, nil
}
