package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/ledger"
)

func (a *Activities) hasArchive(_ context.Context, r *endedRun) bool {
	return r.policy != nil && r.policy.Archive.URL != ""
}

func (a *Activities) maySettle(ctx context.Context, r *endedRun) bool {
	if a.hasArchive(ctx, r) {
		return true
	}
	rules, err := a.ledger.Inventory.UnsettledRules(ctx, r.ID)
	return len(rules) > 0 || err != nil
}

// settle settles the segments that this run, or an abandoned one, left half done.
func (a *Activities) settle(ctx context.Context, r *endedRun) error {
	if !a.hasArchive(ctx, r) {
		rules, err := a.ledger.Inventory.UnsettledRules(ctx, r.ID)
		if err == nil && len(rules) > 0 {
			err = fmt.Errorf("settle the segments of rule %q, for which it needs a policy with their archive.url", rules[0])
		}
		return err
	}
	files, err := archive.OpenWriter(ctx, r.policy, a.ledger)
	if err == nil {
		err = files.SettleLeft(ctx, "")
	}
	if errors.Is(err, storage.ErrStillThere) {
		r.note("later runs will try again to remove a stale file: " + message(err))
		return nil
	}
	return err
}

func (a *Activities) writeRunReceipts(ctx context.Context, r *endedRun) error {
	r.note(a.writeReceipts(ctx, true)...)
	return nil
}

// mayExpire wants an archive that has been settled.
func (a *Activities) mayExpire(ctx context.Context, r *endedRun) bool {
	return r.mayRemove() && a.hasArchive(ctx, r) && len(r.report.Rules) > 0 && !r.troubled
}

// expire removes the segments that are past their period.
func (a *Activities) expire(ctx context.Context, r *endedRun) error {
	p, report := r.policy, r.report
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
	terms := upkeep.Terms{AsOf: report.AsOf, Caller: a.callerAfter(ctx, r, "expiry"), Needed: erase.NeededSegments(a.pool, p)}
	for _, rule := range report.Rules {
		terms.Rules = append(terms.Rules, rule.Rule)
	}
	for _, template := range report.Templates {
		terms.Rules = append(terms.Rules, template.Rule)
	}
	expiry, err := files.Expire(ctx, terms)
	r.note(expiry.Notes()...)
	if err != nil {
		return err
	}
	if len(expiry.Faults) > 0 {
		return expiry.Faults[0]
	}
	if err := files.ExtendIndexes(ctx, report.Run, terms.Rules); err != nil {
		r.note("searches will be slower until a later run can write the index of segments: " + message(err))
	}
	return nil
}

func (a *Activities) openArchive(ctx context.Context, t task) error {
	files, err := archive.OpenWriter(ctx, t.policy, a.ledger)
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

func (a *Activities) archiverOf(ctx context.Context, t task) (*archive.Archiver, error) {
	files, err := archive.OpenWriter(ctx, t.policy, a.ledger)
	if err != nil {
		return nil, err
	}
	return archive.NewArchiver(files, t.plan.Rule), nil
}
