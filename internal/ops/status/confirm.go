package status

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// countQuickly may take a sample. Tests make it take one of a small table.
var countQuickly = survey.BacklogOf

// confirm counts every row where only a sample says that the rule keeps up, since a sample can miss a small backlog.
func (r *Rule) confirm(ctx context.Context, pool *pgxpool.Pool, planned *plan.Rule, q Question, owed time.Time) {
	if r.Cause != "" || !r.Estimated || r.isVouchedFor(q, owed) {
		return
	}
	backlog, err := survey.BacklogIn(planned.In(ctx), pool, planned, 1)
	if err != nil {
		r.Uncounted = postgres.Discreet(err).Error()
		r.Cause, r.Why = Uncounted, "its due rows cannot be counted, and an index on its age would help: "+r.Uncounted
		return
	}
	r.setBacklog(backlog)
	r.Cause, r.Why = r.judge(q, owed)
}

// isVouchedFor reports whether the last run, which met every old row, shows that the rule keeps up whatever is due now.
func (r *Rule) isVouchedFor(q Question, owed time.Time) bool {
	return q.Allow == nil && r.FailedStart == nil && r.hasCompletedSince(owed) &&
		r.LastRun.Status != job.StatusFailed && r.LastSuccess.Kept.Referenced <= r.LastSuccess.Units
}

func (r *Rule) hasCompletedSince(owed time.Time) bool {
	return r.LastSuccess != nil && !r.LastSuccess.AsOf.Before(owed.Add(-time.Minute))
}
