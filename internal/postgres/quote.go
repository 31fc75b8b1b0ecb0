package postgres

import (
	"strings"

	"github.com/jackc/pgx/v5"
)

// Ident quotes the parts of a name and joins them with dots.
func Ident(parts ...string) string {
	return pgx.Identifier(parts).Sanitize()
}

// Literal quotes text for a transaction that this package began.
func Literal(text string) string {
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// Idents quotes columns, each after the alias if there is one, and joins them with commas.
func Idents(alias string, columns []string) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = Ident(column)
		if alias != "" {
			quoted[i] = alias + "." + quoted[i]
		}
	}
	return strings.Join(quoted, ", ")
}

// Block makes one statement of several.
func Block(statements ...string) string {
	body, quote := "BEGIN "+strings.Join(statements, ";\n")+"; END", "$ebb$"
	for strings.Contains(body, quote) {
		quote = "$_" + quote[1:]
	}
	return "DO " + quote + body + quote
}
