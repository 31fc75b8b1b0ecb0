package erase

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/archive/search"
)

// In the commits that a take-over has lost, someone else's row may have had the key of an erased parent, and nothing is left to show it.
// So children that were archived apart from their parents in that time go only once someone has said whose they are.

// freesKeys reports whether the erasure deletes the link's parents, and their key is not the person's ID.
func (l *link) freesKeys() bool { return !l.hasID() && !l.parentStays }

// erasedParents lists those of the parents for whose keys a link looks that have one of some standings.
func (s *subject) erasedParents(l *link, standings ...standing) (parents []markedParent) {
	marked := map[string]markedParent{}
	for _, parent := range s.markedParents() {
		if key := textOf(parent.Name, parent.Key); parent.Revision > marked[key].Revision {
			marked[key] = parent
		}
	}
	for _, key := range l.values {
		parent, known := marked[textOf(l.keyName(), key)]
		if !known {
			parent = markedParent{Name: l.keyName(), Key: key, Standing: seenOwn, Anyones: len(s.ids) > 1}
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
	if len(a.notes.lapses) == 0 {
		return asked, nil
	}
	segments, err := a.archive.segments(ctx)
	if err != nil {
		return nil, err
	}
	segments = slices.DeleteFunc(segments, func(s *search.Segment) bool { return !a.notes.lapsed(s.ReadAt) })
	for _, l := range a.links {
		if !l.freesKeys() {
			continue
		}
		parents := a.erasedParents(l, seenOwn, inQuestion)
		found, _, err := a.archivedOrphans(ctx, a.archive, segments, l, l.byPlace(keysOf(parents)))
		if err != nil {
			return nil, err
		}
		for place := range found.All() {
			asked[parents[place].identity()] = parents[place]
			a.live.wait("rows of %s were archived in the time that a take-over has lost, when someone else may have had the keys of erased rows of %s: "+
				"decide with ebb erasures review", l.table, l.parent)
		}
	}
	return asked, nil
}
