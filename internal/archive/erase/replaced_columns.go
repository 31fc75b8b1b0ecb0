package erase

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
)

// A migration may move the IDs from one column into another. The segments from before still have them in the first.

// checkNotReplaced returns a doubt if the file lacks one of some live columns, and has one that was dropped or renamed since.
func (s *subject) checkNotReplaced(f tableMatch, names []string) error {
	if err := f.checkNotRenamed(names); err != nil || f.unsure != "" {
		return err
	}
	const (
		lacks    = "%s was archived without a column %q, and with %q, which may have had its values and "
		addAgain = lacks + "has been dropped: add that again, if only empty, and list the table by it too if it had the people's IDs"
	)
	for _, name := range names {
		if _, placed := f.places[name]; placed || slices.Contains(f.archived.Omitted, name) {
			continue
		}
		for place, column := range f.archived.Columns {
			switch now := f.liveName(place); {
			case now == column.Name || s.findsBy(f, now) || !mayReplace(f.cast(name), column.Type):
			case now == "":
				return doubtf(addAgain, f.archived, name, column.Name)
			default:
				return doubtf(lacks+"is now %q: list the table by that too if it had the people's IDs, or else give it its old name for one run", f.archived, name, column.Name, now)
			}
		}
		for _, omitted := range f.archived.Omitted {
			if f.live.Column(omitted) == nil {
				return doubtf(addAgain, f.archived, name, omitted)
			}
		}
	}
	return nil
}

// mayReplace rules out only that a flag or a time has become something else, such as an ID.
func mayReplace(newType, oldType string) bool {
	isFlagOrTime := func(sqlType string) bool {
		family := search.TypeFamily(sqlType)
		return family == "boolean" || family == "date" || strings.HasPrefix(family, "timestamp")
	}
	return !isFlagOrTime(oldType) || isFlagOrTime(newType)
}

// findsBy reports whether an entry finds the people in a table by one of its live columns.
func (s *subject) findsBy(f tableMatch, column string) bool {
	return slices.ContainsFunc(s.places, func(at *place) bool {
		return at.table.OID == f.live.OID && slices.Contains(mentions(at.table, at.compared()), column)
	})
}

// checkFormerNames returns a doubt if the file has both a needed column and the one whose name that has taken, and the latter finds more rows.
// The new column may not have been filled yet, or the two may mean different things.
func (v *verdict) checkFormerNames(ctx context.Context, f tableMatch, by *lookup, needed []string, found format.RowSet) error {
	for _, name := range needed {
		former, has := f.archived.Places(name)
		if !has || former[0] == f.places[name] || v.subject.findsBy(f, f.liveName(former[0])) {
			continue
		}
		byName := f
		byName.places = maps.Clone(f.places)
		byName.places[name] = former[0]
		rows, err := v.matchIn(ctx, byName, by, needed, func(int, int) {})
		if err != nil {
			return err
		}
		if rows.Without(found).Count() > 0 {
			return doubtf("archived rows of %s may be the people's by the column that was then called %q, which is another than today's: "+
				"if it had their IDs, list the table by it too, or give both columns their old names for one run", f.archived, name)
		}
	}
	return nil
}
