package restore

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
)

// checkChildren turns a present group into a conflict unless its other rows are live too. The missing
// ones are not put back: the application has the root, and may have removed them on purpose.
func (t *conflictCheck) checkChildren(ctx context.Context) error {
	children := make([]format.RowSet, len(t.tables))
	t.eachPresentChild(func(_ int, child search.Place) { children[child.Slot].Add(child.Row) })
	missing := make([]format.RowSet, len(t.tables))
	for slot := range t.tables {
		for _, part := range t.parts(slot, children[slot]) {
			rows, err := t.findMissing(ctx, slot, part)
			if err != nil {
				return err
			}
			missing[slot] = missing[slot].With(rows)
		}
	}
	t.eachPresentChild(func(g int, child search.Place) {
		if missing[child.Slot].Has(child.Row) {
			t.verdicts[g] = verdict{conflict: fmt.Sprintf(
				"it is live, but some of its rows of %s are missing or have other values: restore --into a new schema to get them", t.tables[child.Slot].display)}
		}
	})
	return nil
}

func (t *conflictCheck) eachPresentChild(see func(group int, child search.Place)) {
	for g, group := range t.groups {
		if !t.verdicts[g].present {
			continue
		}
		for _, place := range group.Rows {
			if place.Slot > 0 || !slices.Contains(group.Roots, place.Row) {
				see(g, place)
			}
		}
	}
}

// findMissing returns those of some archived rows that the table does not hold. Where changes are accepted, a row need only be there.
func (t *conflictCheck) findMissing(ctx context.Context, slot int, part part) (missing format.RowSet, err error) {
	if part.Live == nil {
		return part.rows, nil // a dry run, whose restore would make the table
	}
	anchor, err := t.anchor(ctx, slot, part)
	if err != nil {
		return nil, err
	}
	c := comparison{part: part, anchor: anchor}
	if !t.AcceptChanges || len(anchor) == 0 {
		stored := t.stored(slot)
		c.columns = slices.DeleteFunc(slices.Clone(t.Tables[slot].Columns), func(column format.Column) bool { return !slices.Contains(stored, column.Name) })
	}
	differing, err := t.compare(ctx, t.tx, slot, c)
	for row := range differing {
		missing.Add(row)
	}
	return missing, err
}

// checkObjects turns a present group into a conflict if a large object that its rows name is gone or, unless that is accepted, has changed.
func (t *conflictCheck) checkObjects(ctx context.Context) error {
	if len(t.objects) == 0 {
		return nil
	}
	var present []search.Group
	groupOf := map[search.Place]int{}
	for g, group := range t.groups {
		if !t.verdicts[g].present {
			continue
		}
		present = append(present, group)
		for _, place := range group.Rows {
			groupOf[place] = g
		}
	}
	uses, err := t.objectUses(ctx, t.rowsOf(present))
	if err != nil || len(uses) == 0 {
		return err
	}
	live, err := search.LiveDigests(ctx, t.tx, slices.Collect(maps.Keys(uses)))
	if err != nil {
		return err
	}
	for oid, users := range uses {
		if digest, exists := live[oid]; exists && (t.AcceptChanges || digest == t.objects[oid]) {
			continue
		}
		for _, use := range users {
			t.verdicts[groupOf[use.Place]] = verdict{conflict: fmt.Sprintf(
				"it is live, but the column %q of %s names a large object that is gone or has other contents: restore into another database to get it",
				use.column, t.tables[use.Slot].display)}
		}
	}
	return nil
}
