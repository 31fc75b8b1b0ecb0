package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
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
func (q *Query) countBlockers(ctx context.Context, tx pgx.Tx, scope Scope, tied int64, backlog *Backlog) error {
	unexpected := slices.DeleteFunc(slices.Clone(q.referenced), func(ref reference) bool { return q.expects(ref.relative) })
	insider, hasInsider := q.unexpectedInsider()
	if len(unexpected) == 0 && !hasInsider {
		return nil
	}
	unprotected := q.candidates(scope, q.ownGuards()...)
	var guards []string
	var blocked int64
	for _, ref := range unexpected {
		units, err := count(ctx, tx, scope, and(unprotected, ref.sql))
		if err != nil {
			return err
		}
		if units > 0 {
			guards, blocked = append(guards, ref.sql), units
			backlog.addBlocker(Blocker{ref.table.Display, ref.key, units})
		}
	}
	var err error
	if len(guards) > 1 {
		if blocked, err = count(ctx, tx, scope, and(unprotected, "("+strings.Join(guards, " OR ")+")")); err != nil {
			return err
		}
	}
	if hasInsider {
		insider.Units = tied
		backlog.addBlocker(insider)
	}
	old, err := count(ctx, tx, scope, q.candidates(scope))
	backlog.Old += old
	backlog.blocked += blocked + insider.Units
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
