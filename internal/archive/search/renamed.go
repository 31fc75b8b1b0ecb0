package search

import (
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/postgres"
)

// Renamed returns the pick with its tables and columns under other names. Each keeps its place.
func (p *Pick) Renamed(tables []format.Table) *Pick {
	rename := func(slot int, columns []string) (names []string) {
		places, _ := p.Tables[slot].Places(columns...)
		for _, place := range places {
			names = append(names, tables[slot].Columns[place].Name)
		}
		return names
	}
	manifest, segment, pick := *p.Manifest, *p.Segment, *p
	manifest.Tables, manifest.Joins = slices.Clone(tables), slices.Clone(p.Joins)
	for slot, table := range p.Tables {
		manifest.Tables[slot].Key = rename(slot, table.Key)
	}
	for i, join := range p.Joins {
		manifest.Joins[i].Columns = rename(join.Table, join.Columns)
		manifest.Joins[i].ParentColumns = rename(p.SlotOf(join.Parent), join.ParentColumns)
		if join.KindColumn != "" {
			manifest.Joins[i].KindColumn = rename(join.Table, []string{join.KindColumn})[0]
		}
	}
	if p.Age != nil {
		age := *p.Age
		age.Column = rename(0, []string{age.Column})[0]
		manifest.Age = &age
	}
	segment.Manifest = &manifest
	pick.Segment, pick.stored = &segment, p.storedTables()
	return &pick
}

// Convert has the pick's contents show a column's values in another form.
func (p *Pick) Convert(slot, place int, convert func(text []byte) []byte) {
	if p.conversions == nil {
		p.conversions = map[[2]int]func([]byte) []byte{}
	}
	p.conversions[[2]int{slot, place}] = convert
}

// storedTables describes the tables as their files do.
func (p *Pick) storedTables() []format.Table {
	if p.stored != nil {
		return p.stored
	}
	return p.Tables
}

// sameRelation reports whether two segments' roots come from one table with one numbering of its columns.
func (s *Segment) sameRelation(other *Segment) bool {
	return s.Database != "" && s.Database == other.Database && s.Tables[0].OID != 0 && s.Tables[0].OID == other.Tables[0].OID
}

func (s *Segment) sameTable(other *Segment) bool {
	a, b := s.Tables[0], other.Tables[0]
	return s.sameRelation(other) || a.Schema == b.Schema && a.Name == b.Name
}

// placesIn finds some of the roots' columns in another segment of the table, through renames. One that it lacks is at -1.
func (s *Segment) placesIn(other *Segment, names []string) (places []int, ok bool) {
	places, _ = other.Tables[0].Places(names...)
	own, _ := s.Tables[0].Places(names...)
	for i := range names {
		number := s.Tables[0].Columns[own[i]].Attnum
		place := slices.IndexFunc(other.Tables[0].Columns, func(c format.Column) bool { return c.Attnum == number })
		if s.sameRelation(other) && number != 0 && place >= 0 {
			places[i] = place
		}
	}
	return places, !slices.Contains(places, -1)
}

// Origins names, for each row of a table's file, the inheritor that it came from. It is "" for the
// table itself, and where the archive does not say.
func Origins(table format.Table) []string {
	origins := make([]string, table.Rows)
	n := 0
	for _, origin := range table.Origins {
		name := ""
		if origin.Schema != table.Schema || origin.Name != table.Name {
			name = postgres.Ident(origin.Schema, origin.Name)
		}
		for end := min(n+int(origin.Rows), len(origins)); n < end; n++ {
			origins[n] = name
		}
	}
	return origins
}
