package views

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/postgres"
)

// DuckDB returns the statements that create the views.
func DuckDB(views []*View) (string, error) {
	nameOf := func(v *View) string { return postgres.Ident(v.Schema, v.Name) }
	if err := checkDistinct(views, nameOf); err != nil {
		return "", err
	}
	var sql strings.Builder
	for _, v := range views {
		encodings := v.encodings()
		var scans []string
		for _, group := range v.groups() {
			scans = append(scans, duckScan(group, encodings))
		}
		fmt.Fprintf(&sql, "CREATE SCHEMA IF NOT EXISTS %s;\nCREATE OR REPLACE VIEW %s AS\n%s;\n",
			postgres.Ident(v.Schema), nameOf(v), strings.Join(scans, "\nUNION ALL BY NAME\n"))
	}
	return sql.String(), nil
}

func duckScan(group []part, encodings map[string][]string) string {
	var list, files []string
	names := group[0].names
	for i, column := range group[0].table.Columns {
		list = append(list, duckColumn(column, postgres.Ident(names[i]), encodings[names[i]]))
	}
	// Columns are renamed by their places, since DuckDB cannot tell names apart by their case.
	var alias string
	if !slices.Equal(names, group[0].table.ColumnNames()) {
		alias = " AS archived(" + postgres.Idents("", names) + ")"
	}
	for _, p := range group {
		files = append(files, duckLocation(p.location))
	}
	scan := fmt.Sprintf("SELECT %s FROM read_parquet([\n  %s\n], hive_partitioning = false", strings.Join(list, ", "), strings.Join(files, ",\n  "))
	if group[0].rows == nil {
		return scan + ")" + alias
	}
	return scan + ", file_row_number = true)" + alias + " WHERE file_row_number " + group[0].rowTest()
}

// duckColumn gives a column the one type that holds its values in all of its encodings.
func duckColumn(column format.Column, name string, encodings []string) string {
	switch {
	case column.Encoding == format.EncodingRaw:
	case slices.Contains(encodings, format.EncodingRaw):
		return fmt.Sprintf("encode(%[1]s::VARCHAR) AS %[1]s", name)
	case column.Encoding != format.EncodingText && slices.Contains(encodings, format.EncodingText):
		return fmt.Sprintf("%[1]s::VARCHAR AS %[1]s", name)
	}
	return name
}

// duckPatterns keeps a folder's name from being read as a pattern.
var duckPatterns = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "'", "''")

func duckLocation(location string) string {
	if rest, ok := strings.CutPrefix(location, "azblob://"); ok {
		location = "az://" + rest
	}
	return "'" + duckPatterns.Replace(location) + "'"
}
