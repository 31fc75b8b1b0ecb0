package policy

import (
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

// This file reads YAML values that hold SQL, and refuses those that the two languages read differently.

func (r Reader) fragment(node *yamlfile.Node) (*Fragment, error) {
	text, err := node.Text()
	if err != nil {
		return nil, err
	}
	fragment, hasLineComment, err := parseFragment(text, r.At(node))
	if err != nil {
		return nil, err
	}
	if hasLineComment && node.Folded {
		return nil, node.Errorf(`YAML joins these lines, so "--" would hide the conditions after it: write "%s: |" or use /* */`, node.Name)
	}
	return &fragment, nil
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
	if node.KeyDoubleQuoted {
		if err := checkLostQuotes(node.Name, node); err != nil {
			return ColumnName{}, err
		}
	}
	return parseColumnName(node.Name, r.At(node))
}

func nameText(node *yamlfile.Node) (string, error) {
	text, err := node.Text()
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
