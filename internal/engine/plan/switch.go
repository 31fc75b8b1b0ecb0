package plan

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/postgres"
)

// SwitchChoice says whether a rule that allows a table switch uses one.
type SwitchChoice struct {
	Chosen bool `json:"chosen"`
	// Unsafe means that no share of due rows would make it choose one.
	Unsafe bool   `json:"unsafe"`
	Why    string `json:"why"`
	// ExtraBytes estimates the disk that the twins need until the swap.
	ExtraBytes int64 `json:"extra_bytes"`
}

// NotDue is true for each row, under the rule's Alias, that must stay. It is never NULL.
func (q *Query) NotDue() string { return "(" + q.DueSQL(Scope{}) + ") IS NOT TRUE" }

// DueShare estimates, from a sample, which share of the rule's table is due.
func (q *Query) DueShare(ctx context.Context, db postgres.Querier) (float64, error) {
	blocks, err := Blocks(ctx, db, q.Table().Relation)
	if err != nil {
		return 0, err
	}
	rows, due, err := q.countDue(ctx, db, q.Whole().Sampled(min(1, 4*SampleShare(blocks))))
	return float64(due) / float64(max(1, rows)), err
}

// HasOutsiders reports whether rows that are in no unit can keep one.
func (u *Unit) HasOutsiders() bool {
	return slices.ContainsFunc(u.Nodes, func(n *Node) bool { return len(n.outsiders)+len(n.unlinked) > 0 })
}
