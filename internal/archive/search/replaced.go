package search

import (
	"cmp"
	"context"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// followReplacements has the manifests know each table that ebb has switched, compacted or partitioned since by its
// successor's OID, and its columns by their numbers there. So renames on either side of the replacement are still followed.
func (r *Reader) followReplacements(ctx context.Context, segments []*Segment) error {
	if r.alone {
		return nil
	}
	replacements, err := ledger.Replacements(ctx, r.pool)
	if len(replacements) == 0 {
		return err
	}
	database, err := ledger.LastingIdentity(ctx, r.pool)
	for _, segment := range segments {
		if segment.Database != database {
			continue
		}
		followed := *segment.Manifest
		followed.Tables = slices.Clone(followed.Tables)
		for step, replacement := range replacements {
			for slot, table := range followed.Tables {
				// A table that became a partition may since have been archived as itself.
				if table.OID == replacement.Original && table.Name != replacement.Partition {
					followed.Tables[slot] = succeeded(table, replacement, step)
				}
			}
		}
		segment.Manifest = &followed
	}
	return err
}

// maxColumns is PostgreSQL's limit on a table's columns, dropped ones included.
const maxColumns = 1600

func succeeded(table format.Table, by ledger.Replacement, step int) format.Table {
	table.OID, table.Columns = by.Successor, slices.Clone(table.Columns)
	for i, column := range table.Columns {
		if column.Attnum < 1 || column.Attnum > len(by.Numbers) {
			continue
		}
		// A dropped column gets a number that no other has or will have.
		table.Columns[i].Attnum = cmp.Or(by.Numbers[column.Attnum-1], column.Attnum+(step+1)*maxColumns)
	}
	return table
}
