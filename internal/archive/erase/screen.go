package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// ErrMovedOn means that an erasure made progress while a Screen looked for its people. A new Screen knows of it.
var ErrMovedOn = errors.New("an erasure is at work on these tables: try again in a moment")

// Screen keeps from readers the units of people who wait to be erased.
// It goes further than a Filter: it counts the requests that have not begun.
type Screen struct {
	// SkipDamaged has Apply leave out a segment with a missing or damaged file, and list that as skipped.
	SkipDamaged bool

	pool     *pgxpool.Pool
	policy   *policy.Policy
	reader   *search.Reader
	requests []ledger.Request
	entries  []ledger.Erasure
}

// NewScreen reads who waits. Call it before the search, so that no erasure can end between the two unseen.
func NewScreen(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, reader *search.Reader) (s *Screen, err error) {
	s = &Screen{pool: pool, policy: p, reader: reader}
	book, err := ledger.Existing(ctx, pool)
	if err != nil {
		return nil, err
	}
	// A request that begins meanwhile is in one of the two, if they are read in this order.
	if s.requests, err = reader.WaitingRequests(ctx, book); err != nil {
		return nil, err
	}
	s.entries, err = unfinished(ctx, pool, p, reader)
	return s, err
}

// AnyoneWaits reports whether a request or an erasure is open.
func (s *Screen) AnyoneWaits() bool { return len(s.requests)+len(s.entries) > 0 }

// Apply takes out of a selection each unit with a row that is to be removed or changed. After an error, none may be shown.
// It asks for the key only if someone's ID is encrypted.
func (s *Screen) Apply(ctx context.Context, selection *search.Selection, key func() (secret.Key, error)) error {
	if len(selection.Picks) == 0 || !s.AnyoneWaits() {
		return nil
	}
	filter, err := s.filter(ctx, key)
	if err != nil {
		return err
	}
	if err := s.findParents(ctx, filter, selection); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxSegmentsAtOnce)
	skipped := make([]*format.Fault, len(selection.Picks))
	for i, pick := range selection.Picks {
		group.Go(func() error {
			err := s.screenPick(ctx, filter, pick)
			if fault, ok := errors.AsType[*format.Fault](err); ok && s.SkipDamaged {
				skipped[i], pick.Roots, err = fault, nil, nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	selection.Skipped = append(selection.Skipped, slices.DeleteFunc(skipped, func(fault *format.Fault) bool { return fault == nil })...)
	selection.Picks = slices.DeleteFunc(selection.Picks, func(pick *search.Pick) bool { return pick.Roots.Count() == 0 })
	return nil
}

// MayHide reports whether a selection has a table of a subject of which someone waits. It needs no key, and is true in doubt.
func (s *Screen) MayHide(ctx context.Context, selection *search.Selection) bool {
	names := map[string]bool{}
	for _, request := range s.requests {
		names[request.Subject] = true
	}
	for _, entry := range s.entries {
		names[entry.Subject] = true
	}
	for name := range names {
		if has, err := s.hasTableOf(ctx, name, selection); has || err != nil {
			return true
		}
	}
	return false
}

// MayReach reports whether a selection has a table of any of a policy's subjects. It is true in doubt.
func MayReach(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, reader *search.Reader, selection *search.Selection) bool {
	s := &Screen{pool: pool, policy: p, reader: reader}
	return slices.ContainsFunc(p.Subjects, func(subject policy.Subject) bool {
		has, err := s.hasTableOf(ctx, subject.Name, selection)
		return has || err != nil
	})
}

func (s *Screen) hasTableOf(ctx context.Context, name string, selection *search.Selection) (bool, error) {
	source, err := s.policy.Subject(name)
	if err != nil {
		return false, err
	}
	of, err := bind(ctx, s.pool, s.policy, source, newPeople(nil))
	if err != nil {
		return false, err
	}
	archive, err := newArchiveView(ctx, s.pool, s.reader, nil)
	if err != nil {
		return false, err
	}
	for _, table := range of.tables() {
		for _, pick := range selection.Picks {
			if matches, err := archive.matchTables(ctx, pick.Manifest, table); len(matches) > 0 || err != nil {
				return true, err
			}
		}
	}
	return false, nil
}

func (s *Screen) filter(ctx context.Context, key func() (secret.Key, error)) (f *Filter, err error) {
	f = &Filter{}
	if f.archive, err = newArchiveView(ctx, s.pool, s.reader, nil); err != nil {
		return nil, err
	}
	add := func(entry ledger.Erasure, who *people) error {
		source, err := s.policy.Subject(entry.Subject)
		if err != nil {
			return err
		}
		bound, err := bind(ctx, s.pool, s.policy, source, who)
		if err != nil {
			return postgres.Discreet(err)
		}
		bound.loadParentKeys()
		f.open = append(f.open, openRequest{bound, entry})
		return nil
	}
	decrypt := func(entry ledger.Erasure) (*people, error) {
		key, err := key()
		if err != nil {
			return nil, err
		}
		return peopleToWithhold(key, entry)
	}
	for _, entry := range s.entries {
		who, err := decrypt(entry)
		if err != nil {
			return nil, err
		}
		if err := add(entry, who); err != nil {
			return nil, err
		}
	}
	bySubject := map[string][]*people{}
	for _, request := range s.requests {
		who := newPeople([]string{request.PlainID})
		if request.IDs != nil {
			if who, err = decrypt(ledger.Erasure{ErasureRecord: request.Record()}); err != nil {
				return nil, err
			}
		}
		groups := bySubject[request.Subject]
		if len(groups) == 0 || len(groups[len(groups)-1].ids)+len(who.ids) > MaxIDs {
			groups = append(groups, newPeople(nil))
		}
		groups[len(groups)-1].join(who)
		bySubject[request.Subject] = groups
	}
	for _, name := range slices.Sorted(maps.Keys(bySubject)) {
		for _, group := range bySubject[name] {
			if err := add(ledger.Erasure{ErasureRecord: ledger.ErasureRecord{Subject: name}}, group); err != nil {
				return nil, fmt.Errorf("a request does not fit the policy, so mend or cancel it as ebb erasures says: %w", err)
			}
		}
	}
	return f, nil
}

func (s *Screen) findParents(ctx context.Context, f *Filter, selection *search.Selection) error {
	if gathered, err := f.FindParents(ctx, selection.Picks); err != nil || !gathered {
		return err
	}
	// A parent that was erased meanwhile is in neither the tables nor the keys that were read before.
	now, err := NewScreen(ctx, s.pool, s.policy, s.reader)
	if err == nil && !maps.Equal(now.progress(), s.progress()) {
		return ErrMovedOn
	}
	return err
}

// progress changes when a request begins, and when an erasure records more keys or ends.
func (s *Screen) progress() map[string]int {
	keys := map[string]int{}
	for _, request := range s.requests {
		keys[request.Token] = 0
	}
	for _, entry := range s.entries {
		keys[entry.Token] = len(entry.ParentKeys)
	}
	return keys
}

func (s *Screen) screenPick(ctx context.Context, f *Filter, pick *search.Pick) error {
	forbidden, err := f.Forbidden(ctx, pick.Segment)
	if err != nil || forbidden == nil {
		return err
	}
	// Where no child is forbidden, the roots alone decide, and the files need not be read again.
	pick.Roots = pick.Roots.Without(forbidden[0])
	if pick.Roots.Count() == 0 || !slices.ContainsFunc(pick.Joins, func(join format.Join) bool { return forbidden[join.Table].Count() > 0 }) {
		return nil
	}
	contents, err := s.reader.Load(ctx, pick)
	if err != nil {
		return err
	}
	defer contents.Close()
	hidden, err := contents.UnitsWith(ctx, forbidden)
	pick.Roots = pick.Roots.Without(hidden)
	return err
}
