package receipt

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
)

// An archive that is away is tried this often, with a pause between, before the receipts are left for later.
const (
	attempts = 3
	pause    = time.Second
)

// Options say which receipts a writer takes, and whether it may begin an archive.
type Options struct {
	// TaskQueue also takes the receipts that were meant for this queue's archive under an earlier URL.
	TaskQueue string
	// MayBegin lets it write to an archive that has no owner yet. A command that may have been called from the wrong folder must not.
	MayBegin bool
}

// writer writes the receipts that one archive lacks. Any number may be at work, and any may die at any instant.
type writer struct {
	files *archive.Writer
	book  *ledger.Ledger
	Options
	// key is nil if there is no secret.
	key         ed25519.PrivateKey
	fingerprint string
}

// Write gives each event that waits in the ledger its receipt in the archive of p, which may be nil or have none.
// What it cannot write goes on waiting, and its error says so.
func Write(ctx context.Context, book *ledger.Ledger, p *policy.Policy, options Options) (err error) {
	if p == nil || p.Archive.URL == "" {
		return nil
	}
	w := &writer{book: book, Options: options}
	if key, missing := secret.FromEnv(); missing == nil {
		w.key, w.fingerprint = signingKey(key), key.Fingerprint()
	} else if !errors.Is(missing, secret.ErrMissing) {
		err = missing
	}
	if err == nil {
		w.files, err = archive.OpenWriter(ctx, p, book)
	}
	if err == nil {
		err = w.writeWithRetries(ctx)
	}
	if err != nil {
		return fmt.Errorf("receipts wait in the ledger until a later run can write them: %w", err)
	}
	return nil
}

func (w *writer) writeWithRetries(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		err := w.writeAll(ctx)
		if attempt == attempts || !errors.Is(err, storage.ErrUnavailable) || pace.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

// writeAll takes one step at a time, each from what the ledger says then.
func (w *writer) writeAll(ctx context.Context) error {
	for owned := false; ; owned = true {
		// The chain is read first, so a proposal fails if the events have got their receipt since.
		chain, err := w.book.ReceiptBook.Chain(ctx, w.files.Store.URL())
		if err != nil {
			return err
		}
		events, err := w.book.ReceiptBook.NextEvents(ctx, w.files.Store.URL(), w.TaskQueue)
		if err != nil || len(events) == 0 && !owned {
			return err
		}
		if !owned {
			if may, err := w.own(ctx, chain); !may {
				return err
			}
		}
		newest, _, err := readHead(ctx, w.files.Store)
		switch {
		case err != nil:
		case len(events) > 0:
			err = w.step(ctx, chain, newest, events)
		case newest.Newest > 0 && newest.Newest < chain.Number && chain.Head != nil:
			// A slow writer has put its head over a later one.
			err = w.put(ctx, format.HeadKey, chain.Head)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (w *writer) put(ctx context.Context, key string, file []byte) error {
	return w.files.Store.Put(ctx, key, bytes.NewReader(file))
}

// own refuses an archive that is another's or is missing, and locks older copies of this database out.
func (w *writer) own(ctx context.Context, chain ledger.Chain) (may bool, err error) {
	if err := w.files.CheckOwner(ctx); err != nil {
		return false, err
	}
	if w.files.MarkerFault(ctx) != nil {
		numbers, err := listNumbers(ctx, w.files.Store)
		switch {
		case err != nil:
			return false, err
		case chain.Number > 0 && len(numbers) == 0:
			return false, fmt.Errorf("the archive at %s is missing its %s: mount the volume or bring the files back, "+
				"or, to go on without them, run ebb archive reindex --start-afresh", w.files.Store.URL(), human.Counted(chain.Number, "receipt"))
		case !w.MayBegin:
			return false, nil
		}
	}
	err = w.files.MarkOwned(ctx)
	return err == nil, err
}

// step proposes the next receipt, or stores the proposed one, or catches up with an archive that is ahead.
func (w *writer) step(ctx context.Context, chain ledger.Chain, newest head, events []ledger.Event) error {
	key := format.ReceiptKey(chain.Number + 1)
	stored, err := storage.FetchAll(ctx, w.files.Store, key)
	taken := err == nil
	switch {
	case err != nil && !storage.IsAbsent(err):
		return err
	case taken && bytes.Equal(stored, chain.NextReceipt) && len(stored) > 0:
		return w.conclude(ctx, chain, newest)
	case taken || newest.Newest > chain.Number:
		return w.catchUp(ctx, chain, newest)
	case chain.NextReceipt == nil:
		return w.propose(ctx, chain, events)
	}
	if err := w.put(ctx, key, chain.NextReceipt); err != nil {
		return err
	}
	if stored, err = storage.FetchAll(ctx, w.files.Store, key); err == nil && !bytes.Equal(stored, chain.NextReceipt) {
		err = format.Damaged(key, "it differs from what was written")
	}
	if err != nil {
		return err
	}
	return w.conclude(ctx, chain, newest)
}

func (w *writer) propose(ctx context.Context, chain ledger.Chain, events []ledger.Event) error {
	// An unsigned receipt could not be told from one whose signature was stripped.
	if chain.Signed && w.key == nil {
		return fmt.Errorf("the archive's receipts are signed, and %s is not set here", secret.Variable)
	}
	if w.key == nil && events[0].Kind == ledger.EventKey {
		return fmt.Errorf("the receipt of a change of keys must be signed, and %s is not set here", secret.Variable)
	}
	// The events were read before this, so a replaced key never signs the change or what follows it.
	if err := w.book.ErasureBook.RefuseReplacedKey(ctx, w.fingerprint); err != nil {
		return err
	}
	r, err := w.compose(ctx, events)
	if err != nil {
		return err
	}
	r.Number, r.Previous = chain.Number+1, chain.SHA256
	if chain.NextReceipt, err = encode(r, w.key); err != nil {
		return err
	}
	if chain.NextHead, err = encode(&head{Newest: r.Number, NewestSHA256: r.SHA256}, w.key); err != nil {
		return err
	}
	return w.book.ReceiptBook.ProposeReceipt(ctx, chain, events)
}

// conclude follows the storing of the proposed receipt.
func (w *writer) conclude(ctx context.Context, chain ledger.Chain, newest head) error {
	var r Receipt
	if err := decode(format.ReceiptKey(chain.Number+1), chain.NextReceipt, &r); err != nil {
		return err
	}
	if newest.Newest < r.Number {
		if err := w.put(ctx, format.HeadKey, chain.NextHead); err != nil {
			return err
		}
	}
	chain.Number, chain.SHA256, chain.Signed, chain.Head = r.Number, r.SHA256, r.PublicKey != "", chain.NextHead
	return w.book.ReceiptBook.AdvanceChain(ctx, chain, r.events())
}

// catchUp reads the receipts that the ledger does not know, as after a take-over, so that the chain goes on
// from the newest and no event gets a second. It mends nothing: what is missing or damaged stays so, for Verify to name.
func (w *writer) catchUp(ctx context.Context, chain ledger.Chain, newest head) error {
	numbers, err := listNumbers(ctx, w.files.Store)
	if err != nil {
		return err
	}
	// The ledger learns of a receipt before the archive does, so this tells whether they are only another writer's.
	now, err := w.book.ReceiptBook.Chain(ctx, chain.Archive)
	if err != nil || now.Number != chain.Number || !bytes.Equal(now.NextReceipt, chain.NextReceipt) {
		return err
	}
	known := chain.Number
	chain.Head = nil
	var events []string
	for _, number := range numbers {
		if number <= known {
			continue
		}
		r, err := Read(ctx, w.files.Store, number)
		if _, faulty := errors.AsType[*format.Fault](err); err != nil && !faulty {
			return err
		}
		chain.Number, chain.SHA256 = number, r.SHA256
		if err == nil {
			chain.Signed, events = chain.Signed || r.PublicKey != "", append(events, r.events()...)
		}
		if err == nil && r.signedByBoth() {
			if err := w.book.ErasureBook.FinishKeyChange(ctx, *r.KeyChange); err != nil {
				return err
			}
		}
	}
	if newest.Newest > chain.Number {
		chain.Number, chain.SHA256, chain.Signed = newest.Newest, newest.NewestSHA256, chain.Signed || newest.PublicKey != ""
	}
	if chain.Number == known {
		return fmt.Errorf("%w: its listing lacks %s", storage.ErrUnavailable, format.ReceiptKey(known+1))
	}
	return w.book.ReceiptBook.AdvanceChain(ctx, chain, events)
}

// StartAfresh lets an archive that has lost all of its receipts begin a new chain.
func StartAfresh(ctx context.Context, store storage.Reader, book *ledger.Ledger) error {
	keys, err := store.List(ctx, format.ReceiptsFolder)
	if err != nil || len(keys) > 0 {
		return err
	}
	return book.ReceiptBook.ForgetChain(ctx, store.URL())
}
