package erase

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// This file is about the children of those of a person's rows that were deleted, and not by the erasure.
// Such a row may have passed to someone else first. So its children go only if they have the ID, or once someone has said so.

// goneParents lists the people's parents by a link that no live row stands for, and whose keys the ring lacks.
func (s *subject) goneParents(ctx context.Context, l *link) ([]markedParent, error) {
	var gone []markedParent
	if l.joinsByID() {
		ids := cmp.Or(l.of.unspent, &l.of.lookup)
		for i, id := range ids.values {
			for _, person := range ids.people[i] {
				gone = append(gone, markedParent{person: person, Name: l.keyName(), Key: id, Standing: surelyOwn})
			}
		}
	} else if s.needsMarks(l) {
		gone = l.claimedBy(s.markedParents())
	}
	return s.unerasedParents(ctx, l, gone, false)
}

// unerasedParents keeps those of some parents whose keys the ring lacks, and that a live row has or has not.
func (s *subject) unerasedParents(ctx context.Context, l *link, parents []markedParent, taken bool) ([]markedParent, error) {
	if parents = slices.DeleteFunc(parents, func(p markedParent) bool { return s.ring.has(p.Name, p.Key...) }); len(parents) == 0 {
		return nil, nil
	}
	var live *keyring
	err := s.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) (err error) {
		live, err = l.liveParents(ctx, tx, keysOf(parents))
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(parents, func(p markedParent) bool { return live.has("", p.Key...) != taken }), nil
}

// byPlace is a lookup that tells by which of some keys it has found rows. It has each value once.
func (l *link) byPlace(keys [][]string) *lookup {
	by, numbers := l.with(nil).renamed("orphans"), map[string]int{}
	for place, key := range keys {
		number, known := numbers[textOf("", key)]
		if !known {
			number, numbers[textOf("", key)] = len(by.values), len(by.values)
			by.values, by.people = append(by.values, key), append(by.people, nil)
		}
		by.people[number] = append(by.people[number], place)
	}
	return by
}

// keysWithOrphans returns the places of those of some keys on which rows hang that lie apart from their parents, live or in some segments.
// It passes over a segment that cannot be judged, and says so.
func (s *subject) keysWithOrphans(ctx context.Context, archive *archiveView, segments []*search.Segment, l *link, keys [][]string) (found format.RowSet, unsure bool, err error) {
	by := l.byPlace(keys)
	if len(keys) > 0 && !l.enforced() {
		err = s.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) (err error) {
			if err = supply(ctx, tx, by); err == nil {
				found, err = by.peopleIn(ctx, tx, l.orphans(by))
			}
			return err
		})
		if err != nil {
			return nil, false, err
		}
	}
	archived, unsure, err := s.archivedOrphans(ctx, archive, segments, l, by)
	return found.With(archived), unsure, err
}

func (s *subject) archivedOrphans(ctx context.Context, archive *archiveView, segments []*search.Segment, l *link, by *lookup) (found format.RowSet, unsure bool, err error) {
	for i := 0; err == nil && len(by.values) > 0 && i < len(segments); i++ {
		var matches []tableMatch
		matches, err = archive.orphanTables(ctx, segments[i].Manifest, l)
		for j := 0; err == nil && j < len(matches); j++ {
			var more format.RowSet
			_, more, err = archive.newVerdict(s, segments[i]).find(ctx, matches[j], by, l.Where)
			found = found.With(more)
		}
		if cannotJudge(err) {
			unsure, err = true, nil
		}
	}
	return found, unsure, err
}

// parentsOfOrphans lists those of a link's gone parents that have left children, and are sure to be the people's or are not.
// It leaves out the people's archived rows, which go in their turn.
func (a *eraser) parentsOfOrphans(ctx context.Context, l *link, sure bool) (parents []markedParent, err error) {
	gone, err := a.goneParents(ctx, l)
	if gone = slices.DeleteFunc(gone, func(p markedParent) bool { return sure != (p.Standing == surelyOwn) }); err != nil || len(gone) == 0 {
		return nil, err
	}
	segments, err := a.archive.segments(ctx)
	if err != nil {
		return nil, err
	}
	found, _, err := a.keysWithOrphans(ctx, a.archive, segments, l, keysOf(gone))
	if err != nil || found.Count() == 0 {
		return nil, err
	}
	for place := range found.All() {
		parents = append(parents, gone[place])
	}
	a.loadParentKeys()
	archived := newKeyring()
	others := func(v *verdict, f tableMatch) (format.RowSet, error) {
		return format.AllRows(f.archived.Rows).Without(v.wanted[f.slot].With(v.staying[f.slot]).With(v.deferred[f.slot])), nil
	}
	err = a.eachOthersRow(ctx, segments, l.needed.with(keysOf(parents)), others, func(key []string) { archived.add(parentKeys{"": {key}}) })
	return slices.DeleteFunc(parents, func(p markedParent) bool { return archived.has("", p.Key...) }), err
}

// segments lists those that can be read. There are none where there is no archive.
func (s *archiveView) segments(ctx context.Context) ([]*search.Segment, error) {
	if s == nil {
		return nil, nil
	}
	found, err := s.Survey(ctx)
	if err != nil {
		return nil, err
	}
	return found.Segments, nil
}

// adoptGoneParents takes the parents that were surely the people's for erased ones, so that their children go.
func (a *eraser) adoptGoneParents(ctx context.Context) error {
	keys := parentKeys{}
	for _, l := range a.links {
		parents, err := a.parentsOfOrphans(ctx, l, true)
		var held format.RowSet
		if err == nil && len(parents) > 0 {
			held, err = a.heldPeople(ctx)
		}
		if err != nil {
			return err
		}
		for _, parent := range parents {
			if a.live.matched.Add(parent.person); held.Has(parent.person) {
				a.live.wait("a hold keeps a person's own row, and so any rows of %s whose parent has been deleted", l.table)
			} else {
				keys[parent.Name] = append(keys[parent.Name], parent.Key)
			}
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return a.remember(ctx, keys)
}

// parentsInQuestion waits for the children of the other gone parents, and returns those parents by their identity.
func (a *eraser) parentsInQuestion(ctx context.Context) (map[string]markedParent, error) {
	asked, err := a.lapsedParents(ctx)
	if err != nil || a.entry.ArchiveOnly {
		return asked, err
	}
	for _, l := range a.links {
		parents, err := a.parentsOfOrphans(ctx, l, false)
		if err != nil {
			return nil, err
		}
		for _, parent := range parents {
			asked[parent.identity()] = parent
			a.live.wait("rows of %s hang on deleted rows of %s, which were the person's and may have passed to someone else: decide with ebb erasures review", l.table, l.parent)
		}
		if parents, err = a.succeededParents(ctx, l); err != nil {
			return nil, err
		}
		for _, parent := range parents {
			asked[parent.identity()] = parent
			a.live.wait("rows of %s hang on the key of a deleted row of %s, which was the person's, and another row has that key now: "+
				"remove the person's by hand or free the key, and then decide with ebb erasures review", l.table, l.parent)
		}
	}
	return asked, nil
}

// succeededParents lists the gone parents whose keys live rows have taken. The children of the two cannot be told apart.
func (a *eraser) succeededParents(ctx context.Context, l *link) ([]markedParent, error) {
	return a.unerasedParents(ctx, l, slices.DeleteFunc(l.claimedBy(a.markedParents()), func(p markedParent) bool { return !p.wasSeenGone() }), true)
}

// askAboutGoneParents comes once all else is erased. It leaves in the marks what a review is to show.
func (a *eraser) askAboutGoneParents(ctx context.Context) error {
	asked, err := a.parentsInQuestion(ctx)
	if err != nil {
		return err
	}
	var fresh [][]string
	parents := a.markedParents()
	maps.Copy(parents, asked)
	for identity, parent := range parents {
		switch _, isAsked := asked[identity]; {
		case isAsked && parent.Standing != inQuestion:
			fresh = append(fresh, parent.revised(inQuestion))
		case !isAsked && parent.Standing == inQuestion:
			fresh = append(fresh, parent.revised(seenOwn))
		}
	}
	if fresh == nil {
		return nil
	}
	return a.remember(ctx, parentKeys{marks: fresh})
}
