package views

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
)

// nameColumns gives each column a name that no other has, also to a program that ignores case.
// Of several that differ only in case, the first of the newest file keeps its name, and the others get a number.
func (v *View) nameColumns() {
	archived := map[string]bool{}
	for _, p := range v.parts {
		for _, column := range p.table.Columns {
			archived[strings.ToLower(column.Name)] = true
		}
	}
	shown, taken := map[string]string{}, map[string]bool{}
	layouts := v.layouts()
	for i, p := range slices.Backward(v.parts) {
		for _, column := range p.table.Columns {
			name := p.unambiguousName(column, layouts)
			// A column that was dropped may have left its name to one beside it.
			for slices.Contains(v.parts[i].names, shown[name]) {
				name += "\x00"
			}
			if shown[name] == "" {
				base := strings.TrimRight(name, "\x00")
				free := base
				for n := 2; taken[strings.ToLower(free)] || free != base && archived[strings.ToLower(free)]; n++ {
					free = fmt.Sprintf("%s_%d", base, n)
				}
				shown[name], taken[strings.ToLower(free)] = free, true
			}
			v.parts[i].names = append(v.parts[i].names, shown[name])
		}
	}
}

// layouts has one part for each set of columns that a table has had, the newest first.
func (v *View) layouts() (layouts []part) {
	for _, p := range slices.Backward(v.parts) {
		if !slices.ContainsFunc(layouts, func(other part) bool { return p.sameTable(other) && slices.Equal(p.table.Columns, other.table.Columns) }) {
			layouts = append(layouts, p)
		}
	}
	return layouts
}

func (p part) sameTable(other part) bool {
	return p.database == other.database && p.table.OID == other.table.OID
}

// unambiguousName is a column's archived name or, if another column has had that one too, its latest.
func (p part) unambiguousName(column format.Column, layouts []part) string {
	latest, reused := "", false
	for _, other := range layouts {
		if column.Attnum == 0 || !p.sameTable(other) {
			continue
		}
		for _, c := range other.table.Columns {
			if c.Attnum == column.Attnum && latest == "" {
				latest = c.Name
			}
			reused = reused || c.Attnum != column.Attnum && c.Name == column.Name
		}
	}
	if reused {
		return latest
	}
	return column.Name
}

// hasNamesThatDifferInCase reports whether two of the file's columns differ only in case.
func (p part) hasNamesThatDifferInCase() bool {
	names := map[string]bool{}
	for _, column := range p.table.Columns {
		names[strings.ToLower(column.Name)] = true
	}
	return len(names) < len(p.table.Columns)
}
