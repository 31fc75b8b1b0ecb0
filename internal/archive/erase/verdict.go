package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/policy"
)

// rowSets has a set of rows for each table of a segment.
type rowSets []format.RowSet

func (s rowSets) add(slot int, rows format.RowSet) { s[slot] = s[slot].With(rows) }

func (s rowSets) count() (n int64) {
	for _, rows := range s {
		n += rows.Count()
	}
	return n
}

// verdict is what an erasure means for one segment.
type verdict struct {
	*archiveView
	subject *subject
	segment *search.Segment
	// contents is nil until the segment is known to have some of the people's rows.
	contents *search.Contents
	// names has what reports call each table.
	names []string

	// units are the rows to delete, with all that hangs on them.
	units      []*branch
	redactions []redaction
	// wanted rows are to be deleted. going has those of them that no hold or other row keeps.
	wanted, going, retained rowSets
	// matched has the places of the IDs that were found.
	matched      format.RowSet
	notes, waits []string
}

// branch is some rows of one table, and their children.
type branch struct {
	tableMatch
	rows  format.RowSet
	links []*link
	// join leads here from the branch above.
	join format.Join
	// filteredOut rows hang on the branch above too, but the child's where leaves them out.
	filteredOut format.RowSet
	below       []*branch
}

// judge finds the people's rows in a segment. The caller closes the verdict, also after an error.
func (s *archiveView) judge(ctx context.Context, of *subject, segment *search.Segment) (*verdict, error) {
	tables := len(segment.Tables)
	v := &verdict{archiveView: s, subject: of, segment: segment, wanted: make(rowSets, tables), retained: make(rowSets, tables)}
	for _, table := range segment.Tables {
		v.names = append(v.names, table.String())
	}
	for _, at := range of.places {
		if err := v.findPeople(ctx, at); err != nil {
			return v, err
		}
	}
	for _, l := range of.links {
		if err := v.findChildren(ctx, l); err != nil {
			return v, err
		}
	}
	if len(v.units)+len(v.redactions) == 0 {
		return v, nil
	}
	var err error
	if v.contents, err = s.Load(ctx, &search.Pick{Segment: segment}); err != nil {
		return v, err
	}
	for _, unit := range v.units {
		unit.rows = unit.rows.Without(v.retained[unit.slot])
	}
	err = v.collectUnits(ctx)
	v.wanted = v.going
	return v, err
}

func (v *verdict) close() {
	if v.contents != nil {
		v.contents.Close()
	}
}

func (v *verdict) findPeople(ctx context.Context, at *place) error {
	matches, err := v.matchTables(ctx, v.segment.Manifest, at.table)
	if err != nil {
		return err
	}
	for _, f := range matches {
		if at.Erase == policy.EraseRetain {
			f.unsure = "" // to keep rows is never wrong
		}
		rows, err := v.find(ctx, f, &at.lookup)
		if err != nil {
			return err
		}
		if rows.Count() == 0 {
			continue
		}
		v.names[f.slot] = f.live.Display
		switch at.Erase {
		case policy.EraseDelete:
			v.units = append(v.units, &branch{tableMatch: f, rows: rows, links: at.children})
		case policy.EraseRedact:
			v.redactions = append(v.redactions, redaction{f, at, rows})
		case policy.EraseRetain:
			v.retained.add(f.slot, rows)
		}
	}
	return nil
}

// findChildren looks for rows whose parents were erased elsewhere.
func (v *verdict) findChildren(ctx context.Context, l *link) error {
	matches, err := v.orphanTables(ctx, v.segment.Manifest, l)
	if err != nil {
		return err
	}
	for _, f := range matches {
		rows, err := v.find(ctx, f, &l.lookup)
		if err == nil {
			rows, err = v.narrow(ctx, f, l, rows)
		}
		if err != nil {
			return err
		}
		if rows.Count() > 0 {
			v.units = append(v.units, &branch{tableMatch: f, rows: rows, links: l.children})
		}
	}
	return nil
}

// orphanTables returns the link's table if a segment may have its rows without their parents. Where the segment has the
// parents too, the children are found through those and not by key, since another parent may have had the same key.
func (s *archiveView) orphanTables(ctx context.Context, m *format.Manifest, l *link) ([]tableMatch, error) {
	matches, err := s.matchTables(ctx, m, l.table)
	if err != nil {
		return nil, err
	}
	parents, err := s.matchTables(ctx, m, l.parent)
	return slices.DeleteFunc(matches, func(child tableMatch) bool {
		return child.slot > 0 && !slices.ContainsFunc(m.Joins, func(join format.Join) bool {
			return join.Table == child.slot && !slices.ContainsFunc(parents, func(parent tableMatch) bool { return l.is(m, join, parent, child) })
		})
	}), err
}

// is reports whether one of a segment's joins is this link between two of its tables.
func (l *link) is(m *format.Manifest, join format.Join, parent, child tableMatch) bool {
	if m.SlotOf(join.Parent) != parent.slot || join.Table != child.slot || len(join.Columns) != len(l.columns) {
		return false
	}
	own, _ := child.archived.Places(join.Columns...)
	parents, _ := parent.archived.Places(join.ParentColumns...)
	for i, column := range l.columns {
		_, places := child.placesOf([]string{column})
		_, above := parent.placesOf(l.parentColumns[i : i+1])
		if len(places) == 0 || len(above) == 0 || !slices.Contains(own, places[0]) || parents[slices.Index(own, places[0])] != above[0] {
			return false
		}
	}
	return true
}

// collectUnits works out all that goes with the units' rows.
func (v *verdict) collectUnits(ctx context.Context) error {
	v.going = make(rowSets, len(v.segment.Tables))
	for _, unit := range v.units {
		if err := v.collectBranch(ctx, unit); err != nil {
			return err
		}
	}
	return nil
}

func (v *verdict) collectBranch(ctx context.Context, b *branch) error {
	v.going.add(b.slot, b.rows)
	v.names[b.slot], b.below = b.live.Display, nil
	for _, l := range b.links {
		matches, err := v.matchTables(ctx, v.segment.Manifest, l.table)
		if err != nil {
			return err
		}
		for _, f := range matches {
			i := slices.IndexFunc(v.segment.Joins, func(join format.Join) bool { return l.is(v.segment.Manifest, join, b.tableMatch, f) })
			if i < 0 || f.unsure != "" {
				continue
			}
			child := &branch{tableMatch: f, links: l.children, join: v.segment.Joins[i]}
			if child.rows, err = v.contents.ChildrenOf(ctx, child.join, b.rows); err != nil {
				return err
			}
			joined := child.rows
			if child.rows, err = v.narrow(ctx, f, l, joined); err != nil {
				return err
			}
			child.filteredOut = joined.Without(child.rows)
			if err := v.collectBranch(ctx, child); err != nil {
				return err
			}
			b.below = append(b.below, child)
		}
	}
	return nil
}

func (v *verdict) wait(text string, args ...any) {
	if text = fmt.Sprintf(text, args...); !slices.Contains(v.waits, text) {
		v.waits = append(v.waits, text)
	}
}

// parentKeys reads the keys by which other rows may hang on those that go.
func (v *verdict) parentKeys(ctx context.Context, branches []*branch, keys parentKeys) error {
	for _, b := range branches {
		for _, l := range b.links {
			_, places := b.placesOf(l.parentColumns)
			if len(places) < len(l.parentColumns) {
				continue
			}
			err := v.contents.Scan(ctx, b.slot, places, b.rows, func(_ int, texts [][]byte) error {
				var key []string
				for _, text := range texts {
					if text == nil {
						return nil
					}
					key = append(key, string(text))
				}
				keys[l.keyName()] = append(keys[l.keyName()], key)
				return nil
			})
			if err != nil {
				return err
			}
		}
		if err := v.parentKeys(ctx, b.below, keys); err != nil {
			return err
		}
	}
	return nil
}
