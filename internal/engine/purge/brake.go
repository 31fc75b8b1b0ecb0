package purge

import (
	"cmp"
	"context"

	"github.com/ebb/ebb/internal/engine/brake"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// passBrake leaves the rule unfinished if the brake holds, and otherwise records that it has gone ahead.
func (p Passes) passBrake(ctx context.Context, verdict brake.Verdict) (err error) {
	switch last := verdict.Against; {
	case last != nil && last.Run == p.Run.Run && last.Rule == p.Rule.Name:
		return nil // an earlier attempt got through, and has given the fence its limit
	case verdict.Holds():
		if last != nil && verdict.Units > verdict.Limit {
			err = p.Run.Ledger().HoldBrake(ctx, *last, verdict.Limit)
		}
		return cmp.Or[error](err, ledger.Unfinished("the brake holds, so no row goes: "+verdict.Advice(p.Rule.Name)))
	}
	passage := ledger.Passage{Table: p.Rule.Table().Relation, Guardians: brake.OfGuardians(p.Rule), Limit: verdict.Fence}
	if !verdict.GoesBack {
		passage.Memory = verdict.ToKeep()
	}
	if verdict.Approval != nil {
		passage.Note = "approved by " + verdict.Approval.By + ": " + verdict.Why
	}
	return p.Run.PassBrake(ctx, passage)
}
