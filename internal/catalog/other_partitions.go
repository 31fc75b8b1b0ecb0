package catalog

import (
	"context"
	"slices"
)

// OtherPartitions returns the topmost table of which one is a partition, and its leaves outside that one. It returns nil for a table that is no partition.
func (c *Catalog) OtherPartitions(ctx context.Context, part *Table) (whole *Table, others []Member, err error) {
	for _, oid := range part.Ancestors {
		above, err := c.Table(ctx, oid)
		if err != nil {
			return nil, nil, err
		}
		if above.Members[0].Kind == KindPartitioned && len(above.Ancestors) == 0 {
			return above, slices.DeleteFunc(above.Leaves(), func(leaf Member) bool { return part.Contains(leaf.OID) }), nil
		}
	}
	return nil, nil, nil
}
