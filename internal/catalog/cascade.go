package catalog

import (
	"context"
	"slices"
)

// Cascades reports whether removing a row removes those that refer to it.
func (key ForeignKey) Cascades() bool { return key.OnDelete == "c" }

// SetsNull reports whether removing a row sets the references to it to NULL.
func (key ForeignKey) SetsNull() bool { return key.OnDelete == "n" }

// Unlinks reports whether removing a row sets the references to it to NULL or to their defaults.
func (key ForeignKey) Unlinks() bool { return key.SetsNull() || key.OnDelete == "d" }

// Spans reports whether the key binds all the rows of both tables, so that joining them by its
// columns finds exactly the rows that it acts on. No key reaches into inheritors.
func (key ForeignKey) Spans(from, to *Table) bool {
	binds := func(oid uint32, table *Table) bool {
		inherited := table.Members[0].Kind == KindTable && len(table.Members) > 1
		return !inherited && (oid == table.OID || slices.Contains(table.Ancestors, oid))
	}
	return binds(key.From, from) && binds(key.To, to)
}

// Cascade lists the other tables that ON DELETE CASCADE reaches from one, at any depth.
func (c *Catalog) Cascade(ctx context.Context, top *Table) ([]*Table, error) {
	reached := []*Table{top}
	for i := 0; i < len(reached); i++ {
		for _, key := range reached[i].Inbound {
			if !key.Cascades() {
				continue
			}
			from, err := c.Table(ctx, key.From)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(reached, from) {
				reached = append(reached, from)
			}
		}
	}
	return reached[1:], nil
}
