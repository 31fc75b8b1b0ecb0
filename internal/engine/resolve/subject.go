package resolve

import (
	"context"
	"errors"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// Unlisted is a foreign key to one of a subject's tables, from a table that the subject does not list.
type Unlisted struct {
	From, To *catalog.Table
	Key      catalog.ForeignKey
}

// UnlistedReferrers finds the tables that an erasure would leave alone, although they refer to a subject's rows.
// It passes over a listed table that the database lacks, which the check of the subject itself reports.
func UnlistedReferrers(ctx context.Context, tables *catalog.Catalog, subject *policy.Subject) (found []Unlisted, err error) {
	var listed []*catalog.Table
	for _, name := range subject.Tables() {
		table, err := tables.Find(ctx, name.Schema, name.Name)
		switch {
		case errors.Is(err, catalog.ErrNotFound):
		case err != nil:
			return nil, err
		case !slices.Contains(listed, table):
			listed = append(listed, table)
		}
	}
	for _, table := range listed {
		for _, key := range table.Inbound {
			if slices.ContainsFunc(listed, func(t *catalog.Table) bool { return t.Contains(key.From) }) {
				continue
			}
			from, err := tables.Table(ctx, key.From)
			if err != nil {
				return nil, err
			}
			found = append(found, Unlisted{From: from, To: table, Key: key})
		}
	}
	return found, nil
}
