package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

// parentKeys reads the keys by which other rows may hang on those of some branches.
func (v *verdict) parentKeys(ctx context.Context, branches []*branch, keys parentKeys) error {
	branches = slices.Clone(branches)
	seen := map[*branch]bool{}
	for i := 0; i < len(branches); i++ {
		b := branches[i]
		if seen[b] {
			continue
		}
		seen[b], branches = true, append(branches, b.below...)
		for _, l := range b.links {
			if err := v.keysFor(ctx, l, b.tableMatch, b.rows, keys); err != nil {
				return err
			}
		}
	}
	return nil
}

// redactedParents reads the primary keys of the redacted rows that have children to delete.
func (v *verdict) redactedParents(ctx context.Context, keys parentKeys) error {
	for _, r := range v.redactions {
		at := r.place
		if _, places := r.placesOf(at.hidden.columns); at.children != nil && len(places) > 0 && len(places) == len(at.hidden.columns) {
			if err := v.scanKeys(ctx, r.slot, places, r.rows, redactedKeys+at.name, keys); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *verdict) keysFor(ctx context.Context, l *link, parents tableMatch, rows format.RowSet, keys parentKeys) error {
	_, places := parents.placesOf(l.parentColumns)
	if len(places) < len(l.parentColumns) {
		return nil
	}
	return v.scanKeys(ctx, parents.slot, places, rows, l.keyName(), keys)
}

// scanKeys adds the values in some rows to the keys of a name, where none is NULL.
func (v *verdict) scanKeys(ctx context.Context, slot int, places []int, rows format.RowSet, name string, keys parentKeys) error {
	return v.contents.Scan(ctx, slot, places, rows, func(_ int, texts [][]byte) error {
		var key []string
		for _, text := range texts {
			if text == nil {
				return nil
			}
			key = append(key, string(text))
		}
		keys[name] = append(keys[name], key)
		return nil
	})
}

// tombstones returns the statements that write what the subject asks for of each archived row that goes.
func (v *verdict) tombstones(ctx context.Context) (statements []plan.Statement, err error) {
	for _, t := range v.subject.tombstones() {
		var sources []string
		for _, pair := range t.Columns {
			sources = append(sources, pair.Source.Name)
		}
		read, where := sources, "true"
		if t.Where != nil {
			read, where = slices.Concat(sources, mentions(t.Of, t.Where.SQL)), t.Where.SQL
		}
		matches, err := v.matchTables(ctx, v.segment.Manifest, t.Of)
		for i := 0; err == nil && i < len(matches); i++ {
			f := matches[i]
			had, places := f.placesOf(slices.Compact(slices.Sorted(slices.Values(read))))
			if len(had) == 0 || v.going[f.slot].Count() == 0 {
				continue
			}
			err = v.InPortions(ctx, f.archived, places, had, v.going[f.slot], func(given *search.Given, _ []int) error {
				var args []any
				query := fmt.Sprintf("SELECT %s FROM %s WHERE (%s)", postgres.Idents("", sources), f.asLive(given, &args), where)
				statements = append(statements, plan.Statement{SQL: t.Insert(query), Args: args})
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return statements, nil
}
