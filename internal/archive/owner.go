package archive

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// OwnerKey is the marker that names the one ledger which may change the archive.
const OwnerKey = "_owner.json"

// notOwner is the refusal of an archive whose marker does not name this ledger as it is.
type notOwner struct {
	error
	// sameLedger means that the owner is a copy of this ledger, or this ledger at another time.
	sameLedger bool
	// former means that the marker names an identity which this ledger has already given up.
	former bool
	// elsewhere means that only the database's address is new.
	elsewhere bool
}

// IsRefusal reports whether an error says that the archive is not this ledger's, or not as the ledger knows it.
func IsRefusal(err error) bool {
	return errors.As(err, &notOwner{}) || errors.As(err, &missing{})
}

// CheckOwner refuses an archive that belongs to another ledger, to another copy of this one or to
// a later state of it, or may do so. It also refuses a place that should have an archive and has none.
func (r *Reader) CheckOwner(ctx context.Context) error {
	marked, err := r.marker(ctx)
	if err != nil {
		return err
	}
	return r.checkMarker(ctx, marked)
}

// checkMarker compares a marker, which may be nil, with the ledger. The marker is written after the ledger
// and read before it, so a run that is at work cannot make it seem ahead.
func (r *Reader) checkMarker(ctx context.Context, marked *ledger.Owner) error {
	own, err := r.book.Standing(ctx)
	if err != nil {
		return err
	}
	if marked == nil {
		return r.checkWithoutMarker(ctx, own)
	}
	switch {
	case marked.Ledger != own.Ledger:
		former := slices.Contains(own.FormerIDs, marked.Ledger)
		akin := slices.ContainsFunc(marked.FormerIDs, func(id string) bool { return id == own.Ledger || slices.Contains(own.FormerIDs, id) })
		return notOwner{sameLedger: former || akin, former: former, error: fmt.Errorf(
			"the archive at %s belongs to another database's ledger (%s): give this database an archive.url of its own, "+
				"or, if it has taken that one's place or lost its ledger, run ebb archive reindex --take-over", r.Store.URL(), marked.Ledger)}
	case cmp.Or(marked.Database, own.Home) != own.Database: // a released marker names no database
		return r.refuseCopy()
	case marked.Generation > own.Generation:
		return r.refuseBehind()
	case !own.Standby && !marked.Reach.Admits(own.Reach): // a standby can change nothing
		return notOwner{sameLedger: true, elsewhere: true, error: fmt.Errorf("the archive at %s knows its database as %s, so the one at %s may be a clone: "+
			"if it is, give it an archive.url of its own; if it is the original, or has taken its place in a failover, run ebb archive reindex --take-over",
			r.Store.URL(), marked.Reach.Latest(), own.Reach.Latest())}
	}
	return nil
}

func (r *Reader) refuseCopy() error {
	return notOwner{sameLedger: true, error: fmt.Errorf("the archive at %s belongs to another database, from which this one's ledger was copied: "+
		"give this one an empty archive.url of its own; or, if these files are its own copy, or it has taken the original's place, "+
		"as after pg_upgrade or a restore, run ebb archive reindex --take-over", r.Store.URL())}
}

func (r *Reader) refuseBehind() error {
	return notOwner{sameLedger: true, error: fmt.Errorf("the archive at %s is ahead of this ledger, so this database is a copy, was restored, "+
		"or lost its last commits in a failover: give it an archive.url of its own, or, if it has taken the original's place, "+
		"run ebb archive reindex --take-over", r.Store.URL())}
}

// marker returns nil if the archive has no owner yet.
func (r *Reader) marker(ctx context.Context) (*ledger.Owner, error) {
	data, err := storage.FetchAll(ctx, r.Store, OwnerKey)
	if storage.IsAbsent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the archive: %w", err)
	}
	var marked ledger.Owner
	if err := json.Unmarshal(data, &marked); err != nil {
		return nil, notOwner{error: fmt.Errorf("%s in %s is damaged: %w: if the archive is this database's, run ebb archive reindex --take-over",
			OwnerKey, r.Store.URL(), err)}
	}
	return &marked, nil
}

// MarkOwned checks the owner, and then raises the generation in the marker, so that older copies of this database are refused.
func (w *Writer) MarkOwned(ctx context.Context) error {
	// The pause comes before the check, so that a take-over has no more time to slip in ahead of the write.
	pause := func() error { return storage.AwaitTurn(ctx, w.Store, OwnerKey) }
	shared, err := shareMarking(ctx, markingKey{w.book, w.Store.URL()}, pause, func() error {
		marked, err := w.marker(ctx)
		if err != nil {
			return err
		}
		if err := w.checkMarker(ctx, marked); err != nil {
			return err
		}
		return w.mark(ctx, marked)
	})
	if shared {
		return w.CheckOwner(ctx)
	}
	return err
}

// mark keeps the addresses of an earlier marker, which may be nil.
func (w *Writer) mark(ctx context.Context, earlier *ledger.Owner) error {
	owner, err := w.book.NextGeneration(ctx)
	if err != nil {
		return err
	}
	if earlier != nil {
		owner.Reach = earlier.Reach.With(owner.Reach)
	}
	data, err := json.Marshal(owner)
	if err != nil {
		return err
	}
	return w.Store.Put(ctx, OwnerKey, bytes.NewReader(append(data, '\n')))
}

// TakeOwnership makes this ledger the archive's owner, and reports whether another was. If the
// archive may have gone on without this ledger, it leaves a take-over open, for the caller to end.
func (w *Writer) TakeOwnership(ctx context.Context, takeOver bool) (changed bool, err error) {
	marked, refusal := w.marker(ctx)
	if refusal == nil {
		refusal = w.checkMarker(ctx, marked)
	}
	foreign, isForeign := errors.AsType[notOwner](refusal)
	if refusal != nil && !isForeign {
		return false, refusal
	}
	entries, err := w.book.Inventory.Segments(ctx, nil)
	switch {
	case err != nil:
	case isForeign && !takeOver && (foreign.sameLedger || len(entries) > 0):
		err = refusal
	case takeOver && (foreign.sameLedger || !isForeign && len(entries) > 0):
		err = w.book.BeginTakeOver(ctx, w.Store.URL(), foreign.sameLedger && !foreign.former)
	case isForeign:
		err = w.forgetSegments(ctx, entries)
	}
	if err != nil {
		return false, err
	}
	if isForeign {
		marked = nil
	}
	return isForeign, w.mark(ctx, marked)
}

// forgetSegments drops what the ledger knows of this archive, since another ledger has worked on it.
func (w *Writer) forgetSegments(ctx context.Context, entries []ledger.Segment) error {
	var stale []string
	for _, entry := range entries {
		if entry.Archive == w.Store.URL() {
			stale = append(stale, entry.Name)
		}
	}
	return w.book.Inventory.ForgetSegments(ctx, stale...)
}

// IsOwner reports whether the ledger accounts for the archive, even if the database's address has changed. It is true of an archive with no owner yet.
func (r *Reader) IsOwner(ctx context.Context) (bool, error) {
	err := r.CheckOwner(ctx)
	if refusal, refused := errors.AsType[notOwner](err); refused {
		return refusal.elsewhere, nil
	}
	return err == nil, err
}

// MarkerFault says whether the owner's marker is missing or damaged, and is otherwise nil.
func (r *Reader) MarkerFault(ctx context.Context) *format.Fault {
	marked, err := r.marker(ctx)
	switch {
	case errors.As(err, &notOwner{}):
		return &format.Fault{Path: OwnerKey, Kind: format.FaultDamaged, Detail: "it names no ledger"}
	case marked == nil && err == nil:
		return &format.Fault{Path: OwnerKey, Kind: format.FaultMissing}
	}
	return nil
}
