package purge

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/brake"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
)

// passBrake leaves the rule unfinished if the brake holds. Otherwise it returns the routes that it looked at.
func (p Passes) passBrake(ctx context.Context) (routes []plan.Route, err error) {
	var verdict brake.Verdict
	err = p.underHolds(ctx, func(tx pgx.Tx, q *plan.Query) (err error) {
		if routes, err = q.Routes(ctx, tx); err == nil {
			verdict, err = brake.Judge(ctx, tx, q, routes, true)
		}
		return err
	})
	switch last := verdict.Against; {
	case err != nil:
		return nil, err
	case last != nil && last.Run == p.Run.Run && last.Rule == p.Rule.Name:
		return routes, nil // an earlier attempt got through, and has given the fence its limit
	case verdict.Holds():
		if last != nil && verdict.Units > verdict.Limit {
			err = p.Run.HoldBrake(ctx, *last, verdict.Limit)
		}
		return nil, cmp.Or[error](err, ledger.Unfinished("the brake holds, so no row goes: "+verdict.Advice(p.Rule.Name)))
	}
	var note string
	if verdict.Approval != nil {
		note = "approved by " + verdict.Approval.By + ": " + verdict.Why
	}
	return routes, p.Run.PassBrake(ctx, p.Rule.Table().Relation, verdict.Memory, verdict.Fence, note)
}
