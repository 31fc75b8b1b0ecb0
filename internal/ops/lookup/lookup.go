// Package lookup searches an archive for those who may not see all of it. It leaves out the people who wait to be erased, and changes nothing.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// attempts bounds how often a lookup starts again.
const attempts = 5

// isOvertaken reports whether a run, an erasure or a compaction got in a lookup's way.
func isOvertaken(err error) bool {
	return search.IsOvertaken(err) || errors.Is(err, erase.ErrMovedOn) || errors.Is(err, catalog.ErrChanged)
}

// ErrWithheld is wrapped by each refusal to show rows that may wait to be erased, or may be another database's.
var ErrWithheld = errors.New("no archived row is shown")

// These go on from ErrWithheld to a cause.
const (
	waitersUnknown = "%w, since it is not known who waits to be erased: %w"
	rowsUnknown    = "%w while people wait to be erased and their rows cannot be told from the others: %w"
)

// Source is one database with its archive.
type Source struct {
	Pool      *pgxpool.Pool
	Policy    *policy.Policy
	TaskQueue string
	// Key is only called while someone waits to be erased.
	Key    func() (secret.Key, error)
	Bounds search.Bounds
}

// Question asks for a part of a query's units. A Limit of 0 is none.
type Question struct {
	search.Query
	Offset, Limit int64
}

// Answer is the units that were asked for, in the order in which they were archived.
type Answer struct {
	Units []search.Unit
	// Picks are the segments of those units.
	Picks []*search.Pick
	// Total counts all that the query chooses. It tells nothing of the units that are withheld.
	Total int64
	// Screened means that someone waits to be erased, so the query may choose more. It is the same for every query.
	Screened bool
	Notes    []string
}

// Find answers a question. A mistake in it is a *policy.Error. No error holds a value from the question or from a row.
func (s Source) Find(ctx context.Context, q Question) (answer Answer, err error) {
	// An undo's copies are for nobody to read, and a skipped segment could let an older form of a unit show.
	q.Query = search.Query{Rule: q.Rule, Match: q.Match, From: q.From, To: q.To}
	for range attempts {
		if answer, err = s.find(ctx, q); !isOvertaken(err) {
			break
		}
	}
	if err != nil {
		return Answer{}, postgres.Discreet(err)
	}
	return answer, nil
}

// Names lists the key columns and search fields by which a rule's units can be found.
func (s Source) Names(ctx context.Context, rule string) ([]string, error) {
	reader, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return reader.Names(ctx, rule)
}

// open refuses all that would leave it in doubt who waits to be erased.
func (s Source) open(ctx context.Context) (*search.Reader, error) {
	reader, err := search.NewReader(ctx, s.Pool, s.Policy)
	if err != nil {
		return nil, err
	}
	book, err := ledger.Existing(ctx, s.Pool)
	switch {
	case err != nil:
		return nil, err
	case book == nil:
		return nil, fmt.Errorf("%w, since this database has no ledger: if it is the right one, ebb run or ebb archive reindex makes that", ErrWithheld)
	}
	if owns, err := reader.IsOwner(ctx); !owns {
		if err == nil {
			err = reader.CheckOwner(ctx) // it says why
		}
		if archive.IsRefusal(err) {
			err = fmt.Errorf("%w, since %w", ErrWithheld, err)
		}
		if err != nil {
			return nil, err
		}
	}
	// A later policy may name more tables under a subject.
	err = book.CheckCurrent(ctx, s.TaskQueue, s.Policy)
	if _, superseded := errors.AsType[ledger.Superseded](err); superseded {
		err = fmt.Errorf("%w: %w", ErrWithheld, err)
	}
	return reader.Indexed().Within(s.Bounds), err
}

func (s Source) find(ctx context.Context, q Question) (answer Answer, err error) {
	reader, err := s.open(ctx)
	if err != nil {
		return answer, err
	}
	screen, err := erase.NewScreen(ctx, s.Pool, s.Policy, reader)
	if err != nil {
		return answer, fmt.Errorf(waitersUnknown, ErrWithheld, err)
	}
	selection, err := reader.Select(ctx, q.Query)
	if err != nil {
		return answer, err
	}
	if err := screen.Apply(ctx, selection, s.Key); err != nil {
		return answer, fmt.Errorf(rowsUnknown, ErrWithheld, err)
	}
	window := selection.Window(q.Offset, q.Limit)
	answer = Answer{Picks: window.Picks, Total: selection.Units(), Screened: screen.AnyoneWaits(), Notes: selection.Notes}
	for unit, err := range reader.Units(ctx, q.Query, window) {
		if err != nil {
			return answer, err
		}
		answer.Units = append(answer.Units, unit)
	}
	if slices.ContainsFunc(selection.Picks, func(pick *search.Pick) bool { return pick.Unsure() }) {
		answer.Notes = append(answer.Notes, "a segment was not sealed when its ledger was lost, so some of these rows may still be live: run ebb archive reindex")
	}
	others, err := reader.OtherRules(ctx, q.Query)
	answer.Notes = append(answer.Notes, others...)
	return answer, err
}

// IsMistake reports whether an error of Find is the question's fault.
func IsMistake(err error) bool {
	_, mistake := errors.AsType[*policy.Error](err)
	return mistake && !errors.Is(err, ErrWithheld)
}
