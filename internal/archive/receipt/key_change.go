package receipt

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// NewKeyChange has the old key sign that the new one takes its place.
func NewKeyChange(old, next secret.Key) ledger.KeyChange {
	change := ledger.KeyChange{OldKey: old.Fingerprint(), NewKey: next.Fingerprint(), OldPublicKey: PublicKey(old), NewPublicKey: PublicKey(next)}
	change.OldSignature = hex.EncodeToString(ed25519.Sign(signingKey(old), statementOf(change)))
	return change
}

func statementOf(c ledger.KeyChange) []byte {
	return fmt.Appendf(nil, "ebb key change %s %s %s %s", c.OldKey, c.NewKey, c.OldPublicKey, c.NewPublicKey)
}

// signedByBoth reports whether a receipt that agrees with its seal is a change of keys to which both have put their name.
func (r *Receipt) signedByBoth() bool {
	c := r.KeyChange
	if c == nil || c.NewPublicKey != r.PublicKey {
		return false
	}
	// What cannot be decoded comes out short.
	public, _ := hex.DecodeString(c.OldPublicKey)
	signature, _ := hex.DecodeString(c.OldSignature)
	return len(public) == ed25519.PublicKeySize && ed25519.Verify(public, statementOf(*c), signature)
}

// CheckKeyChange refuses a change whose old key is not the one that signs the archive's receipts.
func CheckKeyChange(ctx context.Context, store storage.Reader, change ledger.KeyChange) error {
	newest, _, err := readHead(ctx, store)
	if err != nil || slices.Contains([]string{"", change.OldPublicKey, change.NewPublicKey}, newest.PublicKey) {
		return err
	}
	return policy.Position{}.Errorf("the newest receipt is signed by %s, which is not the public key of %s: set that to the key that is in use", newest.PublicKey, secret.Variable)
}

// WriteKeyChange gives a change its receipt, unless it has one, and writes all others that wait. The key is the new one.
func WriteKeyChange(ctx context.Context, book *ledger.Ledger, p *policy.Policy, key secret.Key, change ledger.KeyChange, by string) (err error) {
	w := &writer{book: book, Options: Options{MayBegin: true}, key: signingKey(key), fingerprint: key.Fingerprint()}
	if w.files, err = archive.OpenWriter(ctx, p, book); err != nil {
		return err
	}
	listing, err := List(ctx, w.files.Store, 0)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(listing.Receipts, func(e Entry) bool { return e.replacedKey == change.OldPublicKey }) {
		err := book.ReceiptBook.AddEvent(ctx, ledger.Event{
			ID: "key/" + change.OldKey + "/" + hashOf([]byte(p.Archive.URL)), Kind: ledger.EventKey, Cause: ledger.Cause{By: by, Archive: p.Archive.URL}, Detail: ledger.EventDetail{KeyChange: &change},
		})
		if err != nil {
			return err
		}
	}
	return w.writeWithRetries(ctx)
}

// trustAcrossChanges adds each key that a trusted one has replaced, or has been replaced by.
func trustAcrossChanges(entries []Entry, trusted []string) []string {
	trusted = slices.Clone(trusted)
	for grew := true; grew; {
		grew = false
		for _, e := range entries {
			if e.replacedKey != "" && slices.Contains(trusted, e.replacedKey) != slices.Contains(trusted, e.PublicKey) {
				trusted, grew = append(trusted, e.replacedKey, e.PublicKey), true
			}
		}
	}
	return trusted
}

// checkKeyChanges wants both signatures on each change, and none of the old key after it.
func (v *Verdict) checkKeyChanges(entries []Entry) {
	replacedIn := map[string]int64{}
	for _, e := range entries {
		if number, replaced := replacedIn[e.PublicKey]; replaced {
			v.damaged(e.Path, "it is signed by the key %s, which receipt %d has replaced", e.PublicKey, number)
		}
		switch {
		case e.replacedKey != "":
			replacedIn[e.replacedKey] = e.Number
		case e.Kind == ledger.EventKey:
			v.damaged(e.Path, "it changes the key, and is not signed by both the old and the new")
		}
	}
}
