package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/policy"
)

// redactComputedCopies has a redaction in a moved or restored table also empty the columns that the original computes
// from the redacted ones. The copy has them as plain columns, which would keep their values.
func (s *subject) redactComputedCopies(ctx context.Context, tx pgx.Tx) error {
	restored, err := ledger.RestoredSchemas(ctx, tx)
	if err != nil {
		return err
	}
	for _, original := range s.places {
		for _, at := range s.places {
			computed := at.computedIn(original)
			if len(computed) == 0 || !s.isCopy(at.table, original.table, restored) {
				continue
			}
			at.Set, at.copied = slices.Clone(at.Set), append(at.copied, computed...)
			for _, name := range computed {
				empty := policy.Assignment{Column: policy.ColumnName{Name: name, At: at.At}}
				if at.table.Column(name).NotNull {
					empty.Value = &policy.Fragment{SQL: "''", At: at.At}
				}
				at.Set = append(at.Set, empty)
			}
			at.Done = at.doneInFull()
		}
	}
	return nil
}

// computedIn lists the place's plain columns that another place's table, if it is the original, computes from those in set.
func (at *place) computedIn(original *place) []string {
	if at.Erase != policy.EraseRedact || at.table.Overlaps(original.table.OID) {
		return nil
	}
	return slices.DeleteFunc(reads.WithDerived(original.table, at.setColumns()), func(name string) bool {
		column := at.table.Column(name)
		return column == nil || column.Formula != "" || slices.Contains(at.setColumns(), name) || slices.Contains(at.table.PrimaryKey(), name) ||
			column.NotNull && slices.Contains(impersonalTypes, column.BaseType)
	})
}

// isCopy reports whether a move or a restore fills a table from another.
func (s *subject) isCopy(table, original *catalog.Table, restoredSchemas []string) bool {
	filled := slices.Contains(restoredSchemas, table.Schema) || slices.ContainsFunc(s.policy.Rules, func(rule policy.Rule) bool { return rule.To == table.Schema })
	return filled && hasNameOfCopy(table, original) || slices.Contains(copiesOf(original, s.copies), table.OID)
}

// hasNameOfCopy reports whether a table has the name that a move or a restore gives a copy of another.
func hasNameOfCopy(table, original *catalog.Table) bool {
	return table.Name == original.Name || table.Name == original.Schema+"_"+original.Name
}
