package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/archives"
	"github.com/ebb/ebb/internal/policy"
)

// receiptsWait is how long a command waits for an archive that is away, before it leaves its receipt to the next run.
const receiptsWait = 20 * time.Second

func (a commands) receiptsCommand() *cobra.Command {
	var url string
	var last uint16
	var alone bool
	var trust receipt.Trust
	list := app.Command("list", "List the receipts, oldest first", func(ctx context.Context) error { return a.listReceipts(ctx, url, int(last)) })
	list.Flags().Uint16Var(&last, "last", 0, "only this many of the newest")
	verify := app.Command("verify", "Check the chain and the signatures, and name each edited or missing receipt", func(ctx context.Context) error {
		return a.verifyReceipts(ctx, url, trust, alone)
	})
	verify.Flags().StringArrayVar(&trust.PublicKeys, "public-key", nil, "a key that may have signed, besides that of "+secret.Variable+"; repeat it for each")
	verify.Flags().StringArrayVar(&trust.Includes, "includes", nil, "the hash of a receipt that must be there, as an earlier check printed it")
	verify.Flags().BoolVar(&alone, "no-database", false, "do not compare with the newest receipt that the database remembers")
	group := app.Group("receipts", "Read and verify the archive's record of what was done", list, verify)
	group.PersistentFlags().StringVar(&url, "archive", "", "the archive's folder or URL (default: the policy's)")
	return group
}

func (a commands) openReceipts(ctx context.Context, url string) (storage.Reader, error) {
	if url != "" {
		url, err := policy.ParseArchiveURL("--archive", url)
		if err != nil {
			return nil, err
		}
		return storage.Open(ctx, url)
	}
	p, err := a.LoadPolicy()
	if err != nil {
		return nil, err
	}
	if p.Archive.URL == "" {
		return nil, app.BadCallf("receipts lie in an archive, and the policy has none: add archive.url, or give --archive")
	}
	return storage.Open(ctx, p.Archive.URL)
}

func (a commands) listReceipts(ctx context.Context, url string, last int) error {
	store, err := a.openReceipts(ctx, url)
	if err != nil {
		return err
	}
	listing, err := receipt.List(ctx, store, last)
	if err != nil {
		return err
	}
	return app.ShowOutcome(a.App, listing, archives.StatusOf(listing.Faults), func(w io.Writer) {
		table := report.NewTable(">number", "when", "kind", "by", "what", "signed")
		for _, e := range listing.Receipts {
			table.Add(strconv.FormatInt(e.Number, 10), human.Moment(e.At), string(e.Kind), e.By, e.Summary, e.PublicKey[:min(8, len(e.PublicKey))])
		}
		if len(listing.Receipts) > 0 {
			table.Print(w)
		} else if len(listing.Faults) == 0 {
			fmt.Fprintln(w, report.Printable("the archive at "+store.URL()+" has no receipt"))
		}
		printReceiptFaults(w, listing.Faults)
	})
}

func (a commands) verifyReceipts(ctx context.Context, url string, trust receipt.Trust, alone bool) (err error) {
	for i, text := range trust.PublicKeys {
		if trust.PublicKeys[i], err = receipt.ParsePublicKey(text); err != nil {
			return app.BadCallf("--public-key: %w", err)
		}
	}
	if key, err := secret.FromEnv(); err == nil {
		trust.PublicKeys = append(trust.PublicKeys, receipt.PublicKey(key))
	} else if !errors.Is(err, secret.ErrMissing) {
		return app.BadCall(err)
	}
	for i, hash := range trust.Includes {
		trust.Includes[i] = strings.ToLower(strings.TrimSpace(hash))
	}
	store, err := a.openReceipts(ctx, url)
	if err != nil {
		return err
	}
	var chains []ledger.Chain
	if !alone {
		chains = a.rememberedChains(ctx)
	}
	verdict, err := archives.VerifyReceipts(ctx, store, trust, chains)
	if err != nil {
		return err
	}
	return app.ShowOutcome(a.App, verdict, verdict.Status, func(w io.Writer) {
		printReceiptFaults(w, verdict.Faults)
		if newest := verdict.Newest; newest != nil {
			fmt.Fprintf(w, "newest: number %d, of %s, with the hash %s\n", newest.Number, human.Moment(newest.At), newest.SHA256)
		}
		if verdict.Signed > 0 && !verdict.KeysChecked {
			fmt.Fprintf(w, "signed by %s, which may be anyone: give --public-key to check that\n", strings.Join(verdict.PublicKeys, " and "))
		}
		fmt.Fprintf(w, "receipts: %d, signed: %d, faults: %d\n", verdict.Receipts, verdict.Signed, len(verdict.Faults))
	})
}

// rememberedChains reads what the database remembers, if one was named. Receipts can be verified without it.
func (a commands) rememberedChains(ctx context.Context) (chains []ledger.Chain) {
	if a.Pool == nil && a.Settings.DatabaseURL+os.Getenv("PGHOST")+os.Getenv("PGDATABASE")+os.Getenv("PGSERVICE") == "" {
		return nil
	}
	pool, err := a.Database(ctx)
	if err == nil {
		chains, err = ledger.Chains(ctx, pool)
	}
	if err != nil {
		a.sayPrintable("warning: receipts that were rolled back would go unnoticed, since the ledger cannot be read: " + err.Error())
	}
	return chains
}

// printReceiptFaults offers no remedy, unlike a segment's fault: nothing that ebb can do mends a receipt.
func printReceiptFaults(w io.Writer, faults []*format.Fault) {
	for _, fault := range faults {
		fmt.Fprintln(w, report.Printable(strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", fault.Path, fault.Kind, fault.Detail), ": ")))
	}
}

// writeReceipts writes the receipts that are waiting. A failure is only a warning, since the change itself has committed.
// After a job it retries those that the worker could not write, so that the user sees why.
func (a commands) writeReceipts(ctx context.Context, book *ledger.Ledger, p *policy.Policy) {
	bounded, cancel := context.WithTimeout(ctx, receiptsWait)
	defer cancel()
	if err := receipt.Write(bounded, book, p, receipt.Options{}); err != nil && ctx.Err() == nil {
		a.sayPrintable("warning: " + err.Error())
	}
}
