// Package archive writes units to Parquet files, proves them, and only then removes their rows.
package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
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
}

// Open returns the archive at a policy's URL.
func Open(ctx context.Context, url string, book *ledger.Ledger) (*Archive, error) {
	store, err := storage.Open(ctx, url)
	return &Archive{Store: store, Ledger: book}, err
}

// notOwner is the refusal of an archive whose marker does not name this ledger as it is.
type notOwner struct {
	error
	// later means that the owner is a later state of this ledger.
	later bool
}

// CheckOwner refuses an archive that belongs to another ledger, or to a later state of this one.
func (a *Archive) CheckOwner(ctx context.Context) error {
	// The marker is written after the ledger and read before it, so it never seems ahead of its own ledger.
	marked, err := a.marker(ctx)
	if err != nil || marked == nil {
		return err
	}
	own, err := a.Ledger.Owner(ctx)
	switch {
	case err != nil:
		return err
	case marked.Ledger != own.Ledger:
		return notOwner{error: fmt.Errorf("the archive at %s belongs to another database's ledger (%s): give this database an archive.url of its own, "+
			"or, if it has taken that one's place or lost its ledger, run ebb archive reindex --take-over", a.Store.URL(), marked.Ledger)}
	case marked.Generation > own.Generation:
		return notOwner{later: true, error: fmt.Errorf("the archive at %s is ahead of this ledger, so this database is a copy or was restored: "+
			"give it an archive.url of its own, or, if it has taken the original's place, run ebb archive reindex --take-over", a.Store.URL())}
	}
	return nil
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
	if err := a.CheckOwner(ctx); err != nil {
		return err
	}
	return a.mark(ctx)
}

func (a *Archive) mark(ctx context.Context) error {
	owner, err := a.Ledger.NextGeneration(ctx)
	if err != nil {
		return err
	}
	data, err := json.Marshal(owner)
	if err != nil {
		return err
	}
	return a.Store.Put(ctx, OwnerKey, bytes.NewReader(append(data, '\n')))
}

// TakeOwnership makes this ledger the archive's owner, and reports whether another was.
func (a *Archive) TakeOwnership(ctx context.Context, takeOver bool) (changed bool, err error) {
	refusal := a.CheckOwner(ctx)
	foreign, isForeign := errors.AsType[notOwner](refusal)
	if refusal != nil && !isForeign {
		return false, refusal
	}
	if !isForeign {
		return false, a.mark(ctx)
	}
	entries, err := a.Ledger.Segments(ctx, nil)
	if err != nil {
		return false, err
	}
	if len(entries) > 0 && !takeOver {
		return false, refusal
	}
	// The other owner has worked on since, so nothing that this ledger knows of the archive counts.
	var stale []string
	for _, entry := range entries {
		if entry.Archive == a.Store.URL() {
			stale = append(stale, entry.Name)
		}
	}
	if err := a.Ledger.ForgetSegments(ctx, stale...); err != nil {
		return false, err
	}
	if foreign.later {
		if err := a.Ledger.RenewIdentity(ctx); err != nil {
			return false, err
		}
	}
	return true, a.mark(ctx)
}

// IsOwner reports whether the ledger may change the archive. Anyone may change one that has no owner yet.
func (a *Archive) IsOwner(ctx context.Context) (bool, error) {
	err := a.CheckOwner(ctx)
	if errors.As(err, &notOwner{}) {
		return false, nil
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
