package erase

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
)

// In the commits that a take-over has lost, someone else's row may have had the key of one of the people's, and nothing is left to show it.
// So children that were archived apart from their parents in that time go only once someone has said whose they are.

// lapsedPrefix begins the name in the marks of these questions, which nothing that is seen in the tables later can answer.
const lapsedPrefix = "#lapsed "

// inheritLapses keeps a new request from going past the questions of one that was open for the same ID when it was made.
func (a *eraser) inheritLapses(ctx context.Context, key secret.Key) error {
	if a.book == nil {
		return nil
	}
	others, err := a.book.ErasureBook.LapsedErasuresAt(ctx, a.entry.RequestedAt)
	if err != nil {
		return err
	}
	own := map[string]bool{}
	for _, id := range a.ids {
		own[id] = true
	}
	for _, other := range others {
		if other.Token == a.entry.Token || !overlaps(a.policy, a.Name, other.Subject) {
			continue
		}
		ids, err := idsOf(key, other.ErasureRecord)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(ids, func(id string) bool { return own[id] }) {
			a.notes.keyLapses = slices.Concat(a.notes.keyLapses, other.Lapses)
		}
	}
	return nil
}

// erasedParents lists those of the parents for whose keys a link looks that have one of some standings.
func (s *subject) erasedParents(l *link, standings ...standing) (parents []markedParent) {
	marked := map[string]markedParent{}
	for _, parent := range s.markedParents() {
		if key := textOf(parent.Name, parent.Key); parent.Revision > marked[key].Revision {
			marked[key] = parent
		}
	}
	for _, key := range l.values {
		parent, asked := marked[textOf(lapsedPrefix+l.keyName(), key)]
		if !asked {
			seen, known := marked[textOf(l.keyName(), key)]
			parent = markedParent{person: seen.person, Name: lapsedPrefix + l.keyName(), Key: key, Standing: seenOwn, Anyones: !known && len(s.ids) > 1}
		}
		if slices.Contains(standings, parent.Standing) {
			parents = append(parents, parent)
		}
	}
	return parents
}

// lapsedParents waits for such children, and returns their parents by their identity.
func (a *eraser) lapsedParents(ctx context.Context) (map[string]markedParent, error) {
	asked := map[string]markedParent{}
	if len(a.notes.keyLapses) == 0 {
		return asked, nil
	}
	segments, err := a.archive.segments(ctx)
	if err != nil {
		return nil, err
	}
	segments = slices.DeleteFunc(segments, func(s *search.Segment) bool { return !during(a.notes.keyLapses, s.ReadAt) })
	for _, l := range a.links {
		if l.hasID() {
			continue
		}
		parents := a.erasedParents(l, seenOwn, inQuestion)
		found, _, err := a.archivedOrphans(ctx, a.archive, segments, l, l.byPlace(keysOf(parents)))
		if err != nil {
			return nil, err
		}
		for place := range found.All() {
			asked[parents[place].identity()] = parents[place]
			a.live.wait("rows of %s were archived in the time that a take-over has lost, when someone else may have had the keys of the person's rows of %s: "+
				"decide with ebb erasures review", l.table, l.parent)
		}
	}
	return asked, nil
}
