package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/ops/planning"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Counter counts a database's backlog now.
type Counter func(context.Context, *pgxpool.Pool, *Database, *policy.Policy) (status.Status, error)

// Count does what ebb status does, and takes allow as a status.Question does.
func Count(allow *time.Duration) Counter {
	return func(ctx context.Context, pool *pgxpool.Pool, db *Database, p *policy.Policy) (none status.Status, err error) {
		if p, err = tenant.Expand(ctx, pool, p); err != nil {
			return none, err
		}
		planned, err := planning.Plan(ctx, pool, p, planning.Request{KeepGoing: true})
		if err != nil {
			return none, err
		}
		for _, rule := range planned.Rules {
			// The role that watches is not the one that removes rows.
			rule.AssumeGrants()
			rule.Obstacles = slices.DeleteFunc(rule.Obstacles, func(obstacle string) bool { return strings.HasPrefix(obstacle, "this role may not lock") })
		}
		q := status.QuestionOf(planned, db.TaskQueue)
		q.Allow = allow
		return status.Read(ctx, pool, q)
	}
}

func (r *Reading) count(ctx context.Context, count Counter) {
	type counted struct {
		status.Status
		holds []survey.HoldFinding
	}
	limited, cancel := context.WithTimeout(ctx, r.db.Timeout)
	defer cancel()
	db, pool, p := r.db, r.db.pool.Load(), r.Policy
	now, err := within(limited, func(ctx context.Context) (now counted, err error) {
		if now.Status, err = count(ctx, pool, db, p); err == nil {
			now.holds, err = survey.ExamineHolds(ctx, pool, nil)
		}
		return now, err
	})
	switch deadline, _ := limited.Deadline(); {
	case !time.Now().Before(deadline):
		r.uncounted = errSlowCount
	case err != nil:
		r.uncounted = postgres.Discreet(err)
	default:
		r.Status, r.Measured, r.BrokenHolds = &now.Status, &Measured{At: now.AsOf}, map[string]string{}
		r.UncheckedHolds = nil
		for _, hold := range now.holds {
			r.BrokenHolds[hold.Hold] = fmt.Sprintf("%s: %s", hold.Cause, hold.Remedy)
		}
	}
}

var errSlowCount = errors.New("its backlog was not counted in time")
