package format

import "slices"

// Origin is a run of consecutive rows of a file that came from one table: an inheritor, or the table itself.
type Origin struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	Rows   int64  `json:"rows"`
}

// AppendOrigin adds a run to the end, and joins it to the last one if both are of one table.
func AppendOrigin(origins []Origin, run Origin) []Origin {
	if last := len(origins) - 1; last >= 0 && origins[last].Schema == run.Schema && origins[last].Name == run.Name {
		origins[last].Rows += run.Rows
		return origins
	}
	return append(origins, run)
}

// OriginsOf returns the origins of a file that has only these of the table's rows.
func (t Table) OriginsOf(rows RowSet) (origins []Origin) {
	number := 0
	for _, run := range t.Origins {
		for range run.Rows {
			if rows.Has(number) {
				origins = AppendOrigin(origins, Origin{run.Schema, run.Name, 1})
			}
			number++
		}
	}
	return origins
}

func (t Table) originsFit() bool {
	var rows int64
	for _, run := range t.Origins {
		rows += run.Rows
	}
	return len(t.Origins) == 0 || rows == t.Rows && !slices.ContainsFunc(t.Origins, func(run Origin) bool { return run.Rows <= 0 || run.Rows > t.Rows })
}
