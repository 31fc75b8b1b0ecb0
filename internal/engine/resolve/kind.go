package resolve

import (
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// Kind picks the rows of a polymorphic table in which a column, as text, has a value.
type Kind struct{ Column, Value string }

const identifier = `(?:"(?:[^"]|"")+"|[\pL_][\pL\d_$]*)`

var equalsConstant = regexp.MustCompile(`^\s*(?:` + identifier + `\.)?(` + identifier + `)\s*=\s*(?:'((?:[^']|'')*)'|(0|[1-9]\d*))\s*$`)

// firstUserType is the lowest OID of a type that does not come with PostgreSQL, such as an enum.
const firstUserType = 16384

// KindOf reads a condition of the form column = constant, or returns nil.
func KindOf(table *catalog.Table, sql string) *Kind {
	parts := equalsConstant.FindStringSubmatch(sql)
	if parts == nil {
		return nil
	}
	column := table.Column(policy.NamesIn(parts[1])[0].Last())
	if column == nil {
		return nil
	}
	switch kind, isNumber := column.BaseType, parts[3] != ""; {
	case isNumber && (kind == pgtype.Int2OID || kind == pgtype.Int4OID || kind == pgtype.Int8OID):
		return &Kind{column.Name, parts[3]}
	case !isNumber && (kind == pgtype.TextOID || kind == pgtype.VarcharOID || kind >= firstUserType):
		return &Kind{column.Name, strings.ReplaceAll(parts[2], "''", "'")}
	}
	return nil
}
