package survey

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/brake"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

// BrakeOf returns what the brake would make of a rule now. Unless exact is set, it does so at a bounded cost.
func BrakeOf(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule, exact bool) (verdict brake.Verdict, err error) {
	judge := func(timeout time.Duration, exact bool) error {
		return postgres.Read(ctx, pool, timeout, func(tx pgx.Tx) error {
			q, err := r.UnderPresentHolds(ctx, tx)
			if err != nil {
				return err
			}
			routes, err := q.Router().Routes(ctx, tx)
			if err == nil {
				verdict, err = brake.Judge(ctx, tx, q, routes, exact)
			}
			return err
		})
	}
	if exact {
		err = postgres.RetryOnLockTimeout(ctx, func() error { return judge(postgres.NoTimeout, true) })
	} else if err = judge(backlogTimeout, true); postgres.IsStatementTimeout(err) && ctx.Err() == nil {
		err = judge(sampleTimeout, false)
	}
	return verdict, err
}
