package erase

import (
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// A rule may move a row that waits, or leave a tombstone of it. This file finds it again in the place to which it went.

// ruleCopy says that a rule writes rows of one table into another.
type ruleCopy struct {
	from, to *catalog.Table
	// sources has, for each column of to that is copied, the column of from.
	sources map[string]string
}

// ruleCopies lists the moves and the tombstones among the subject's tables.
func (s *subject) ruleCopies() (copies []ruleCopy) {
	tables := s.tables()
	var addTombstones func(policy.Child)
	addTombstones = func(child policy.Child) {
		for _, below := range child.Children {
			addTombstones(below)
		}
		for _, from := range tables {
			for _, to := range tables {
				if t := child.Tombstone; t != nil && child.Table.MayMean(from.Schema, from.Name) && t.Table.MayMean(to.Schema, to.Name) {
					sources := map[string]string{}
					for _, pair := range t.Columns {
						sources[pair.Own.Name] = pair.Source.Name
					}
					copies = append(copies, ruleCopy{from, to, sources})
				}
			}
		}
	}
	for _, rule := range s.policy.Rules {
		addTombstones(policy.Child{Table: rule.Table, Children: rule.Children, Tombstone: rule.Tombstone})
		for _, to := range tables {
			for i := 0; to.Schema == rule.To && i < len(tables); i++ {
				if from := tables[i]; from != to && from.Name == to.Name && (rule.Tenant.Schema == "" || rule.Tenant.Schema == from.Schema) {
					sources := map[string]string{}
					for _, name := range from.ColumnNames() {
						sources[name] = name
					}
					copies = append(copies, ruleCopy{from, to, sources})
				}
			}
		}
	}
	for _, at := range s.places {
		addTombstones(policy.Child{Table: at.Table, Children: at.Children, Tombstone: at.Tombstone})
	}
	return copies
}

// keepsKey reports whether a copy has the same primary key as its row.
func (c ruleCopy) keepsKey() bool {
	key := c.to.PrimaryKey()
	return key != nil && slices.EqualFunc(key, c.from.PrimaryKey(), func(own, source string) bool { return c.sources[own] == source })
}

// followWaitingRows makes the rows that waited in one place wait in those to which rules may have taken them since.
func (s *subject) followWaitingRows() {
	n, copies := s.notes, s.ruleCopies()
	for range copies { // a copy may have been copied
		for _, c := range copies {
			for _, from := range s.places {
				for _, to := range s.places {
					waiting, unkeyed := n.Chosen[from.name], slices.Contains(n.Unkeyed, from.name)
					switch {
					case from.table.OID != c.from.OID || to.table.OID != c.to.OID || len(waiting) == 0 && !unkeyed:
					case c.keepsKey() && !unkeyed:
						both := slices.Concat(n.Chosen[to.name], waiting)
						slices.SortFunc(both, slices.Compare)
						n.Chosen[to.name] = slices.CompactFunc(both, slices.Equal)
					case !slices.Contains(n.Unkeyed, to.name):
						n.Unkeyed = append(n.Unkeyed, to.name)
					}
				}
			}
		}
	}
}
