package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/ops/archives"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

func (a commands) archiveExpireCommand() *cobra.Command {
	var rule, keep, window string
	var dryRun bool
	cmd := app.Command("expire", "Remove one rule's segments that are past a period", func(ctx context.Context) error { return a.expire(ctx, rule, keep, window, dryRun) })
	cmd.Long = "Remove one rule's segments that are past a period, whatever period they were written with.\n\n" +
		"Without --keep, this also confirms the policy's period, so that later runs go by it where the segments had a longer one. " +
		"The rule need not be in the policy. Holds and archive.grace still keep segments."
	cmd.Flags().StringVar(&rule, "rule", "", "the rule whose segments expire")
	cmd.Flags().StringVar(&keep, "keep", "", "the period, from a segment's newest age (default: the policy's archive.keep)")
	cmd.Flags().StringVar(&window, "window", "", "stop cleanly after this long, such as 1h; the same command carries on")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would expire, and change nothing")
	_ = cmd.MarkFlagRequired("rule") // the flag exists
	return cmd
}

func (a commands) expire(ctx context.Context, rule, keep, window string, dryRun bool) error {
	keeper, p, err := a.keepArchive(ctx)
	if err != nil {
		return err
	}
	written := cmp.Or(p.Rule(rule), p.Written(rule))
	terms := upkeep.Terms{Rules: []string{rule}, Keep: p.Archive.KeepOf(written), Confirm: keep == "", DryRun: dryRun, Needed: erase.NeededSegments(a.Pool, p)}
	terms.Caller.StartedBy, terms.Caller.TaskQueue = app.Caller(), a.Settings.TaskQueue
	terms.Caller.MayGoOn = func() error {
		if now, err := a.LoadPolicy(); err != nil || now.Hash != p.Hash {
			return errors.New("the policy has changed since the expiry began: run again")
		}
		return nil
	}
	if window != "" {
		if terms.Caller.Window, err = policy.ParseWindow(window); err != nil {
			return app.BadCallf("--window: %v", err)
		}
	}
	if keep != "" {
		period, err := policy.ParsePeriod(keep)
		if err != nil {
			return app.BadCallf("--keep: %w", err)
		}
		terms.Keep = &period
	}
	if terms.Keep == nil {
		return app.BadCallf("the policy gives the segments of rule %q no period: give one with --keep", rule)
	}
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return err
	}
	if err := archives.CheckExpiry(ctx, book, keeper, rule, written != nil); err != nil {
		return err
	}
	expiry, err := archives.Expire(ctx, a.Pool, keeper, terms)
	if !dryRun {
		a.writeReceipts(ctx, book, p)
	}
	if err != nil {
		return err
	}
	if expiry.Stopped != "" {
		a.Say("ebb: the expiry stopped: " + expiry.Stopped)
	}
	return app.ShowOutcome(a.App, expiry, expiry.Status, func(w io.Writer) {
		report.Expiry(w, expiry.Expiry)
		if len(expiry.Notes()) == 0 && expiry.Status == job.StatusCompleted {
			fmt.Fprintf(w, "no segment is past %s\n", terms.Keep)
		}
	})
}
