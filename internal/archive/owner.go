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
}

// Open returns the archive at a policy's URL.
func Open(ctx context.Context, url string, book *ledger.Ledger) (*Archive, error) {
	store, err := OpenStore(ctx, url)
	return &Archive{Store: store, Ledger: book}, err
}

// CheckOwner refuses an archive that belongs to another ledger, or to a later state of this one.
func (a *Archive) CheckOwner(ctx context.Context) error {
	// The marker is read first. It is written after the ledger moves, so it never seems ahead of its own.
	data, err := fetchAll(ctx, a.Store, ownerKey)
	if absent(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the archive: %w", err)
	}
	var marked ledger.Owner
	if err := json.Unmarshal(data, &marked); err != nil {
		return fmt.Errorf("%s in %s is damaged: %w", ownerKey, a.Store.URL(), err)
	}
	own, err := a.Ledger.Owner(ctx)
	switch {
	case err != nil:
		return err
	case marked.Ledger != own.Ledger:
		return fmt.Errorf("the archive at %s belongs to another database's ledger (%s): give this database an archive.url of its own",
			a.Store.URL(), marked.Ledger)
	case marked.Generation > own.Generation:
		return fmt.Errorf("the archive at %s is ahead of this ledger, so this database is a copy or was restored: give it an archive.url of its own",
			a.Store.URL())
	}
	return nil
}

// Claim checks the owner, and then moves the marker past every copy of this database.
func (a *Archive) Claim(ctx context.Context) error {
	if err := a.CheckOwner(ctx); err != nil {
		return err
	}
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
