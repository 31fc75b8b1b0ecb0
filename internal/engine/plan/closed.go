package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/age"
)

// isOtherKey reports whether a range key says nothing of time.
func (r *Rule) isOtherKey(column string) bool {
	if column == "" || r.isAge(column) {
		return false
	}
	_, isTime := age.OfPartitionKey(r.Table().Column(column))
	return !isTime
}

// Closed finds the partitions by such a key that the application has moved on from, since a later one
// has rows. The partitions below them count too.
func (r *Rule) Closed(ctx context.Context, tx pgx.Tx) (map[uint32]bool, error) {
	closed := map[uint32]bool{}
	for _, member := range r.Table().Members {
		closed[member.OID] = closed[member.OID] || closed[member.Parent]
		if closed[member.OID] || !r.isOtherKey(member.RangeKey) {
			continue
		}
		partitions, err := r.Table().LatestFirst(ctx, tx, member)
		if err != nil {
			return nil, err
		}
		laterHasRows := false
		err = eachLeaf(ctx, tx, partitions, func(partition catalog.Member) error {
			if closed[partition.OID] = laterHasRows; laterHasRows {
				return nil
			}
			return tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s)", partition.SQL())).Scan(&laterHasRows)
		})
		if err != nil {
			return nil, err
		}
	}
	return closed, nil
}

// whyOpen says why a partition that is neither expired nor closed may still be needed for new rows.
func (r *Rule) whyOpen(partition catalog.Member) string {
	spans := r.Table().Spans(partition)
	switch {
	case partition.Bound == "DEFAULT" && len(spans) == 0:
		return "it is the default partition"
	case len(spans) == 0:
		return "it is not a range of one column"
	case slices.ContainsFunc(spans, func(s catalog.Span) bool { return !r.isOtherKey(s.Column.Name) }):
		return "its bound ends after the cutoff"
	}
	return "no later partition has rows"
}
