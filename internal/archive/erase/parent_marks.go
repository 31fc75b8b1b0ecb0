package erase

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// While a request waits, a rule or the application may delete the person's rows. Then only their keys tell whose
// the children are that lie apart from them. So a request keeps those keys among its marks.

// A mark that begins with ownParent has the key of a person's row, and one with lostParent says that the row has gone to someone else.
const ownParent, lostParent = "+", "-"

func parentMark(kind string, person int, l *link, key []string) []string {
	text, _ := json.Marshal(append([]string{l.keyName()}, key...)) // strings always encode
	return markOf(person, kind+string(text))
}

// mayOutlastParent reports whether a link's rows can be left somewhere when their parent is deleted.
func (s *subject) mayOutlastParent(l *link) bool {
	return l.unlinks == nil && (s.policy.Archive.URL != "" || !l.enforced())
}

// findParentMarks returns a mark for each key by which rows may hang on the people's live ones.
func (s *subject) findParentMarks(ctx context.Context, tx pgx.Tx) (found [][]string, err error) {
	var visit func(rows *lookup, where string, links []*link) error
	visit = func(rows *lookup, where string, links []*link) error {
		for _, l := range links {
			if !s.mayOutlastParent(l) && len(l.children) == 0 {
				continue
			}
			children, alias := l.with(nil).renamed("marked"), postgres.Ident(l.parent.Name)
			var value int
			var key []string
			result, _ := tx.Query(ctx, fmt.Sprintf("SELECT DISTINCT ebb_number - 1, %s FROM %s%s WHERE (%s) AND num_nulls(%s) = 0",
				textsOf(alias, l.parentColumns), resolve.Aliased(l.parent), rows.join(), where, postgres.Idents(alias, l.parentColumns)))
			_, err := pgx.ForEachRow(result, []any{&value, &key}, func() error {
				children.values, children.people = append(children.values, slices.Clone(key)), append(children.people, rows.people[value])
				for i := 0; s.mayOutlastParent(l) && i < len(rows.people[value]); i++ {
					found = append(found, parentMark(ownParent, rows.people[value][i], l, key))
				}
				return nil
			})
			if err == nil && len(children.values) > 0 && len(l.children) > 0 {
				if err = supply(ctx, tx, children); err == nil {
					err = visit(children, l.picks(children), l.children)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	for _, at := range s.places {
		if err := visit(&at.lookup, at.theirs(), at.children); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// markedParents finds a link's parents by the keys in the marks.
func (s *subject) markedParents(l *link) *lookup {
	parents := l.needed.with(nil).renamed("marked")
	for _, mark := range s.ring.of(marks) {
		var named []string
		text, isParent := strings.CutPrefix(mark[1], ownParent)
		if isParent && json.Unmarshal([]byte(text), &named) == nil && named[0] == l.keyName() && !s.ring.has(marks, mark[0], lostParent+text) {
			parents.values, parents.people = append(parents.values, named[1:]), append(parents.people, []int{personOf(mark)})
		}
	}
	return parents
}

func personOf(mark []string) int {
	person, _ := strconv.Atoi(mark[0]) // ebb wrote it
	return person
}

// liveParents returns those of a lookup's keys that a live row has, under the name "".
func liveParents(ctx context.Context, tx pgx.Tx, parents *lookup) (*keyring, error) {
	live := newKeyring()
	if len(parents.values) == 0 {
		return live, nil
	}
	if err := supply(ctx, tx, parents); err != nil {
		return nil, err
	}
	keys, err := selectKeys(ctx, tx, parents.table, parents.columns, parents.where(), "")
	live.add(parentKeys{"": keys})
	return live, err
}

// newParentMarks returns what the marks lack: the parents that the people have gained, and those that are now someone else's.
func (s *subject) newParentMarks(ctx context.Context) (fresh [][]string, err error) {
	err = s.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		found, err := s.findParentMarks(ctx, tx)
		if err != nil {
			return err
		}
		own := newKeyring()
		fresh = slices.DeleteFunc(own.add(parentKeys{marks: found})[marks], func(mark []string) bool { return s.ring.has(marks, mark...) })
		for _, l := range s.links {
			parents := s.markedParents(l)
			live, err := liveParents(ctx, tx, parents)
			if err != nil {
				return err
			}
			for i, key := range parents.values {
				if person := parents.people[i][0]; live.has("", key...) && !own.has(marks, parentMark(ownParent, person, l, key)...) {
					fresh = append(fresh, parentMark(lostParent, person, l, key))
				}
			}
		}
		return nil
	})
	return fresh, err
}

// goneParents finds a link's marked parents that have left their table, and whose keys the ring lacks.
func (s *subject) goneParents(ctx context.Context, l *link) (gone *lookup, err error) {
	parents := s.markedParents(l)
	if len(parents.values) == 0 {
		return parents, nil
	}
	err = s.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		gone = parents.with(nil)
		live, err := liveParents(ctx, tx, parents)
		for i, key := range parents.values {
			if err == nil && !live.has("", key...) && !s.ring.has(l.keyName(), key...) {
				gone.values, gone.people = append(gone.values, key), append(gone.people, parents.people[i])
			}
		}
		return err
	})
	return gone, err
}

// adoptGoneParents takes the marked parents that others have deleted for erased ones, so that their children go.
func (a *eraser) adoptGoneParents(ctx context.Context) error {
	keys := parentKeys{}
	for _, l := range a.links {
		gone, err := a.goneParents(ctx, l)
		if err != nil {
			return err
		}
		if len(gone.values) == 0 {
			continue
		}
		held, err := a.heldPeople(ctx)
		if err != nil {
			return err
		}
		archived, err := a.ownArchived(ctx, gone.with(gone.values))
		if err != nil {
			return err
		}
		for i, key := range gone.values {
			switch {
			case archived.has("", key...): // it goes in its turn, unless a hold keeps it
			case held.Has(gone.people[i][0]):
				a.live.wait("a hold keeps a person's own row, and so any rows of %s whose parent has been deleted", l.table)
			default:
				keys[l.keyName()] = append(keys[l.keyName()], key)
			}
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return a.remember(ctx, keys)
}

// ownArchived returns those of a lookup's keys that archived rows of the people have, under the name "".
func (a *eraser) ownArchived(ctx context.Context, parents *lookup) (*keyring, error) {
	own := newKeyring()
	if a.archive == nil {
		return own, nil
	}
	found, err := a.archive.Survey(ctx)
	if err != nil {
		return nil, err
	}
	a.loadParentKeys()
	others := func(v *verdict, f tableMatch) format.RowSet {
		return format.AllRows(f.archived.Rows).Without(v.wanted[f.slot].With(v.staying[f.slot]).With(v.deferred[f.slot]))
	}
	return own, a.eachOthersRow(ctx, found.Segments, parents, others, func(key []string) { own.add(parentKeys{"": {key}}) })
}

// markWaitingParents is for the live rows that an attempt has had to leave. A rule may get to them before the next.
func (a *eraser) markWaitingParents(ctx context.Context) error {
	fresh, err := a.newParentMarks(ctx)
	if err != nil || len(fresh) == 0 {
		return err
	}
	return a.remember(ctx, parentKeys{marks: fresh})
}
