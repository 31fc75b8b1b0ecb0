package activities

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
)

// settleAttempts is how often a run tries an unreachable archive, before it leaves the work to the next run.
const settleAttempts = 4

// settleAndExpire is an ended run's last work on the archive. What it cannot do goes into the report.
func (a *Activities) settleAndExpire(ctx context.Context, report *job.Report) error {
	consequence := "the archive may hold copies of rows that stayed, until a later run can "
	err := archive.SettleLeft(ctx, a.ledger, "")
	if err == nil {
		consequence, err = "segments past archive.keep stay for now: ", a.expire(ctx, report)
	}
	if err == nil || ctx.Err() != nil || isTransient(err) && activity.GetInfo(ctx).Attempt < settleAttempts {
		return err
	}
	report.Notes = append(report.Notes, consequence+message(err))
	if report.Status == job.StatusCompleted {
		report.Status = job.StatusUnfinished
	}
	return nil
}

// expire applies archive.keep to the run's rules, and to those that no run will have again.
func (a *Activities) expire(ctx context.Context, report *job.Report) error {
	// Only the policy that the run began with may remove anything.
	p, _ := stores.Load(a.policyFile)
	if p == nil || p.Hash != report.PolicyHash || p.Archive.Keep == nil || report.Status == job.StatusCancelled || len(report.Rules) == 0 {
		return nil
	}
	err := a.checkCurrent(ctx, p)
	if _, superseded := errors.AsType[ledger.Superseded](err); superseded {
		return nil
	}
	if err != nil {
		return err
	}
	files, err := upkeep.NewKeeper(ctx, a.pool, p)
	if err != nil {
		return err
	}
	expiry, err := files.Expire(ctx, p.Archive.Keep.Before(report.AsOf), func(name string) bool {
		rule := p.Rule(name)
		return rule == nil || rule.Keep.Forever || slices.ContainsFunc(report.Rules, func(r job.RuleReport) bool { return r.Rule == name })
	})
	if expiry.Segments > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("archive.keep: expired segments: %d, with %d rows", expiry.Segments, expiry.Rows))
	}
	if expiry.Waiting > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("archive.keep: segments that stay until an earlier form of a unit in them expires: %d", expiry.Waiting))
	}
	for _, hold := range slices.Sorted(maps.Keys(expiry.Held)) {
		report.Notes = append(report.Notes, fmt.Sprintf("archive.keep: segments that hold %s keeps: %d", hold, expiry.Held[hold]))
	}
	if err == nil && len(expiry.Faults) > 0 {
		return expiry.Faults[0]
	}
	return err
}

func (a *Activities) openArchive(ctx context.Context, t task) error {
	files, err := a.archiveOf(ctx, t)
	if err != nil {
		return err
	}
	if err := files.MarkOwned(ctx); err != nil {
		return err
	}
	return archive.SettleLeft(ctx, a.ledger, t.plan.Name)
}

func (a *Activities) archiveOf(ctx context.Context, t task) (*archive.Archive, error) {
	files, err := archive.Open(ctx, t.policy.Archive.URL, a.ledger)
	if err == nil {
		files.Verified = &a.verified
	}
	return files, err
}
