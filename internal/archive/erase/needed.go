package erase

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
)

// This file finds the rows that other people's archived rows need.

func (l *link) whyNeeded() string {
	if l.reverses != nil {
		return fmt.Sprintf("rows of %s also belong to other people's archived rows of %s: name them all in one request, remove the rows by hand, or wait until those expire", l.parent, l.table)
	}
	return fmt.Sprintf("archived rows of %s refer to rows of %s by %s, and could not be restored without them: have the subject erase or unlink those too, or wait until they expire",
		l.table, l.parent, strings.Join(l.columns, ", "))
}

// isAnswered reports whether an entry takes every row that refers by this key to a person's own row.
func (s *subject) isAnswered(reference *link) bool {
	has := func(table *catalog.Table, columns []string) bool {
		return slices.ContainsFunc(s.places, func(at *place) bool {
			return at.table.Contains(table.OID) && slices.Equal(at.columns, columns) && at.Where == nil
		})
	}
	return has(reference.table, reference.columns) && has(reference.parent, reference.parentColumns)
}

// findNeeded finds the rows that have to stay, as they would for a live row, because an archived one refers to them and stays.
func (a *eraser) findNeeded(ctx context.Context) error {
	references := slices.DeleteFunc(slices.Clone(a.references), a.isAnswered)
	if a.archive == nil || len(references) == 0 {
		return nil
	}
	segments, err := a.archive.segments(ctx)
	if err != nil {
		return err
	}
	archived := false
	for _, segment := range segments {
		for i := 0; !archived && i < len(references); i++ {
			matches, err := a.archive.matchTables(ctx, segment.Manifest, references[i].table)
			if err != nil {
				return err
			}
			archived = len(matches) > 0
		}
	}
	// A row that has to stay needs what it refers to in turn, by any key.
	for more := archived; more; references = a.references {
		going, err := a.keysThatGo(ctx, segments, references)
		if err != nil {
			return err
		}
		more = false
		for _, l := range references {
			needed := newKeyring()
			needed.add(parentKeys{"": l.needed.values})
			leaving := func(v *verdict, f tableMatch) (format.RowSet, error) { return l.leaving(ctx, v, f) }
			err := a.eachOthersRow(ctx, segments, l.with(going[l.keyName()]), leaving, func(key []string) { needed.add(parentKeys{"": {key}}) })
			if err != nil {
				return err
			}
			more, l.needed.values = more || len(needed.of("")) > len(l.needed.values), needed.of("")
		}
		if err := a.planSteps(ctx); err != nil {
			return err
		}
	}
	return nil
}

// leaving returns the archived rows that will not refer by this key once the erasure is done, or that it retains as they are.
func (l *link) leaving(ctx context.Context, v *verdict, f tableMatch) (format.RowSet, error) {
	if l.reverses != nil {
		// Parents that were archived with their children have no share in the live ones.
		if children, err := v.matchTables(ctx, v.segment.Manifest, l.parent); err != nil || slices.ContainsFunc(children, func(c tableMatch) bool { return c.slot != f.slot }) {
			return format.AllRows(f.archived.Rows), err
		}
		return l.reverses.ownParents(ctx, v, f)
	}
	rows := v.going[f.slot].With(v.retained[f.slot])
	for _, r := range v.redactions {
		if r.slot == f.slot && reads.Share(r.place.setColumns(), l.columns) != "" {
			rows = rows.With(r.rows)
		}
	}
	return rows, nil
}

// keysThatGo reads the keys of the live and archived rows that are to be deleted.
func (a *eraser) keysThatGo(ctx context.Context, segments []*search.Segment, references []*link) (keys parentKeys, err error) {
	err = a.read(ctx, func(tx pgx.Tx, holds []ledger.HoldCondition) error {
		o, err := a.foresee(ctx, tx, holds)
		if err == nil {
			keys, err = o.keys(ctx, tx, references)
		}
		return err
	})
	for i := 0; (err == nil || cannotJudge(err)) && i < len(segments); i++ {
		err = a.addKeysThatGo(ctx, segments[i], references, keys)
	}
	if cannotJudge(err) {
		err = nil
	}
	return newKeyring().add(keys), err
}

func (a *eraser) addKeysThatGo(ctx context.Context, segment *search.Segment, references []*link, keys parentKeys) error {
	v, err := a.judgeWithoutHolds(ctx, segment)
	defer v.close()
	if err != nil || v.contents == nil {
		return err
	}
	for _, l := range references {
		matches, err := v.matchTables(ctx, segment.Manifest, l.parent)
		for i := 0; err == nil && i < len(matches); i++ {
			err = v.keysFor(ctx, l, matches[i], v.going[matches[i].slot], keys)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
