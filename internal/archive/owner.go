package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/ebb/ebb/internal/ledger"
)

// ownerKey is the marker that names the one ledger which may change the archive.
const ownerKey = "_owner.json"

// Archive is a store together with the ledger that accounts for it.
type Archive struct {
	Store  Store
	Ledger *ledger.Ledger
	// Verified may be nil.
	Verified *Verified
}

// Open returns the archive at a policy's URL.
func Open(ctx context.Context, url string, book *ledger.Ledger) (*Archive, error) {
	store, err := OpenStore(ctx, url)
	return &Archive{Store: store, Ledger: book}, err
}

// notOwner is the refusal of an archive whose marker does not name this ledger as it is.
type notOwner struct {
	error
	// twin means that the owner is a later state of this ledger.
	twin bool
}

// CheckOwner refuses an archive that belongs to another ledger, or to a later state of this one.
func (a *Archive) CheckOwner(ctx context.Context) error {
	// The marker is read first. It is written after the ledger moves, so it never seems ahead of its own.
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
		return notOwner{twin: true, error: fmt.Errorf("the archive at %s is ahead of this ledger, so this database is a copy or was restored: "+
			"give it an archive.url of its own, or, if it has taken the original's place, run ebb archive reindex --take-over", a.Store.URL())}
	}
	return nil
}

// marker returns nil if the archive has no owner yet.
func (a *Archive) marker(ctx context.Context) (*ledger.Owner, error) {
	data, err := fetchAll(ctx, a.Store, ownerKey)
	if absent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the archive: %w", err)
	}
	var marked ledger.Owner
	if err := json.Unmarshal(data, &marked); err != nil {
		return nil, notOwner{error: fmt.Errorf("%s in %s is damaged: %w: if the archive is this database's, run ebb archive reindex --take-over",
			ownerKey, a.Store.URL(), err)}
	}
	return &marked, nil
}

// Claim checks the owner, and then moves the marker past every copy of this database.
func (a *Archive) Claim(ctx context.Context) error {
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
	return a.Store.Put(ctx, ownerKey, bytes.NewReader(append(data, '\n')))
}
