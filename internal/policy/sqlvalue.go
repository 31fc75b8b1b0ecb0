package policy

import (
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

// This file reads YAML values that hold SQL, and refuses those that the two languages read differently.

// curlyQuotes are what word processors and chat programs make of straight ones.
const curlyQuotes = "‘’‚“”„"

func (r Reader) fragment(node *yamlfile.Node) (*Fragment, error) {
	text, err := node.Text()
	if err != nil {
		return nil, err
	}
	fragment, saw, err := parseFragment(text, r.At(node))
	if err != nil {
		return nil, err
	}
	if saw.curlyQuote {
		return nil, node.Errorf(`%s has curly quotes, which SQL does not know: write ' around text and " around a name`, node.Name)
	}
	if saw.lineComment && node.Folded {
		return nil, node.Errorf(`YAML joins these lines, so "--" would hide the conditions after it: write "%s: |" or use /* */`, node.Name)
	}
	return &fragment, nil
}

// readsRow reports whether the SQL may have different values for different rows.
func (f *Fragment) readsRow() bool {
	_, saw, _ := parseFragment(f.SQL, f.At)
	return saw.name
}

// checkCurlyQuotes refuses text in curly quotes, which would become part of the name of a schema or a folder.
func checkCurlyQuotes(text string, node *yamlfile.Node) error {
	if strings.IndexAny(text, curlyQuotes) != 0 {
		return nil
	}
	return node.Errorf("%s is in curly quotes, which YAML takes for part of the value: remove them", node.Name)
}

func (r Reader) table(node *yamlfile.Node) (TableName, error) {
	text, err := nameText(node)
	if err != nil {
		return TableName{}, err
	}
	return ParseTableName(text, r.At(node))
}

func (r Reader) column(node *yamlfile.Node) (ColumnName, error) {
	text, err := nameText(node)
	if err != nil {
		return ColumnName{}, err
	}
	return parseColumnName(text, r.At(node))
}

// keyColumn reads the node's key as a column.
func (r Reader) keyColumn(node *yamlfile.Node) (ColumnName, error) {
	if _, err := splitName(node.Name); err != nil && strings.ContainsAny(node.Name, ":=") {
		return ColumnName{}, node.Errorf("%q is read as one name: put a colon and a space between the column and its value", node.Name)
	}
	if node.KeyDoubleQuoted {
		if err := checkLostQuotes(node.Name, node); err != nil {
			return ColumnName{}, err
		}
	}
	return parseColumnName(node.Name, r.At(node))
}

func nameText(node *yamlfile.Node) (string, error) {
	text, err := node.Text()
	if err == nil {
		err = checkCurlyQuotes(text, node)
	}
	if err == nil && node.DoubleQuoted {
		err = checkLostQuotes(text, node)
	}
	return text, err
}

// checkLostQuotes refuses `table: "Orders"`, which looks like one table and would mean another.
func checkLostQuotes(name string, node *yamlfile.Node) error {
	if strings.Contains(name, `"`) || fold(name) == name {
		return nil
	}
	return node.Errorf(`YAML takes the quotes off %q, so its capitals would be lost: write '"%s"' to keep them, or %s`,
		name, strings.ReplaceAll(name, ".", `"."`), fold(name))
}
