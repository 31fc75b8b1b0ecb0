package erase

import (
	"context"
	"fmt"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// Rotation replaces one EBB_KEY by another. Each step does only what is left to do, so the same call carries on after a kill.
type Rotation struct {
	Book     *ledger.Ledger
	Policy   *policy.Policy
	Old, New secret.Key
	By       string
}

// Do encrypts the ledger and the archive's list anew, and leaves a receipt.
func (r Rotation) Do(ctx context.Context) (change ledger.KeyChange, err error) {
	change = receipt.NewKeyChange(r.Old, r.New)
	var files *archive.Writer
	if r.Policy.Archive.URL != "" {
		if files, err = archive.OpenWriter(ctx, r.Policy, r.Book); err != nil {
			return change, err
		}
	}
	if err := r.check(ctx, files, change); err != nil {
		return change, err
	}
	// The ledger comes first, since that shuts out all who would list more under the old key.
	if err := r.Book.ErasureBook.ChangeKey(ctx, change, r.recrypt); err != nil {
		return change, err
	}
	if files != nil {
		if err = files.ChangeKey(ctx, change, r.recrypt); err == nil {
			err = receipt.WriteKeyChange(ctx, r.Book, r.Policy, r.New, change, r.By)
		}
	}
	if err == nil {
		err = r.Book.ErasureBook.FinishKeyChange(ctx, change)
	}
	if err != nil {
		return change, fmt.Errorf("the ledger has the new key, and the change is not finished: keep both keys, and run the same command again: %w", err)
	}
	return change, nil
}

// check changes no key. It wants all that is stored to be under one of the two.
func (r Rotation) check(ctx context.Context, files *archive.Writer, change ledger.KeyChange) error {
	if change.OldKey == change.NewKey {
		return refusal("the new key is the same as %s: make one with ebb key new, and leave the old one in %[1]s for this command", secret.Variable)
	}
	latest, err := r.Book.ErasureBook.LatestKey(ctx, change.NewKey)
	if err != nil {
		return err
	}
	if latest != change.NewKey {
		return refusal("the new key has been in use, and was replaced: make another with ebb key new")
	}
	inUse, err := r.Book.ErasureBook.KeysInUse(ctx)
	if err != nil {
		return err
	}
	if files != nil {
		if err := files.CheckOwner(ctx); err != nil {
			return err
		}
		listed, err := files.ListedKeys(ctx)
		if err != nil {
			return err
		}
		inUse = append(inUse, listed...)
	}
	for _, key := range inUse {
		if key != change.OldKey && key != change.NewKey {
			return wrongKey(r.Old, key)
		}
	}
	if files == nil {
		return nil
	}
	return receipt.CheckKeyChange(ctx, files.Store, change)
}

func (r Rotation) recrypt(of ledger.ErasureRecord, encrypted []byte) ([]byte, error) {
	plain, err := r.Old.Decrypt(label(of), encrypted)
	if err != nil {
		return nil, fmt.Errorf("the record of erasure %s cannot be read (%w): bring it back from a backup", of.Token, err)
	}
	return r.New.Encrypt(label(of), plain), nil
}
