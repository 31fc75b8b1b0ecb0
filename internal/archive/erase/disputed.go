package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

// This file finds the keys that other people's parents have had too.

// loadParentKeys has each link look for the keys that are known by now.
func (s *subject) loadParentKeys() {
	for _, l := range s.links {
		l.values, l.disputed.values = s.ring.of(l.keyName()), nil
	}
}

// loadUndisputedKeys is loadParentKeys without the keys that someone else's parent has had too. Children that lie apart from both could be either's.
func (a *eraser) loadUndisputedKeys(ctx context.Context) error {
	a.loadParentKeys()
	if a.archive == nil || a.ring.countFor(a.links) == 0 {
		return nil
	}
	segments, err := a.archive.segments(ctx)
	if err != nil {
		return err
	}
	for _, l := range a.links {
		disputed, err := a.findDisputed(ctx, l, segments)
		if err != nil {
			return err
		}
		if l.disputed.values = slices.Clone(disputed.of("")); len(l.disputed.values) == 0 {
			continue
		}
		l.values = slices.DeleteFunc(slices.Clone(l.values), func(key []string) bool { return disputed.has("", key...) })
		// A key from before a backup came back has been given out again, and its children are its new row's.
		l.disputed.values = slices.DeleteFunc(l.disputed.values, func(key []string) bool { return a.stale.has(l.keyName(), key...) })
		if l.isParted() && !a.exporting {
			l.disputed.values = nil
		} else if err := a.waitForDisputed(ctx, l); err != nil {
			return err
		}
	}
	return nil
}

func (a *eraser) waitForDisputed(ctx context.Context, l *link) error {
	if l.enforced() {
		return nil
	}
	children, remedy := l.orphans(&l.disputed), "give them a parent or remove them by hand"
	// Someone else's live parent does not make them that person's alone, while the people's has the key too.
	if l.canBeShared() && (l.parentStays || a.exporting) {
		children, remedy = l.picks(&l.disputed), "look at them, and before an erasure remove them by hand or give the other rows another key"
	}
	return a.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		if err := supply(ctx, tx, &l.disputed); err != nil {
			return err
		}
		has, err := exists(ctx, tx, l.table, children)
		if has {
			a.live.wait("%s: %s", l.whyDisputed(), remedy)
		}
		return err
	})
}

// hasID reports whether the link's key is the person's ID. Rows that have it are then judged by when they were archived, as an entry's are.
func (l *link) hasID() bool {
	return l.parent.OID == l.of.table.OID && slices.Equal(l.parentColumns, l.of.columns) && l.of.Where == nil
}

func (l *link) whyDisputed() string {
	return fmt.Sprintf("rows of %s hang on a key that a row of the person's in %s shared with someone else's, so they could be either's", l.table, l.parent)
}

func (a *eraser) findDisputed(ctx context.Context, l *link, segments []*search.Segment) (*keyring, error) {
	disputed := newKeyring()
	if len(l.values) == 0 || l.hasID() {
		return disputed, nil
	}
	if apart, err := a.archive.mayLieApart(ctx, l, segments); !apart || err != nil {
		return disputed, err
	}
	parents := l.needed.with(l.values)
	own := func(v *verdict, f tableMatch) (format.RowSet, error) { return l.ownParents(ctx, v, f) }
	if err := a.eachOthersRow(ctx, segments, parents, own, func(key []string) { disputed.add(parentKeys{"": {key}}) }); err != nil {
		return nil, err
	}
	return disputed, a.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		parents := parents.renamed("parents")
		others, err := a.othersLiveParents(ctx, tx, l)
		if err == nil {
			err = supply(ctx, tx, parents)
		}
		if err != nil {
			return err
		}
		keys, err := selectKeys(ctx, tx, l.parent, l.parentColumns, parents.where()+others, "")
		disputed.add(parentKeys{"": keys})
		return err
	})
}

// ownParents returns those of a link's archived parents that are the people's.
func (l *link) ownParents(ctx context.Context, v *verdict, f tableMatch) (redacted format.RowSet, err error) {
	if l.parentStays {
		redacted, _, err = v.find(ctx, f, v.subject.redactedIn(l.of), nil)
	}
	return redacted.With(v.wanted[f.slot]).With(v.staying[f.slot]), err
}

// redactedIn finds those of the people's rows, live or archived, from which the erasure may have taken their ID.
func (s *subject) redactedIn(at *place) *lookup {
	return at.hidden.with(s.ring.of(redactedKeys + at.name)).renamed("redacted")
}

// othersLiveParents goes on from a condition on a link's live parents, and leaves out the people's own.
func (a *eraser) othersLiveParents(ctx context.Context, tx pgx.Tx, l *link) (where string, err error) {
	if at := l.of; l.parentStays {
		where = " AND (" + at.where() + ") IS NOT TRUE"
		if redacted := a.redactedIn(at); len(redacted.values) > 0 {
			return where + " AND (" + redacted.where() + ") IS NOT TRUE", supply(ctx, tx, redacted)
		}
		return where, nil
	}
	for _, st := range a.deleting() {
		if plan.OverlapsAny(st.plan.Tables, l.parent.OID) {
			where += " AND NOT " + st.plan.InDueUnit(postgres.Ident(l.parent.Name), l.parent, st.source.Where.SQL)
		}
	}
	return where, nil
}

// mayLieApart reports whether a link's rows may be without their parents, in their table or in one of some segments.
func (s *archiveView) mayLieApart(ctx context.Context, l *link, segments []*search.Segment) (bool, error) {
	if !l.enforced() {
		return true, nil
	}
	for _, segment := range segments {
		if matches, err := s.orphanTables(ctx, segment.Manifest, l); len(matches) > 0 || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}
