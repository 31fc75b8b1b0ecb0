package restore

import (
	"cmp"
	"context"
	"strings"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/policy"
)

// tableName is a table as the archive knows it.
type tableName struct{ schema, name string }

func (t tableName) String() string { return policy.TableName{Schema: t.schema, Name: t.name}.String() }

// isNamedBy reports whether a user's text, with or without the schema, names the table.
func (t tableName) isNamedBy(text string) bool {
	name, err := policy.ParseTableName(text, policy.Position{})
	return err == nil && name.MayMean(t.schema, t.name)
}

type columnName struct {
	table tableName
	name  string
}

// isNamedBy reports whether a user's text, with or without the table, names the column.
func (c columnName) isNamedBy(text string) bool {
	for i, r := range text {
		if r == '.' && c.table.isNamedBy(text[:i]) && (tableName{name: c.name}).isNamedBy(text[i+1:]) {
			return true
		}
	}
	return tableName{name: c.name}.isNamedBy(text)
}

// mapping is what --map says. A column that is mapped to "" is left out.
type mapping struct {
	tables  map[tableName]tableName
	columns map[columnName]string
}

func (m mapping) table(name tableName) tableName { return cmp.Or(m.tables[name], name) }

func parseMapping(entries []string, picks []*search.Pick) (mapping, error) {
	m := mapping{map[tableName]tableName{}, map[columnName]string{}}
	tables, columns := map[tableName]bool{}, map[columnName]bool{}
	for _, pick := range picks {
		for _, table := range pick.Tables {
			tables[nameOf(table)] = true
			for _, origin := range table.Origins {
				tables[tableName{origin.Schema, origin.Name}] = true
			}
			for _, column := range table.Columns {
				columns[columnName{nameOf(table), column.Name}] = true
			}
		}
	}
	for _, entry := range entries {
		mistake := func(what string) error { return policy.Position{}.Errorf("--map %q %s", entry, what) }
		old, text, ok := strings.Cut(entry, "=")
		to, err := policy.ParseTableName(text, policy.Position{})
		if !ok || old == "" || err != nil && text != "" {
			return m, mistake("is not old=new: write the names as in SQL, like --map total=amount or --map shop.orders=shop.sales")
		}
		var isTable, isColumn, twice bool
		for table := range tables {
			if table.isNamedBy(old) {
				_, seen := m.tables[table]
				isTable, twice, m.tables[table] = true, twice || seen, tableName{cmp.Or(to.Schema, table.schema), to.Name}
			}
		}
		for column := range columns {
			if column.isNamedBy(old) {
				_, seen := m.columns[column]
				isColumn, twice, m.columns[column] = true, twice || seen, to.Name
			}
		}
		switch {
		case isTable && isColumn:
			return m, mistake("names both a table and a column: write schema.table, or table.column")
		case !isTable && !isColumn && len(picks) > 0:
			return m, mistake("names no table or column of the chosen segments: ebb archive search shows their names")
		case twice:
			return m, mistake("maps a name for the second time: give each name once")
		case isTable && text == "":
			return m, mistake("leaves out a table, but a unit goes back whole: give the table's new name")
		case isColumn && to.Schema != "":
			return m, mistake("gives a column more than one name: write only the column after the =")
		}
	}
	return m, nil
}

// Check finds the mistakes in a request's filters and in its --map, without the cost of a restore.
func Check(ctx context.Context, reader *search.Reader, request Request) error {
	if len(request.Map) == 0 {
		return reader.Check(ctx, request.Query)
	}
	selection, err := reader.Select(ctx, request.Query)
	if err == nil {
		_, err = parseMapping(request.Map, selection.Picks)
	}
	return err
}
