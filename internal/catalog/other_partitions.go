package catalog

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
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

const unkeyedSQL = `
SELECT leaf FROM unnest($1::oid[]) AS leaf WHERE NOT EXISTS (
	SELECT FROM pg_constraint WHERE conrelid = leaf AND contype = 'f'
		AND ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = leaf AND attnum = ANY(conkey)) @> $2::text[])`

// Unkeyed returns those of some partitions that have no foreign key from these columns, to whatever table.
func (c *Catalog) Unkeyed(ctx context.Context, leaves []Member, columns []string) ([]uint32, error) {
	rows, _ := c.db.Query(ctx, unkeyedSQL, (&Table{Members: leaves}).memberOIDs(), columns)
	return pgx.CollectRows(rows, pgx.RowTo[uint32])
}
