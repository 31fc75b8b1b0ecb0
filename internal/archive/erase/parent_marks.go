package erase

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// While a request waits, a rule or the application may delete the person's rows. Then only their keys tell whose
// the children are that lie apart from them. So a request keeps those keys among its marks.

// standing is what is known of a marked parent.
type standing string

const (
	// seenOwn was the person's when it was last seen. It may have passed to someone else since.
	seenOwn standing = "own"
	// seenGone has left its table since, and its key was seen free.
	seenGone standing = "gone"
	// inQuestion has been deleted and has left children, so someone must say whose it was.
	inQuestion standing = "asked"
	// surelyOwn was the person's to the end, and surelyOthers was not.
	surelyOwn    standing = "confirmed"
	surelyOthers standing = "lost"
)

// parentPrefix begins a parent's mark, and no hash or anchor.
const parentPrefix = "+"

// markedParent is a row on which others may hang. Of several marks of one row, that with the highest revision counts.
type markedParent struct {
	person int
	// Name is the keyName of the links that hang on it.
	Name     string   `json:"name"`
	Key      []string `json:"key"`
	Standing standing `json:"is"`
	Revision int      `json:"revision"`
	// Anyones means that it is not known which of the erasure's people the row belonged to.
	Anyones bool `json:"anyones,omitempty"`
}

func (p markedParent) identity() string { return fmt.Sprint(p.person, " ", textOf(p.Name, p.Key)) }

// wasSeenGone means that a live row with its key is another row, and not this one passed on with its children.
func (p markedParent) wasSeenGone() bool { return p.Standing != seenOwn && p.Standing != surelyOthers }

// revised is the mark that gives the row another standing.
func (p markedParent) revised(to standing) []string {
	p.Standing, p.Revision = to, p.Revision+1
	text, _ := json.Marshal(p) // it always encodes
	return markOf(p.person, parentPrefix+string(text))
}

// markedParents returns the latest mark of each parent, by its identity.
func (p *people) markedParents() map[string]markedParent {
	latest := map[string]markedParent{}
	for _, mark := range p.ring.of(marks) {
		parent := markedParent{person: personOf(mark)}
		text, isParent := strings.CutPrefix(mark[1], parentPrefix)
		if isParent && json.Unmarshal([]byte(text), &parent) == nil && parent.Revision >= latest[parent.identity()].Revision {
			latest[parent.identity()] = parent
		}
	}
	return latest
}

func personOf(mark []string) int {
	person, _ := strconv.Atoi(mark[0]) // ebb wrote it
	return person
}

// claimedBy lists those of some marked parents on which a link hangs, and that may be the people's.
func (l *link) claimedBy(marked map[string]markedParent) []markedParent {
	return slices.DeleteFunc(slices.Collect(maps.Values(marked)), func(p markedParent) bool { return p.Name != l.keyName() || p.Standing == surelyOthers })
}

func keysOf(parents []markedParent) (keys [][]string) {
	for _, parent := range parents {
		keys = append(keys, parent.Key)
	}
	return keys
}

// joinsByID reports whether a link's rows name the person by their ID, and so need no parent to tell whose they are.
func (l *link) joinsByID() bool {
	return l.hasID() && l.unlinks == nil && slices.Contains(l.of.children, l)
}

// needsMarks reports whether a link's rows can be left somewhere when their parent is deleted, and are nobody's then.
func (s *subject) needsMarks(l *link) bool {
	return l.unlinks == nil && !l.joinsByID() && (s.policy.Archive.URL != "" || !l.enforced())
}

// findOwnParents returns the people's live rows that need marks, by their identity.
func (s *subject) findOwnParents(ctx context.Context, tx pgx.Tx) (map[string]markedParent, error) {
	found := map[string]markedParent{}
	var visit func(rows *lookup, where string, links []*link) error
	visit = func(rows *lookup, where string, links []*link) error {
		for _, l := range links {
			needsMarks := s.needsMarks(l)
			if !needsMarks && len(l.children) == 0 {
				continue
			}
			children, alias := l.with(nil).renamed("marked"), postgres.Ident(l.parent.Name)
			var value int
			var key []string
			result, _ := tx.Query(ctx, fmt.Sprintf("SELECT DISTINCT ebb_number - 1, %s FROM %s%s WHERE (%s) AND num_nulls(%s) = 0",
				textsOf(alias, l.parentColumns), resolve.Aliased(l.parent), rows.join(), where, postgres.Idents(alias, l.parentColumns)))
			_, err := pgx.ForEachRow(result, []any{&value, &key}, func() error {
				children.values, children.people = append(children.values, slices.Clone(key)), append(children.people, rows.people[value])
				for i := 0; needsMarks && i < len(rows.people[value]); i++ {
					parent := markedParent{person: rows.people[value][i], Name: l.keyName(), Key: slices.Clone(key)}
					found[parent.identity()] = parent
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

// liveParents returns those of some keys that a live parent of the link has, under the name "".
func (l *link) liveParents(ctx context.Context, tx pgx.Tx, keys [][]string) (*keyring, error) {
	live, parents := newKeyring(), l.needed.with(keys).renamed("marked")
	if len(keys) == 0 {
		return live, nil
	}
	if err := supply(ctx, tx, parents); err != nil {
		return nil, err
	}
	found, err := selectKeys(ctx, tx, parents.table, parents.columns, parents.where(), "")
	live.add(parentKeys{"": found})
	return live, err
}

// newParentMarks returns what the marks lack: the parents that the people have gained, and those that are now gone or someone else's.
func (s *subject) newParentMarks(ctx context.Context, tx pgx.Tx) (fresh [][]string, err error) {
	own, err := s.findOwnParents(ctx, tx)
	if err != nil {
		return nil, err
	}
	marked := s.markedParents()
	for identity, parent := range own {
		if parent.Revision = marked[identity].Revision; marked[identity].Standing != seenOwn {
			fresh = append(fresh, parent.revised(seenOwn))
		}
	}
	for _, l := range s.links {
		missed := slices.DeleteFunc(l.claimedBy(marked), func(p markedParent) bool { return own[p.identity()].Key != nil || p.wasSeenGone() })
		live, err := l.liveParents(ctx, tx, keysOf(missed))
		if err != nil {
			return nil, err
		}
		for _, parent := range missed {
			if live.has("", parent.Key...) {
				fresh = append(fresh, parent.revised(surelyOthers))
			} else {
				fresh = append(fresh, parent.revised(seenGone))
			}
		}
	}
	return fresh, nil
}

func (s *subject) readNewParentMarks(ctx context.Context) (fresh [][]string, err error) {
	err = s.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		fresh, err = s.newParentMarks(ctx, tx)
		return err
	})
	return fresh, err
}

// markWaitingParents is for the live rows that an attempt has had to leave. A rule may get to them before the next.
func (a *eraser) markWaitingParents(ctx context.Context) error {
	fresh, err := a.readNewParentMarks(ctx)
	if err != nil || len(fresh) == 0 {
		return err
	}
	return a.remember(ctx, parentKeys{marks: fresh})
}
