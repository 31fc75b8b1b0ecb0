package resolve

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// Condition is some SQL on a table's row. If it has the form column = constant, it also has those two, in its own spelling.
type Condition struct {
	SQL              string
	column, constant string
}

// ConditionOn takes a condition apart only if its column compares with a list of constants just as it does with each.
func ConditionOn(table *catalog.Table, sql string) Condition {
	parts := equalsConstant.FindStringSubmatch(sql)
	if parts == nil {
		return Condition{SQL: sql}
	}
	constant, types := "'"+parts[2]+"'", []uint32{pgtype.TextOID, pgtype.VarcharOID, pgtype.UUIDOID}
	if parts[3] != "" {
		constant, types = parts[3], []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID}
	}
	for _, name := range policy.NamesIn(parts[1]) {
		if column := table.Column(name.Last()); column != nil && slices.Contains(types, column.BaseType) {
			left := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(sql), constant))
			return Condition{sql, strings.TrimSpace(strings.TrimSuffix(left, "=")), constant}
		}
	}
	return Condition{SQL: sql}
}

// Excludes reports whether it is plain that no row meets both conditions. Two texts that differ can still be equal.
func (c Condition) Excludes(other Condition) bool {
	return c.column != "" && c.column == other.column && c.constant != other.constant && c.constant[0] != '\''
}

// Gather returns SQL of which one part is true whenever one of some conditions is. Those that compare one column with
// a constant become a list, in which the server looks a value up where it would try each in turn.
func Gather(conditions []Condition) (gathered []string) {
	var columns []string
	constants := map[string][]string{}
	for _, c := range conditions {
		if c.column == "" || len(conditions) == 1 {
			gathered = append(gathered, c.SQL)
			continue
		}
		if constants[c.column] == nil {
			columns = append(columns, c.column)
		}
		constants[c.column] = append(constants[c.column], c.constant)
	}
	for _, column := range columns {
		gathered = append(gathered, column+" IN ("+strings.Join(constants[column], ", ")+")")
	}
	return gathered
}
