package policy

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxNameBytes is where PostgreSQL cuts a name short, after which it could mean another table.
const maxNameBytes = 63

var errNeedsQuotes = errors.New(`a name with spaces, signs or a leading digit needs SQL's double quotes, as in '"my table"'`)

// ParseTableName reads `table` or `schema.table` as SQL does: folded to lower case unless quoted.
func ParseTableName(text string, at Position) (TableName, error) {
	parts, err := splitName(text)
	switch {
	case err != nil:
		return TableName{}, at.Errorf("%q is not a table name: %v", text, err)
	case len(parts) == 1:
		return TableName{Name: parts[0], At: at}, nil
	case len(parts) == 2:
		return TableName{Schema: parts[0], Name: parts[1], At: at}, nil
	}
	return TableName{}, at.Errorf("%q is not a table name: write table or schema.table", text)
}

func parseColumnName(text string, at Position) (ColumnName, error) {
	parts, err := splitName(text)
	switch {
	case err != nil:
		return ColumnName{}, at.Errorf("%q is not a column name: %v", text, err)
	case len(parts) > 1:
		return ColumnName{}, at.Errorf("%q is not a column name: leave out the table", text)
	}
	return ColumnName{Name: parts[0], At: at}, nil
}

// String spells the name so that ParseTableName reads it back. It is for people: it leaves
// reserved words bare, so it is not for building SQL.
func (t TableName) String() string {
	if t.Schema == "" {
		return spell(t.Name)
	}
	return spell(t.Schema) + "." + spell(t.Name)
}

func spell(name string) string {
	if name != "" && startsName(name[0]) && span(name, continuesName) == len(name) && fold(name) == name {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func splitName(text string) ([]string, error) {
	if strings.ContainsRune(text, 0) || !utf8.ValidString(text) {
		return nil, errors.New("it holds a NUL or a byte that is not UTF-8")
	}
	var parts []string
	for {
		part, rest, err := cutName(strings.TrimLeft(text, sqlSpace))
		switch {
		case err != nil:
			return nil, err
		case part == "":
			return nil, errors.New("a part of it is empty")
		case len(part) > maxNameBytes:
			return nil, fmt.Errorf("a name has at most %d bytes", maxNameBytes)
		}
		parts = append(parts, part)
		rest = strings.TrimLeft(rest, sqlSpace)
		if rest == "" {
			return parts, nil
		}
		if rest[0] == ',' {
			return nil, errors.New("it has a comma: give one name, or write [a, b] where the key takes a list")
		}
		if rest[0] != '.' {
			return nil, errNeedsQuotes
		}
		text = rest[1:]
	}
}

// cutName reads the name at the start of text.
func cutName(text string) (name, rest string, err error) {
	switch {
	case text == "", text[0] == '.':
		return "", text, nil
	case text[0] == '"':
		length, err := quotedLength(text, 0, false)
		if err != nil {
			return "", "", err
		}
		return strings.ReplaceAll(text[1:length-1], `""`, `"`), text[length:], nil
	case startsName(text[0]):
		length := span(text, continuesName)
		return fold(text[:length]), text[length:], nil
	}
	return "", "", errNeedsQuotes
}

// fold lowers A to Z and nothing else, as PostgreSQL does in a UTF-8 database.
func fold(name string) string {
	return strings.Map(func(letter rune) rune {
		if 'A' <= letter && letter <= 'Z' {
			return letter - 'A' + 'a'
		}
		return letter
	}, name)
}

// MayMean reports whether the name fits this table. One with no schema fits any schema.
func (t TableName) MayMean(schema, name string) bool {
	return t.Name == name && (t.Schema == "" || t.Schema == schema)
}
