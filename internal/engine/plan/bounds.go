package plan

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/postgres"
)

func (r *Rule) isAge(column string) bool {
	return r.Age.Column != nil && r.Age.Column.Name == column
}

// Partitions says which of a rule's partitions are young, past the cutoff, or free to drop.
type Partitions struct{ rule *Rule }

// Partitions judges the rule's partitions by their bounds.
func (r *Rule) Partitions() Partitions { return Partitions{r} }

// OldLeaves lists a table's leaves, but for those of the rule's own whose bound rules out every old age.
func (p Partitions) OldLeaves(ctx context.Context, db postgres.Querier, table *catalog.Table) ([]catalog.Member, error) {
	if table != p.rule.Table() {
		return table.Leaves(), nil
	}
	young, err := p.membersWhere(ctx, db, ">=", func(s catalog.Span) (string, age.Age, bool) { return s.From, p.rule.Ages, p.rule.isAge(s.Column.Name) })
	return slices.DeleteFunc(table.Leaves(), func(leaf catalog.Member) bool { return young[leaf.OID] }), err
}

// Expired finds the partitions whose bound, or that of one above them, ends by the cutoff.
func (p Partitions) Expired(ctx context.Context, db postgres.Querier) (map[uint32]bool, error) {
	return p.membersWhere(ctx, db, "<=", func(s catalog.Span) (string, age.Age, bool) {
		if p.rule.isAge(s.Column.Name) {
			return s.To, p.rule.Ages, true
		}
		key, isTime := age.OfPartitionKey(s.Column)
		return s.To, key, isTime
	})
}

// membersWhere finds the members with a bound that compares so with the cutoff. pick chooses a span's
// bound and says how to read it. The server is asked once for each key column, however many members there are.
func (p Partitions) membersWhere(ctx context.Context, db postgres.Querier, operator string, pick func(catalog.Span) (string, age.Age, bool)) (map[uint32]bool, error) {
	bounds, members := map[age.Age][]string{}, map[age.Age][]uint32{}
	for _, member := range p.rule.Table().Members {
		for _, s := range p.rule.Table().Spans(member) {
			if bound, key, ok := pick(s); ok && bound != "" {
				bounds[key], members[key] = append(bounds[key], bound), append(members[key], member.OID)
			}
		}
	}
	found := map[uint32]bool{}
	for key := range bounds {
		holds, err := key.Compare(ctx, db, bounds[key], operator, p.rule.Cutoff)
		if err != nil {
			return nil, err
		}
		for i, oid := range members[key] {
			found[oid] = found[oid] || holds[i]
		}
	}
	return found, nil
}
