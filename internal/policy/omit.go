package policy

import "github.com/ebb/ebb/internal/yamlfile"

// columns reads one column or a list of different ones.
func (r Reader) columns(node *yamlfile.Node) (columns []ColumnName, err error) {
	_, err = words(node, func(item *yamlfile.Node) (string, error) {
		column, err := r.column(item)
		columns = append(columns, column)
		return column.Name, err
	})
	return columns, err
}

// omissions calls see with each column that a table or one of its children omits.
func omissions(node Child, see func(TableName, ColumnName) error) error {
	for _, column := range node.Omit {
		if err := see(node.Table, column); err != nil {
			return err
		}
	}
	for _, child := range node.Children {
		if err := omissions(child, see); err != nil {
			return err
		}
	}
	return nil
}

// EachOmitted calls see with each column that the rule omits, until that fails.
func (r *Rule) EachOmitted(see func(TableName, ColumnName) error) error {
	return omissions(Child{Table: r.Table, Children: r.Children, Omit: r.Omit}, see)
}

func checkOmit(rule *Rule) error {
	if rule.Copies() {
		return nil
	}
	return rule.EachOmitted(func(_ TableName, column ColumnName) error {
		return column.At.Errorf("omit leaves columns out of the archive: remove it, or write action: archive")
	})
}
