package restore

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
)

// part is some rows of one archived table, and the live table that takes them.
type part struct {
	*search.Live
	rows format.RowSet
}

func (t *target) hasInheritors() bool {
	return t.Live != nil && t.Members[0].Kind == catalog.KindTable && len(t.Members) > 1
}

// findInheritors finds each table that archived rows came from. A table that has no inheritors any more takes them all.
func (t *target) findInheritors(ctx context.Context, tx pgx.Tx, tables *catalog.Catalog) error {
	if !t.hasInheritors() {
		return nil
	}
	t.inheritors = map[tableName]*search.Live{}
	for _, form := range t.forms {
		for _, origin := range form.Origins {
			name := tableName{origin.Schema, origin.Name}
			if t.inheritors[name] != nil {
				continue
			}
			i := slices.IndexFunc(t.Members, func(m catalog.Member) bool { return m.Schema == name.schema && m.Name == name.name })
			if i < 0 {
				return fmt.Errorf("archived rows came from %[1]s, which no longer inherits from %[2]s: create it, or name the table that takes them with --map %[1]s=NAME", name, t.display)
			}
			table, err := tables.Table(ctx, t.Members[i].OID)
			if err != nil {
				return err
			}
			live, err := search.NewLive(ctx, tx, table)
			if err != nil {
				return err
			}
			live.Only, t.inheritors[name] = true, live
		}
	}
	return nil
}

// parts divides some of a table's rows by the inheritor that they came from. None is empty.
func (s *segment) parts(slot int, rows format.RowSet) (parts []part) {
	t, origins := s.tables[slot], s.Tables[slot].Origins
	if rows.Count() == 0 {
		return nil
	}
	if t.inheritors == nil || len(origins) == 0 {
		return []part{{t.Live, rows}}
	}
	n := 0
	for _, origin := range origins {
		live := t.inheritors[tableName{origin.Schema, origin.Name}]
		i := slices.IndexFunc(parts, func(p part) bool { return p.Live == live })
		if i < 0 {
			i, parts = len(parts), append(parts, part{Live: live})
		}
		for end := n + int(origin.Rows); n < end; n++ {
			if rows.Has(n) {
				parts[i].rows.Add(n)
			}
		}
	}
	return slices.DeleteFunc(parts, func(p part) bool { return p.rows.Count() == 0 })
}
