package activities

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
)

// settleAttempts is how often a run tries an unreachable archive, before it leaves the work to the next run.
const settleAttempts = 4

// settleAndExpire is an ended run's last work on the archive. What it cannot do goes into the report.
func (a *Activities) settleAndExpire(ctx context.Context, report *job.Report) error {
	p, _ := stores.Load(a.policyFile)
	consequence := "the archive may hold copies of rows that stayed, until a later run can "
	err := a.settle(ctx, p, report)
	if err == nil {
		consequence, err = "segments past archive.keep stay for now: ", a.expire(ctx, p, report)
	}
	if err != nil && (ctx.Err() != nil || isTransient(err) && activity.GetInfo(ctx).Attempt < settleAttempts) {
		return err
	}
	report.Notes = append(report.Notes, a.writeReceipts(ctx, true)...)
	if err == nil {
		return nil
	}
	report.Notes = append(report.Notes, consequence+message(err))
	if report.Status == job.StatusCompleted {
		report.Status = job.StatusUnfinished
	}
	return nil
}

// settle settles what is left in the archive of p, which is nil if the policy cannot be read.
func (a *Activities) settle(ctx context.Context, p *policy.Policy, report *job.Report) error {
	if p == nil || p.Archive.URL == "" {
		rules, err := a.ledger.UnsettledRules(ctx, report.Run)
		if err == nil && len(rules) > 0 {
			err = fmt.Errorf("settle the segments of rule %q, for which it needs a policy with their archive.url", rules[0])
		}
		return err
	}
	files, err := archive.OfPolicy(ctx, p, a.ledger)
	if err == nil {
		err = files.SettleLeft(ctx, "")
	}
	if errors.Is(err, storage.ErrStillThere) {
		report.Notes = append(report.Notes, "later runs will try again to remove a stale file: "+message(err))
		return nil
	}
	return err
}

// expire removes the segments that are past their period.
func (a *Activities) expire(ctx context.Context, p *policy.Policy, report *job.Report) error {
	// Only the policy that the run began with may remove anything.
	if p == nil || p.Hash != report.PolicyHash || p.Archive.URL == "" || report.Status == job.StatusCancelled || len(report.Rules) == 0 {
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
	run, err := a.ledger.Get(ctx, report.Run)
	if err != nil {
		return err
	}
	terms := upkeep.Terms{AsOf: report.AsOf, By: run.StartedBy, TaskQueue: run.TaskQueue}
	for _, rule := range report.Rules {
		terms.Rules = append(terms.Rules, rule.Rule)
	}
	for _, template := range report.Templates {
		terms.Rules = append(terms.Rules, template.Rule)
	}
	expiry, err := files.Expire(ctx, terms)
	report.Notes = append(report.Notes, expiry.Notes()...)
	if err != nil {
		return err
	}
	if len(expiry.Faults) > 0 {
		return expiry.Faults[0]
	}
	if err := files.ExtendIndexes(ctx, report.Run, terms.Rules); err != nil {
		report.Notes = append(report.Notes, "searches will be slower until a later run can write the index of segments: "+message(err))
	}
	return nil
}

func (a *Activities) openArchive(ctx context.Context, t task) error {
	files, err := a.archiveOf(ctx, t)
	if err != nil {
		return err
	}
	if err := files.CheckInStep(ctx, t.plan.Name); err != nil {
		return err
	}
	if err := files.MarkOwned(ctx); err != nil {
		return err
	}
	if err := files.RecordHolds(ctx); err != nil {
		return err
	}
	// The end of the run reports a file that is still there.
	if err := files.SettleLeft(ctx, t.plan.Name); !errors.Is(err, storage.ErrStillThere) {
		return err
	}
	return nil
}

func (a *Activities) archiveOf(ctx context.Context, t task) (*archive.Archive, error) {
	files, err := archive.OfPolicy(ctx, t.policy, a.ledger)
	if err == nil {
		files.Verified, files.Keep = &a.verified, t.policy.Archive.KeepText(t.plan.Rule)
	}
	return files, err
}
