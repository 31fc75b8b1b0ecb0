// Package archive writes units to Parquet files, proves them, and only then removes their rows.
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
	"github.com/ebb/ebb/internal/policy"
)

// OwnerKey is the marker that names the one ledger which may change the archive.
const OwnerKey = "_owner.json"

// Archive is a store together with the ledger that accounts for it.
type Archive struct {
	Store  storage.Store
	Ledger *ledger.Ledger
	// Verified may be nil.
	Verified *Verified
	// Keep is the period that new segments record: a period as a policy writes it, or "forever".
	Keep string

	// policy may be nil.
	policy *policy.Policy
}

// Open returns the archive at a policy's URL.
func Open(ctx context.Context, url string, book *ledger.Ledger) (*Archive, error) {
	store, err := storage.Open(ctx, url)
	return &Archive{Store: store, Ledger: book}, err
}

// OfPolicy returns a policy's archive. No other place is ever written to, whatever URLs the ledger remembers.
func OfPolicy(ctx context.Context, p *policy.Policy, book *ledger.Ledger) (*Archive, error) {
	a, err := Open(ctx, p.Archive.URL, book)
	a.policy = p
	return a, err
}

// HasRule reports whether this is one of the policy's archive rules, whose segments should be here wherever they were written.
func (a *Archive) HasRule(name string) bool { return a.policy != nil && a.policy.Archives(name) }

// notOwner is the refusal of an archive whose marker does not name this ledger as it is.
type notOwner struct {
	error
	// kin means that the owner is another state or copy of this ledger.
	kin bool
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
func (a *Archive) CheckOwner(ctx context.Context) error {
	marked, err := a.marker(ctx)
	if err != nil {
		return err
	}
	return a.checkMarker(ctx, marked)
}

// checkMarker takes a marker that has been read. That is written after the ledger and read before it, so it never seems ahead of its own ledger.
func (a *Archive) checkMarker(ctx context.Context, marked *ledger.Owner) error {
	own, err := a.Ledger.Standing(ctx)
	if err != nil {
		return err
	}
	if marked == nil {
		return a.checkUnmarked(ctx, own)
	}
	switch {
	case marked.Ledger != own.Ledger:
		former := slices.Contains(own.FormerIDs, marked.Ledger)
		return notOwner{kin: former, former: former, error: fmt.Errorf(
			"the archive at %s belongs to another database's ledger (%s): give this database an archive.url of its own, "+
				"or, if it has taken that one's place or lost its ledger, run ebb archive reindex --take-over", a.Store.URL(), marked.Ledger)}
	case cmp.Or(marked.Database, own.Home) != own.Database: // a released marker names no database
		return a.refuseCopy()
	case marked.Generation > own.Generation:
		return a.refuseBehind()
	case !own.Standby && !marked.Reach.Admits(own.Reach): // a standby can change nothing
		return notOwner{kin: true, elsewhere: true, error: fmt.Errorf("the archive at %s knows its database as %s, so the one at %s may be a clone: "+
			"if it is, give it an archive.url of its own; if it is the original, or has taken its place in a failover, run ebb archive reindex --take-over",
			a.Store.URL(), marked.Reach.Latest(), own.Reach.Latest())}
	}
	return nil
}

func (a *Archive) refuseCopy() error {
	return notOwner{kin: true, error: fmt.Errorf("the archive at %s belongs to another database, from which this one's ledger was copied: "+
		"give this one an empty archive.url of its own; or, if these files are its own copy, or it has taken the original's place, "+
		"as after pg_upgrade or a restore, run ebb archive reindex --take-over", a.Store.URL())}
}

func (a *Archive) refuseBehind() error {
	return notOwner{kin: true, error: fmt.Errorf("the archive at %s is ahead of this ledger, so this database is a copy, was restored, "+
		"or lost its last commits in a failover: give it an archive.url of its own, or, if it has taken the original's place, "+
		"run ebb archive reindex --take-over", a.Store.URL())}
}

// marker returns nil if the archive has no owner yet.
func (a *Archive) marker(ctx context.Context) (*ledger.Owner, error) {
	data, err := storage.FetchAll(ctx, a.Store, OwnerKey)
	if storage.IsAbsent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the archive: %w", err)
	}
	var marked ledger.Owner
	if err := json.Unmarshal(data, &marked); err != nil {
		return nil, notOwner{error: fmt.Errorf("%s in %s is damaged: %w: if the archive is this database's, run ebb archive reindex --take-over",
			OwnerKey, a.Store.URL(), err)}
	}
	return &marked, nil
}

// MarkOwned checks the owner, and then raises the generation in the marker, so that older copies of this database are refused.
func (a *Archive) MarkOwned(ctx context.Context) error {
	marked, err := a.marker(ctx)
	if err != nil {
		return err
	}
	if err := a.checkMarker(ctx, marked); err != nil {
		return err
	}
	return a.mark(ctx, marked)
}

// mark keeps the addresses of an earlier marker, which may be nil.
func (a *Archive) mark(ctx context.Context, earlier *ledger.Owner) error {
	owner, err := a.Ledger.NextGeneration(ctx)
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
	return a.Store.Put(ctx, OwnerKey, bytes.NewReader(append(data, '\n')))
}

// TakeOwnership makes this ledger the archive's owner, and reports whether another was. If the
// archive may have gone on without this ledger, it leaves a take-over open, for the caller to end.
func (a *Archive) TakeOwnership(ctx context.Context, takeOver bool) (changed bool, err error) {
	marked, refusal := a.marker(ctx)
	if refusal == nil {
		refusal = a.checkMarker(ctx, marked)
	}
	foreign, isForeign := errors.AsType[notOwner](refusal)
	if refusal != nil && !isForeign {
		return false, refusal
	}
	entries, err := a.Ledger.Segments(ctx, nil)
	switch {
	case err != nil:
	case isForeign && !takeOver && (foreign.kin || len(entries) > 0):
		err = refusal
	case takeOver && (foreign.kin || !isForeign && len(entries) > 0):
		err = a.Ledger.BeginTakeOver(ctx, a.Store.URL(), foreign.kin && !foreign.former)
	case isForeign:
		err = a.forgetOwn(ctx, entries)
	}
	if err != nil {
		return false, err
	}
	if isForeign {
		marked = nil
	}
	return isForeign, a.mark(ctx, marked)
}

// forgetOwn drops what the ledger knows of this archive, since a stranger has worked on it.
func (a *Archive) forgetOwn(ctx context.Context, entries []ledger.Segment) error {
	var stale []string
	for _, entry := range entries {
		if entry.Archive == a.Store.URL() {
			stale = append(stale, entry.Name)
		}
	}
	return a.Ledger.ForgetSegments(ctx, stale...)
}

// IsOwner reports whether the ledger accounts for the archive, under whatever address. Any does for one that has no owner yet.
func (a *Archive) IsOwner(ctx context.Context) (bool, error) {
	err := a.CheckOwner(ctx)
	if refusal, refused := errors.AsType[notOwner](err); refused {
		return refusal.elsewhere, nil
	}
	return err == nil, err
}

// MarkerFault says whether the owner's marker is missing or damaged, and is otherwise nil.
func (a *Archive) MarkerFault(ctx context.Context) *format.Fault {
	marked, err := a.marker(ctx)
	switch {
	case errors.As(err, &notOwner{}):
		return &format.Fault{Path: OwnerKey, Kind: format.FaultDamaged, Detail: "it names no ledger"}
	case marked == nil && err == nil:
		return &format.Fault{Path: OwnerKey, Kind: format.FaultMissing}
	}
	return nil
}
