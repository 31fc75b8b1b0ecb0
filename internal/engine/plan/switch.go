package plan

import (
	"context"

	"github.com/ebb/ebb/internal/catalog"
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

// Referrer is a table outside the unit whose foreign key keeps the rows of a node.
type Referrer struct {
	Table *catalog.Table
	Link  catalog.Link
	To    *Node
}

// Referrers lists them. only is false if other tables can also keep a unit in another way, or lose a reference to it.
func (u *Unit) Referrers() (referrers []Referrer, only bool) {
	only = true
	for _, node := range u.Nodes {
		only = only && len(node.unlinked) == 0
		for _, other := range node.outsiders {
			only = only && other.key != "" && !other.isParent
			referrers = append(referrers, Referrer{other.table, other.link, node})
		}
	}
	return referrers, only
}

// Unreferenced is the query as it would be if no other table referred to a unit.
func (q *Query) Unreferenced() *Query {
	alone := *q
	alone.Referenced, alone.referenced = nil, nil
	return &alone
}
