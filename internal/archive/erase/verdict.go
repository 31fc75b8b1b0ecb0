package erase

import (
	"context"
	"slices"
	"time"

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
	units []*branch
	// kept are the redacted or retained rows that have children to delete.
	kept       []*branch
	redactions []redaction
	// wanted rows are to be deleted. going has those of them that no hold or other row keeps.
	wanted, going, retained rowSets
	// staying rows are the people's, and are redacted or retained. deferred ones may be theirs, and are not to be touched yet.
	staying, deferred rowSets
	// own rows are deleted by an entry, or as the children of a row that stays. shared ones also hang on someone else's row.
	own    rowSets
	shared map[sharing]format.RowSet
	// needed rows are referred to by archived rows that stay.
	needed []neededRows
	// held are the people whose own live rows are under a hold, and matched and undecided those whose IDs were found.
	held, matched, undecided format.RowSet
	notes, waits             []string
}

type neededRows struct {
	by   *link
	slot int
	rows format.RowSet
}

// branch is some rows of one table, and their children.
type branch struct {
	tableMatch
	rows  format.RowSet
	links []*link
	// via is the link that found the rows, or nil if an entry did.
	via *link
	// join leads here from the branch above.
	join format.Join
	// filteredOut rows hang on the branch above too, but the child's where leaves them out.
	filteredOut format.RowSet
	below       []*branch
	// blocked is set once it is known which of the rows must stay.
	blocked *format.RowSet
}

func (s *archiveView) newVerdict(of *subject, segment *search.Segment) *verdict {
	v := &verdict{archiveView: s, subject: of, segment: segment, shared: map[sharing]format.RowSet{}}
	for _, sets := range []*rowSets{&v.wanted, &v.going, &v.retained, &v.staying, &v.deferred, &v.own} {
		*sets = make(rowSets, len(segment.Tables))
	}
	for _, table := range segment.Tables {
		v.names = append(v.names, table.String())
	}
	return v
}

// judge finds the people's rows in a segment. The caller closes the verdict, also after an error.
func (s *archiveView) judge(ctx context.Context, of *subject, segment *search.Segment, held format.RowSet) (*verdict, error) {
	v := s.newVerdict(of, segment)
	v.held = held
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
	borrowed, err := v.borrowedFields(ctx)
	if err != nil || len(v.units)+len(v.redactions)+len(v.kept) == 0 && (borrowed == nil || v.retained.count() == 0) {
		return v, err
	}
	if err := v.load(ctx); err != nil {
		return v, err
	}
	for _, parents := range v.kept {
		if err := v.findBelow(ctx, parents); err != nil {
			return v, err
		}
		v.units, parents.below = append(v.units, parents.below...), nil
	}
	for _, unit := range v.units {
		unit.rows = unit.rows.Without(v.retained[unit.slot])
		if unit.via == nil || unit.via.parentStays {
			v.own.add(unit.slot, unit.rows)
		}
	}
	if err := v.collectUnits(ctx); err != nil {
		return v, err
	}
	v.wanted = v.going
	return v, v.findNeeded(ctx)
}

func (v *verdict) findNeeded(ctx context.Context) error {
	for _, l := range v.subject.references {
		if l.reverses != nil {
			continue // archived children that several parents share are disputed
		}
		matches, err := v.matchTables(ctx, v.segment.Manifest, l.parent)
		for i := 0; err == nil && i < len(matches); i++ {
			needed := neededRows{by: l, slot: matches[i].slot}
			needed.rows, _, err = v.find(ctx, matches[i], &l.needed, nil)
			v.needed = append(v.needed, needed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// load fetches and checks the segment's files, once.
func (v *verdict) load(ctx context.Context) (err error) {
	if v.contents == nil {
		v.contents, err = v.Load(ctx, &search.Pick{Segment: v.segment})
	}
	return err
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
			sure := f
			if !v.subject.isOthersTenant(f) {
				sure.unsure = "" // to keep rows is never wrong
			}
			rows, people, err := v.find(ctx, sure, &at.lookup, at.Where)
			if err != nil {
				return err
			}
			if rows.Count() == 0 {
				continue
			}
			v.names[f.slot], v.matched = f.live.Display, v.matched.With(people)
			v.retained.add(f.slot, rows)
			if v.staying.add(f.slot, rows); at.children == nil {
				continue
			}
		}
		rows, err := v.findTheirs(ctx, f, at)
		if err != nil {
			return err
		}
		if rows.Count() == 0 {
			continue
		}
		v.names[f.slot] = f.live.Display
		if at.deletes() {
			v.units = append(v.units, &branch{tableMatch: f, rows: rows, links: at.children})
			continue
		}
		if v.staying.add(f.slot, rows); at.Erase == policy.EraseRedact {
			v.redactions = append(v.redactions, redaction{f, at, rows})
		}
		if at.children != nil {
			v.kept = append(v.kept, &branch{tableMatch: f, rows: rows, links: at.children})
		}
	}
	return nil
}

// findTheirs finds a place's rows by the IDs that were still the people's when the segment was read.
func (v *verdict) findTheirs(ctx context.Context, f tableMatch, at *place) (format.RowSet, error) {
	spent := v.subject.notes.spentIn(at, v.segment.ReadAt)
	ids := &at.lookup
	if aside := spent.With(v.held); aside.Count() > 0 {
		ids = at.only(v.subject.everyone().Without(aside))
	}
	rows, people, err := v.find(ctx, f, ids, at.Where)
	if v.matched = v.matched.With(people); err != nil || ids == &at.lookup {
		return rows, err
	}
	held, people, err := v.find(ctx, f, at.only(v.held.Without(spent)), at.Where)
	if err != nil {
		return nil, err
	}
	if v.matched = v.matched.With(people); held.Count() > 0 && at.Erase != policy.EraseRetain {
		v.names[f.slot] = f.live.Display
		v.deferred.add(f.slot, held)
		v.wait("a hold keeps a person's own row, and so their archived rows of %s", f.live)
	}
	later, people, err := v.find(ctx, f, at.only(spent), at.Where)
	if err != nil || later.Count() == 0 {
		return rows.Without(held), err
	}
	v.question(at, people)
	// Rows that were still waiting in their table may have been archived since.
	waited, _, err := v.find(ctx, f, at.chosen.with(v.subject.ring.of(waitingKeys+at.name)), nil)
	return rows.With(later.Within(waited)).Without(held), err
}

// question leaves some people to a decision, where rows that the segment has under their spent IDs may be theirs all the same.
func (v *verdict) question(at *place, people format.RowSet) {
	n := v.subject.notes
	v.undecided = v.undecided.With(people.Within(n.Reissued[at.name]))
	if !n.Crossed[at.name].Before(v.segment.ReadAt) {
		v.undecided = v.undecided.With(people.Within(n.Overtaken[at.name]))
	}
	switch {
	case at.Erase == policy.EraseRetain && at.children == nil:
	case n.lapsed(v.segment.ReadAt):
		v.undecided = v.undecided.With(people)
	case n.again:
		v.undecided = v.undecided.With(people.Within(n.spentBefore(n.AgainAfter.Add(time.Microsecond))))
	}
}

// questionChildren is question for the rows that lie apart from the person's own, and have its ID.
func (v *verdict) questionChildren(ctx context.Context, f tableMatch, l *link) error {
	if !l.hasID() {
		return nil
	}
	spent := l.of.only(v.subject.notes.spentIn(l.of, v.segment.ReadAt))
	by := l.with(spent.values)
	by.people = spent.people
	_, people, err := v.find(ctx, f, by, l.Where)
	v.question(l.of, people)
	return err
}

// findChildren looks for rows whose parents were erased elsewhere.
func (v *verdict) findChildren(ctx context.Context, l *link) error {
	matches, err := v.orphanTables(ctx, v.segment.Manifest, l)
	if err != nil {
		return err
	}
	for _, f := range matches {
		rows, _, err := v.find(ctx, f, v.subject.keysAsOf(l, v.segment.ReadAt), l.Where)
		if err != nil {
			return err
		}
		if err := v.questionChildren(ctx, f, l); err != nil {
			return err
		}
		disputed, _, err := v.find(ctx, f, &l.disputed, l.Where)
		if err != nil {
			return err
		}
		if disputed.Count() > 0 && l.unlinks == nil {
			v.deferred.add(f.slot, disputed)
			v.wait("archived %s: they stay until their segment expires", l.whyDisputed())
		}
		switch {
		case rows.Count() == 0:
		case l.unlinks != nil:
			v.redactions = append(v.redactions, redaction{f, l.unlinking(), rows})
		default:
			v.units = append(v.units, &branch{tableMatch: f, rows: rows, links: l.children, via: l})
		}
	}
	return nil
}

// keysAsOf leaves out the keys that may have been someone else's at some moment.
func (s *subject) keysAsOf(l *link, moment time.Time) *lookup {
	if !l.hasID() && during(s.notes.keyLapses, moment) {
		return l.with(keysOf(s.erasedParents(l, surelyOwn)))
	}
	spent := s.notes.spentIn(l.of, moment)
	if !l.hasID() || spent.Count() == 0 {
		return &l.lookup
	}
	ids := newKeyring()
	ids.add(parentKeys{"": l.of.only(spent).values})
	return l.with(slices.DeleteFunc(slices.Clone(l.values), func(key []string) bool { return ids.has("", key...) }))
}

// unlinking is the redaction that does to archived rows what the foreign key does to live ones.
func (l *link) unlinking() *place {
	at := &place{Appearance: &policy.Appearance{Erase: policy.EraseRedact}, unlinks: true}
	for _, column := range l.unlinks {
		at.Set = append(at.Set, policy.Assignment{Column: policy.ColumnName{Name: column}})
	}
	return at
}

// orphanTables returns the link's table if a segment may have its rows without their parents. Where the segment has the
// parents too, the children are found through those and not by key, since another parent may have had the same key.
func (s *archiveView) orphanTables(ctx context.Context, m *format.Manifest, l *link) ([]tableMatch, error) {
	matches, err := s.matchTables(ctx, m, l.table)
	if err != nil || l.unlinks != nil {
		return matches, err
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
	known := map[fork][]*branch{}
	for _, unit := range v.units {
		if err := v.collectBranch(ctx, unit, known); err != nil {
			return err
		}
	}
	return nil
}

// fork is what decides the branches below one. Many paths of a cascade lead to the same, and share those.
type fork struct {
	slot      int
	firstLink *link
	rows      string
}

func (v *verdict) collectBranch(ctx context.Context, b *branch, known map[fork][]*branch) error {
	v.going.add(b.slot, b.rows)
	if len(b.links) == 0 {
		return v.findBelow(ctx, b)
	}
	at := fork{b.slot, b.links[0], string(b.rows)}
	if below, ok := known[at]; ok {
		b.below = below
		return nil
	}
	err := v.findBelow(ctx, b)
	for i := 0; err == nil && i < len(b.below); i++ {
		err = v.collectBranch(ctx, b.below[i], known)
	}
	known[at] = b.below
	return err
}

// findBelow finds the children that a branch's rows have in the segment.
func (v *verdict) findBelow(ctx context.Context, b *branch) error {
	v.names[b.slot], b.below = b.live.Display, nil
	for _, l := range b.links {
		matches, err := v.matchTables(ctx, v.segment.Manifest, l.table)
		if err != nil {
			return err
		}
		for _, f := range matches {
			i := slices.IndexFunc(v.segment.Joins, func(join format.Join) bool { return l.is(v.segment.Manifest, join, b.tableMatch, f) })
			if i < 0 || f.unsure != "" || l.unlinks != nil {
				continue
			}
			child := &branch{tableMatch: f, links: l.children, via: l, join: v.segment.Joins[i]}
			joined, err := v.contents.ChildrenOf(ctx, child.join, b.rows)
			if err != nil {
				return err
			}
			if child.rows, err = v.narrow(ctx, f, l.Where, l.columns, joined); err != nil {
				return err
			}
			child.filteredOut, b.below = joined.Without(child.rows), append(b.below, child)
		}
	}
	return nil
}

func (v *verdict) wait(text string, args ...any) { v.waits = withWait(v.waits, text, args...) }
