package plan

import (
	"context"
	"regexp"
	"slices"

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
func (r *Rule) OldLeaves(ctx context.Context, db postgres.Querier, table *catalog.Table) ([]catalog.Member, error) {
	if table != r.Table() {
		return table.Leaves(), nil
	}
	young, err := r.membersWhere(ctx, db, ">=", func(s span) (string, age.Age, bool) { return s.from, r.age, r.isAge(s.column.Name) })
	return slices.DeleteFunc(table.Leaves(), func(leaf catalog.Member) bool { return young[leaf.OID] }), err
}

// Expired finds the partitions whose bound, or that of one above them, ends by the cutoff. Any other
// partition may still be needed for new rows, however old those in it are.
func (r *Rule) Expired(ctx context.Context, db postgres.Querier) (map[uint32]bool, error) {
	return r.membersWhere(ctx, db, "<=", func(s span) (string, age.Age, bool) {
		if r.isAge(s.column.Name) {
			return s.to, r.age, true
		}
		key, isTime := age.OfPartitionKey(s.column)
		return s.to, key, isTime
	})
}

// membersWhere finds the members with a bound that compares so with the cutoff. pick chooses a span's
// bound and says how to read it. The server is asked once for each key column, however many members there are.
func (r *Rule) membersWhere(ctx context.Context, db postgres.Querier, operator string, pick func(span) (string, age.Age, bool)) (map[uint32]bool, error) {
	bounds, members := map[age.Age][]string{}, map[age.Age][]uint32{}
	for _, member := range r.Table().Members {
		for _, s := range r.spans(member) {
			if bound, key, ok := pick(s); ok && bound != "" {
				bounds[key], members[key] = append(bounds[key], bound), append(members[key], member.OID)
			}
		}
	}
	found := map[uint32]bool{}
	for key := range bounds {
		holds, err := key.Compare(ctx, db, bounds[key], operator, r.Cutoff)
		if err != nil {
			return nil, err
		}
		for i, oid := range members[key] {
			found[oid] = found[oid] || holds[i]
		}
	}
	return found, nil
}
