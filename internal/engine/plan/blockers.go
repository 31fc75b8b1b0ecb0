package plan

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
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

func (r *Rule) expects(other relative) bool {
	return other.key == "" || overlapsAny(r.keptBy, other.table.OID)
}

// countBlockers adds the blockers to a backlog, from a share of the table in which ties keep this many units.
func (q *Query) countBlockers(ctx context.Context, tx pgx.Tx, share float64, tied int64, backlog *Backlog) (err error) {
	scope := q.whole().sampled(share)
	scale := func(n int64) int64 { return int64(math.Round(float64(n) / share)) }
	unprotected := q.candidates(scope, slices.Concat(q.held, q.protected)...)
	var guards []string
	for _, ref := range q.referenced {
		if q.expects(ref.relative) {
			continue
		}
		units, err := count(ctx, tx, scope, and(unprotected, ref.sql))
		if err != nil {
			return err
		}
		if units > 0 {
			guards = append(guards, ref.sql)
			backlog.Blockers = append(backlog.Blockers, Blocker{ref.table.Display, ref.key, scale(units)})
			backlog.blocked = scale(units)
		}
	}
	if len(guards) > 1 {
		units, err := count(ctx, tx, scope, and(unprotected, "("+strings.Join(guards, " OR ")+")"))
		if err != nil {
			return err
		}
		backlog.blocked = scale(units)
	}
	if blocker, found := q.unexpectedInsider(); found && tied > 0 {
		blocker.Units = scale(tied)
		backlog.Blockers = append(backlog.Blockers, blocker)
		backlog.blocked += blocker.Units
	}
	if len(backlog.Blockers) == 0 {
		return nil
	}
	slices.SortStableFunc(backlog.Blockers, func(a, b Blocker) int { return cmp.Compare(b.Units, a.Units) })
	old, err := count(ctx, tx, scope, q.candidates(scope))
	if err != nil {
		return err
	}
	backlog.Old = scale(old)
	backlog.removed, err = ledger.LastRemoved(ctx, tx, q.Name)
	return err
}

// unexpectedInsider returns a foreign key between the rule's own tables that kept_by does not expect.
func (r *Rule) unexpectedInsider() (Blocker, bool) {
	for _, node := range r.Nodes {
		for _, other := range node.insiders {
			if !r.expects(other) {
				return Blocker{Table: other.table.Display, Key: other.key}, true
			}
		}
	}
	return Blocker{}, false
}
