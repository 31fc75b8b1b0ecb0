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
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/postgres"
)

// This file keeps an erasure from harming other people's archived rows.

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

// ownRows picks the people's own among a table's rows in a segment.
type ownRows func(*verdict, tableMatch) (format.RowSet, error)

// eachOthersRow calls see with the value by which a lookup finds each archived row that is not among the people's own.
// It passes over a segment that cannot be judged, which the work on the archive reports.
func (a *eraser) eachOthersRow(ctx context.Context, segments []*search.Segment, by *lookup, own ownRows, see func([]string)) error {
	for _, segment := range segments {
		if err := a.eachOthersRowIn(ctx, segment, by, own, see); err != nil && !cannotJudge(err) {
			return err
		}
	}
	return nil
}

func (a *eraser) eachOthersRowIn(ctx context.Context, segment *search.Segment, by *lookup, own ownRows, see func([]string)) error {
	matches, err := a.archive.matchTables(ctx, segment.Manifest, by.table)
	if err != nil {
		return err
	}
	for _, f := range matches {
		values := map[int]int{}
		finder := a.archive.newVerdict(a.subject, segment)
		if _, err := finder.match(ctx, f, by, func(row, value int) { values[row] = value }); err != nil {
			return err
		}
		if len(values) == 0 {
			continue
		}
		v, err := a.judgeWithoutHolds(ctx, segment)
		var theirs format.RowSet
		if err == nil {
			theirs, err = own(v, f)
		}
		if v.close(); err != nil {
			return err
		}
		for row, value := range values {
			if !theirs.Has(row) {
				see(by.values[value])
			}
		}
	}
	return nil
}

func (a *eraser) judgeWithoutHolds(ctx context.Context, segment *search.Segment) (*verdict, error) {
	v, err := a.archive.judge(ctx, a.subject, segment, nil)
	if err == nil && v.contents != nil {
		err = v.dropBlockedUnits(ctx, nil)
	}
	return v, err
}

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
