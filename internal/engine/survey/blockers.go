package survey

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/plan"
)

// Blocker is a reference that keeps old units, and that the rule's kept_by does not expect.
type Blocker struct {
	Table string `json:"table"`
	// Key names the foreign key.
	Key   string `json:"key"`
	Units int64  `json:"units"`
}

// Blocked reports whether blockers keep most of the old units. Those that the last run removed count
// as old too, because just after a run only kept units are left, however few.
func (b Backlog) Blocked() bool { return 2*b.blocked > b.Old+b.removed }

func (b *Backlog) addBlocker(blocker Blocker) {
	i := slices.IndexFunc(b.Blockers, func(known Blocker) bool { return known.Table == blocker.Table && known.Key == blocker.Key })
	switch {
	case i >= 0:
		b.Blockers[i].Units += blocker.Units
	case blocker.Units > 0:
		b.Blockers = append(b.Blockers, blocker)
	}
}

// countBlockers adds the blockers in a scope, where ties keep this many units, to a backlog.
func countBlockers(ctx context.Context, tx pgx.Tx, q *plan.Query, scope plan.Scope, tied int64, backlog *Backlog) error {
	unexpected := slices.DeleteFunc(slices.Clone(q.Referenced), func(ref plan.Reference) bool { return ref.Expected })
	ties := slices.DeleteFunc(q.Keepers(), func(keeper plan.Keeper) bool { return keeper.Expected || !keeper.Ties })
	if len(unexpected)+len(ties) == 0 {
		return nil
	}
	unprotected := q.Candidates(scope, q.OwnGuards()...)
	var guards []string
	var blocked int64
	for _, ref := range unexpected {
		units, err := plan.Count(ctx, tx, scope, cond.And(unprotected, ref.SQL))
		if err != nil {
			return err
		}
		if units > 0 {
			guards, blocked = append(guards, ref.SQL), units
			backlog.addBlocker(Blocker{ref.From.Display, ref.Key, units})
		}
	}
	var err error
	if len(guards) > 1 {
		if blocked, err = plan.Count(ctx, tx, scope, cond.And(unprotected, "("+strings.Join(guards, " OR ")+")")); err != nil {
			return err
		}
	}
	if len(ties) > 0 {
		blocked += tied
		backlog.addBlocker(Blocker{ties[0].From.Display, ties[0].Key, tied})
	}
	old, err := plan.Count(ctx, tx, scope, q.Candidates(scope))
	backlog.Old += old
	backlog.blocked += blocked
	return err
}
