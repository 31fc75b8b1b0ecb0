package worker

import (
	"cmp"
	"context"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/stores"
)

const (
	// findingsInterval is how old the doctor's findings may get, and findingsPoll how soon a worker notices.
	findingsInterval = time.Hour
	findingsPoll     = time.Minute
)

// watchHealth records the doctor's findings: every findingsInterval, after a run or a new hold, and while they have a problem.
// Workers share the work, since each goes by the record.
func (w *Worker) watchHealth(ctx context.Context) {
	book := ledger.New(w.background)
	for rest := findingsPoll; pace.Sleep(ctx, rest) == nil; {
		rest = findingsPoll
		last, err := recorded.LastFindings(ctx, book, w.options.TaskQueue)
		ended, endErr := book.LastEnd(ctx)
		unchecked, holdsErr := recorded.UncheckedHolds(ctx, book, last)
		if endErr != nil || cmp.Or(err, holdsErr) == nil && last != nil && last.Age() < findingsInterval && ended.Before(last.At) &&
			len(unchecked) == 0 && (!last.HasProblem() || last.Age() < backlogInterval) {
			continue
		}
		began := time.Now()
		w.warn(ctx, "the doctor's findings were not recorded", w.recordFindings(ctx, book))
		rest = max(backlogInterval, countingShare*time.Since(began))
	}
}

func (w *Worker) recordFindings(ctx context.Context, book *ledger.Ledger) error {
	p, err := stores.Load(w.options.PolicyFile)
	if err != nil {
		return err
	}
	exam := doctor.Exam{
		Pool: w.background, Cluster: schedule.Cluster{TaskQueue: w.options.TaskQueue, Served: true},
		LargeRows: doctor.LargeRows, OldSnapshot: doctor.OldSnapshot, SparesArchive: true,
	}
	if exam.Policy, err = tenant.Expand(ctx, w.background, p); err != nil {
		return err
	}
	keeper := schedule.Keeper{Client: w.client.ScheduleClient(), TaskQueue: w.options.TaskQueue}
	if err := keeper.Identify(ctx, w.background); err != nil {
		return err
	}
	exam.Cluster.Schedules, exam.Cluster.Err = keeper.List(ctx, exam.Policy)
	report, err := doctor.Examine(ctx, &exam)
	if err != nil {
		return err
	}
	return recorded.SaveFindings(ctx, book, w.options.TaskQueue, report)
}
