package plan

import (
	"context"
	"regexp"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/postgres"
)

// rangeBound matches the bound of a partition by one column of times or numbers.
var rangeBound = regexp.MustCompile(`^FOR VALUES FROM \((?:'([^']*)'|([-\d.]+)|MINVALUE)\) TO \((?:'([^']*)'|([-\d.]+)|MAXVALUE)\)$`)

// span is what the catalog says of one column in a partition. An open end is "".
type span struct {
	column   *catalog.Column
	from, to string
}

// spans lists the range bounds of a member and of the partitions above it. A partition's name is never taken for its range.
func (r *Rule) spans(member catalog.Member) []span {
	var found []span
	for parent := r.Table().Member(member.Parent); parent != nil; member, parent = *parent, r.Table().Member(parent.Parent) {
		if parts := rangeBound.FindStringSubmatch(member.Bound); parts != nil && parent.RangeKey != "" {
			found = append(found, span{r.Table().Column(parent.RangeKey), parts[1] + parts[2], parts[3] + parts[4]})
		}
	}
	return found
}

func (r *Rule) isAge(column string) bool {
	return r.Age.Column != nil && r.Age.Column.Name == column
}

// OldLeaves lists a table's leaves, but for those of the rule's own whose bound rules out every old age.
func (r *Rule) OldLeaves(ctx context.Context, db postgres.Querier, table *catalog.Table) (old []catalog.Member, err error) {
	if table != r.Table() {
		return table.Leaves(), nil
	}
	for _, leaf := range table.Leaves() {
		young := false
		for _, s := range r.spans(leaf) {
			if !young && r.isAge(s.column.Name) && s.from != "" {
				if young, err = r.age.Compare(ctx, db, s.from, ">=", r.Cutoff); err != nil {
					return nil, err
				}
			}
		}
		if !young {
			old = append(old, leaf)
		}
	}
	return old, nil
}

// Expired reports whether a partition's bound, or that of one above it, ends by the cutoff. Any other
// partition may still be needed for new rows, however old those in it are.
func (r *Rule) Expired(ctx context.Context, db postgres.Querier, partition catalog.Member) (bool, error) {
	for _, s := range r.spans(partition) {
		key, isTime := age.OfPartitionKey(s.column)
		if r.isAge(s.column.Name) {
			key, isTime = r.age, true
		}
		if !isTime || s.to == "" {
			continue
		}
		if expired, err := key.Compare(ctx, db, s.to, "<=", r.Cutoff); expired || err != nil {
			return expired, err
		}
	}
	return false, nil
}
