package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/archives"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// upkeepCommands are the archive's commands that look after its segments.
func (a commands) upkeepCommands() []*cobra.Command {
	return []*cobra.Command{a.archiveListCommand(), a.archiveVerifyCommand(), a.archiveReindexCommand(), a.archiveExpireCommand()}
}

// readArchive opens the policy's archive. The policy's tables need not exist any more.
func (a commands) readArchive(ctx context.Context) (*search.Reader, *policy.Policy, error) {
	p, err := a.LoadPolicy()
	if err != nil {
		return nil, nil, err
	}
	if err := a.Upgrade(ctx, dbschema.Ledger); err != nil {
		return nil, nil, err
	}
	reader, err := search.NewReader(ctx, a.Pool, p)
	return reader, p, err
}

// keepArchive is readArchive for the commands that change the archive.
func (a commands) keepArchive(ctx context.Context) (*upkeep.Keeper, *policy.Policy, error) {
	_, p, err := a.readArchive(ctx)
	if err != nil {
		return nil, nil, err
	}
	keeper, err := upkeep.NewKeeper(ctx, a.Pool, p)
	return keeper, p, err
}

func (a commands) archiveListCommand() *cobra.Command {
	var chosen unitFilter
	cmd := app.Command("list", "List the segments, from their manifests", func(ctx context.Context) error {
		query, err := chosen.query()
		if err != nil {
			return err
		}
		reader, _, err := a.readArchive(ctx)
		if err != nil {
			return err
		}
		listing, err := reader.List(ctx, query)
		if err != nil {
			return err
		}
		if err := app.Show(a.App, listing, func(w io.Writer) { report.Segments(w, listing) }); err != nil {
			return err
		}
		report.Faults(a.Stderr, listing.Faults)
		return app.ExitFor(archives.StatusOf(listing.Faults))
	})
	chosen.addPeriodFlags(cmd)
	return cmd
}

func (a commands) archiveVerifyCommand() *cobra.Command {
	return app.Command("verify", "Read everything back, and name each missing, damaged or stray file", a.verifyArchive)
}

func (a commands) verifyArchive(ctx context.Context) error {
	reader, _, err := a.readArchive(ctx)
	if err != nil {
		return err
	}
	progress, state := report.NewProgress(a.Stderr), job.Progress{Rule: "verify", Status: job.StatusRunning}
	var mu sync.Mutex
	audit, err := archives.Verify(ctx, reader, a.rememberedChains(ctx), func(rows, of int64) {
		mu.Lock()
		defer mu.Unlock()
		state.Units, state.Rows, state.Expected = state.Units+rows, state.Rows+rows, of
		progress.Show(state, time.Now())
	})
	progress.Close()
	if err != nil {
		return err
	}
	return app.ShowOutcome(a.App, audit, audit.Status, func(w io.Writer) {
		report.Faults(w, audit.SegmentFaults())
		printReceiptFaults(w, audit.Faults[len(audit.SegmentFaults()):])
		for _, key := range audit.Cold {
			fmt.Fprintln(w, report.Printable("archive file "+key+" is in cold storage, and was not read: bring it back to verify it"))
		}
		fmt.Fprintf(w, "segments: %d, files: %d, rows: %s, size: %s, faults: %d\n",
			audit.Segments, audit.Files, human.Count(audit.Rows), report.ByteSize(audit.Bytes), len(audit.Faults))
	})
}

func (a commands) archiveReindexCommand() *cobra.Command {
	var request archives.Reindexing
	cmd := app.Command("reindex", "Rebuild the ledger's view from the files, and build search data for new fields", func(ctx context.Context) error { return a.reindex(ctx, request) })
	cmd.Long = "Rebuild the ledger's view from the files, and build search data for new fields.\n\n" +
		"A ledger that has no segments becomes the archive's owner. Any other needs --take-over for that."
	cmd.Flags().BoolVar(&request.TakeOver, "take-over", false, "make this database the archive's owner, also under a new address, and lock the present one out")
	cmd.Flags().BoolVar(&request.Afresh, "start-afresh", false, "forget the segments that archive.url lacks, and go on without them")
	return cmd
}

func (a commands) reindex(ctx context.Context, request archives.Reindexing) error {
	keeper, p, err := a.keepArchive(ctx)
	if err != nil {
		return err
	}
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return err
	}
	done, err := archives.Reindex(ctx, a.jobUnder(p), keeper, request, a.sayPrintable)
	if err != nil {
		return err
	}
	a.writeReceipts(ctx, book, p)
	return app.ShowOutcome(a.App, done, done.Status, func(w io.Writer) {
		printStop(w, done.Reason)
		if done.NewOwner {
			fmt.Fprintf(w, "this database now owns the archive at %s\n", keeper.Reader.Store.URL())
		}
		report.Faults(w, done.Faults)
		for _, name := range done.Forgotten {
			fmt.Fprintf(w, "the ledger has forgotten segment %s, until its manifest is back\n", name)
		}
		for _, name := range done.Unsure {
			fmt.Fprintf(w, "segment %s keeps its copies of units that are live, because not all of them could be proved unchanged\n", name)
		}
		if done.Erasures > 0 {
			fmt.Fprintf(w, "erasures that the next run does again: %d\n", done.Erasures)
		}
		fmt.Fprintf(w, "segments: %d, new to the ledger: %d, given search data: %d\n", done.Segments, done.Adopted, done.Indexed)
	})
}

// jobUnder is a job that this command does itself.
func (a commands) jobUnder(p *policy.Policy) attempt.Job {
	return attempt.Job{Caller: attempt.Caller{Origin: ledger.Origin{StartedBy: app.Caller(), TaskQueue: a.Settings.TaskQueue}}, Pool: a.Pool, Policy: p}
}

func printStop(w io.Writer, reason string) {
	if reason != "" {
		fmt.Fprintln(w, report.Printable("it stopped, and the same command carries on: "+reason))
	}
}
