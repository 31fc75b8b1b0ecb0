package console

import (
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/fleet"
)

// A page cuts what a download has in full.
const (
	longestValue   = 2000
	childrenListed = 100
)

// record is an archived unit as a page shows it.
type record struct {
	Table    string
	Key      []cell
	Age      time.Time
	Cells    []cell
	Children []childTable
	// Restore is nil where no command chooses just this unit.
	Restore *fleet.Command
}

type cell struct {
	Column, Text string
	// Wide values get a line of their own.
	Null, Cut, Wide bool
}

type childTable struct {
	Name string
	Rows [][]cell
	// Count has also the rows that are not listed.
	Count int64
}

func recordOf(unit search.Unit) record {
	r := record{Table: unit.Root.Table.String(), Age: unit.Age, Cells: cellsOf(unit.Root)}
	for _, c := range r.Cells {
		if slices.Contains(unit.Root.Table.Key, c.Column) {
			r.Key = append(r.Key, c)
		}
	}
	places := map[*format.Table]int{}
	for _, row := range unit.Children {
		if _, known := places[row.Table]; !known {
			places[row.Table], r.Children = len(r.Children), append(r.Children, childTable{Name: row.Table.String()})
		}
		table := &r.Children[places[row.Table]]
		if table.Count++; table.Count <= childrenListed {
			table.Rows = append(table.Rows, cellsOf(row))
		}
	}
	return r
}

func cellsOf(row search.Row) (cells []cell) {
	for i, column := range row.Table.Columns {
		value := row.Values[i]
		text := strings.ToValidUTF8(string(value[:min(len(value), longestValue)]), "\uFFFD")
		cells = append(cells, cell{
			Column: column.Name, Text: text, Null: value == nil, Cut: len(value) > longestValue, Wide: len(text) > 60 || strings.Contains(text, "\n"),
		})
	}
	return cells
}
