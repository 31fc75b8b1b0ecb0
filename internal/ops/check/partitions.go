package check

import (
	"context"
	"errors"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/partition"
)

// unfitPartitions finds the rules that ask for partitions which their table cannot have.
func (q Question) unfitPartitions(ctx context.Context, tables *catalog.Catalog) (findings []Finding, _ error) {
	for _, rule := range q.Policy.Rules {
		if rule.Ahead.Every.IsZero() || q.Broken[rule.Name] != nil {
			continue
		}
		table, err := tables.Find(ctx, rule.Table.Schema, rule.Table.Name)
		if errors.Is(err, catalog.ErrNotFound) {
			findings = append(findings, findingAt(rule.At, Obstacle, "rule %s cannot make partitions: there is no table %s", rule.Name, rule.Table))
			continue
		}
		if err != nil {
			return nil, err
		}
		layout, unfit := partition.LayoutOf(table)
		if unfit == nil {
			unfit = layout.Key.Fits(rule.Ahead.Every)
		}
		if unfit != nil {
			findings = append(findings, findingAt(rule.At, Obstacle, "rule %s cannot make partitions of %s: %v", rule.Name, table, unfit))
		}
	}
	return findings, nil
}
