package resolve

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// equality is a condition of the form column = constant, in its own spelling.
type equality struct{ column, constant string }

// equalityOf reads one whose column compares with a list of constants just as it does with each.
func equalityOf(table *catalog.Table, sql string) (equality, bool) {
	parts := equalsConstant.FindStringSubmatch(sql)
	if parts == nil {
		return equality{}, false
	}
	found := equality{constant: "'" + parts[2] + "'"}
	types := []uint32{pgtype.TextOID, pgtype.VarcharOID, pgtype.UUIDOID}
	if parts[3] != "" {
		found, types = equality{constant: parts[3]}, []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID}
	}
	left := strings.TrimSuffix(strings.TrimSpace(sql), found.constant)
	found.column = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(left), "="))
	names := policy.NamesIn(parts[1])
	if len(names) == 0 {
		return equality{}, false
	}
	column := table.Column(names[0].Last())
	return found, column != nil && slices.Contains(types, column.BaseType)
}

// Gather returns conditions of which one is true whenever one of the given ones is. Those that compare one column with
// a constant become a list, in which the server looks a value up where it would try each in turn.
func Gather(table *catalog.Table, conditions []string) (gathered []string) {
	var columns []string
	constants := map[string][]string{}
	for _, condition := range conditions {
		equal, ok := equalityOf(table, condition)
		if !ok || len(conditions) == 1 {
			gathered = append(gathered, condition)
			continue
		}
		if constants[equal.column] == nil {
			columns = append(columns, equal.column)
		}
		constants[equal.column] = append(constants[equal.column], equal.constant)
	}
	for _, column := range columns {
		gathered = append(gathered, column+" IN ("+strings.Join(constants[column], ", ")+")")
	}
	return gathered
}
