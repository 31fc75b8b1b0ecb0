package receipt

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
)

// Entry is a receipt in brief.
type Entry struct {
	Number    int64            `json:"number"`
	Path      string           `json:"path"`
	Kind      ledger.EventKind `json:"kind"`
	At        time.Time        `json:"at"`
	By        string           `json:"by"`
	Summary   string           `json:"summary"`
	SHA256    string           `json:"sha256"`
	Previous  string           `json:"previous,omitempty"`
	PublicKey string           `json:"public_key,omitempty"`
	// Erasure is the token of the erasure that it tells of.
	Erasure string `json:"-"`
	// replacedKey is the old public key of a change that both keys have signed.
	replacedKey string
}

// Listing is the receipts that agree with their own seals, oldest first, and the faults of the others.
type Listing struct {
	Receipts []Entry         `json:"receipts"`
	Faults   []*format.Fault `json:"faults"`
}

// listNumbers lists the stored receipts in order.
func listNumbers(ctx context.Context, store storage.Reader) (numbers []int64, err error) {
	keys, err := store.List(ctx, format.ReceiptsFolder)
	for _, key := range keys {
		if number := format.ReceiptNumber(key); number > 0 {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// List reads the last receipts, or all if last is 0.
func List(ctx context.Context, store storage.Reader, last int) (Listing, error) {
	numbers, err := listNumbers(ctx, store)
	if err != nil {
		return Listing{}, err
	}
	if last > 0 {
		numbers = numbers[max(0, len(numbers)-last):]
	}
	return readEntries(ctx, store, numbers)
}

func readEntries(ctx context.Context, store storage.Reader, numbers []int64) (Listing, error) {
	entries := make([]Entry, len(numbers))
	faults, err := search.InParallel(ctx, len(numbers), func(ctx context.Context, i int) error {
		r, err := Read(ctx, store, numbers[i])
		if err == nil {
			entries[i] = r.entry()
		}
		return err
	})
	return Listing{slices.DeleteFunc(entries, func(e Entry) bool { return e.Number == 0 }), append([]*format.Fault{}, faults...)}, err
}

func (r *Receipt) entry() Entry {
	e := Entry{Number: r.Number, Path: format.ReceiptKey(r.Number), Kind: r.Kind, At: r.At, By: r.By, Summary: r.summary(), SHA256: r.SHA256, Previous: r.Previous, PublicKey: r.PublicKey}
	if r.Erasure != nil {
		e.Erasure = r.Erasure.Request
	}
	if r.signedByBoth() {
		e.replacedKey = r.KeyChange.OldPublicKey
	}
	return e
}

func (r *Receipt) summary() string {
	var deleted, archived, redacted int64
	switch {
	case r.Run != nil:
		for _, rule := range r.Run.Rules {
			for _, table := range rule.Tables {
				deleted, archived, redacted = deleted+table.Deleted, archived+table.Archived, redacted+table.Redacted
			}
		}
		text := fmt.Sprintf("run %d %s: %s deleted, %s archived", r.Run.ID, r.Run.Status, human.Count(deleted), human.Count(archived))
		if redacted > 0 {
			text += ", " + human.Count(redacted) + " redacted"
		}
		return text
	case r.KeyChange != nil:
		return "key " + r.KeyChange.OldKey + " replaced by " + r.KeyChange.NewKey
	case r.Hold != nil:
		return r.Hold.Name + " on " + r.Hold.Table
	case r.Export != nil:
		return fmt.Sprintf("export (%s) %s: %s", r.Export.Subject, r.Export.Status, human.Counted(r.Export.Rows(), "row"))
	case r.Approvals != nil:
		var units int64
		var rules []string
		for _, approval := range r.Approvals {
			units, rules = units+approval.Units, append(rules, approval.Rule)
		}
		return human.Counted(units, "unit") + " of " + strings.Join(rules, ", ")
	case r.Restore != nil:
		return fmt.Sprintf("restore %d of %s %s: %s restored", r.Restore.ID, r.Restore.Rule, r.Restore.Status, human.Count(r.Restore.Restored))
	case r.Erasure != nil:
		for _, table := range r.Erasure.Tables {
			deleted, redacted = deleted+table.Live.Deleted+table.Archived.Deleted, redacted+table.Live.Redacted+table.Archived.Redacted
		}
		return fmt.Sprintf("erasure %d (%s) %s: %s deleted, %s redacted", r.Erasure.ID, r.Erasure.Subject, r.Erasure.Status, human.Count(deleted), human.Count(redacted))
	}
	return fmt.Sprintf("segments removed: %d", len(r.Removed))
}
