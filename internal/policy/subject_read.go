package policy

import (
	"cmp"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

var (
	appearanceKeys = []string{"table", "by", "erase", "children", "set", "done", "reason"}
	eraseChoices   = []string{string(EraseDelete), string(EraseRedact), string(EraseRetain)}
)

func (r Reader) subjects(node *yamlfile.Node, rules []Rule) (subjects []Subject, err error) {
	if node == nil {
		return nil, nil
	}
	if node.IsList() {
		return nil, node.Errorf("subjects needs a name for each kind of person: write it like {customer: [{table: orders, by: customer_id, erase: delete}]}")
	}
	entries, err := node.Entries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsMapping() {
			return nil, entry.Errorf(`subject %q is a list of tables: start each with "- table:"`, entry.Name)
		}
		items, err := entry.List()
		if err := cmp.Or(checkLabel("subject", entry.Name, entry), err); err != nil {
			return nil, err
		}
		if len(items) == 0 || len(items) > maxRules {
			return nil, entry.Errorf("subject %q has %d tables: list from 1 to %d", entry.Name, len(items), maxRules)
		}
		subject := Subject{Name: entry.Name, At: r.At(entry)}
		for _, item := range items {
			appearance, err := r.appearance(item)
			if err := cmp.Or(err, appearance.checkFindable(rules)); err != nil {
				return nil, err
			}
			subject.Appearances = append(subject.Appearances, appearance)
		}
		subjects = append(subjects, subject)
	}
	return subjects, nil
}

func (r Reader) appearance(node *yamlfile.Node) (a Appearance, err error) {
	fields, err := node.Fields(appearanceKeys)
	a.At = r.At(node)
	for i := 0; err == nil && i < len(fields); i++ {
		switch field := fields[i]; field.Name {
		case "table":
			a.Table, err = r.table(field)
		case "by":
			a.ByColumn, a.ByExpression, err = r.by(field)
		case "erase":
			var word string
			word, err = field.Choice(eraseChoices)
			a.Erase = Erase(word)
		case "children":
			a.Children, err = r.children(field)
		case "set":
			a.Set, err = r.Assignments(field)
		case "done":
			a.Done, err = r.done(field)
		case "reason":
			a.Reason, err = field.Text()
		}
	}
	if err != nil {
		return a, err
	}
	return a, a.check(node)
}

// by refuses a constant, by which an erasure would find either no row or all of them.
func (r Reader) by(node *yamlfile.Node) (*ColumnName, *Fragment, error) {
	if node.IsList() {
		return nil, nil, node.Errorf("by takes one column, not a list: give the table an entry for each column")
	}
	column, expression, err := r.age(node)
	if err == nil && expression != nil && !expression.readsRow() {
		err = node.Errorf("by is the same for every row: name the column that has the person's ID, without single quotes")
	}
	return column, expression, err
}

func (a *Appearance) check(node *yamlfile.Node) error {
	switch {
	case node.Get("table") == nil:
		return node.Errorf("this entry has no table: add one")
	case node.Get("by") == nil:
		return node.Errorf("the entry for %s does not say whose a row is: add by: COLUMN", a.Table)
	case a.Erase == "":
		return node.Errorf("the entry for %s does not say what erasing means there: add erase: delete, redact or retain", a.Table)
	case a.Erase == EraseRedact && len(a.Set) == 0:
		return node.Errorf("the entry for %s does not say what to change: add set: {COLUMN: null}", a.Table)
	case a.Erase == EraseRetain && strings.TrimSpace(a.Reason) == "":
		return node.Errorf("the entry for %s does not say why its rows stay: add a reason, which each report repeats", a.Table)
	}
	for _, own := range []struct {
		key   string
		erase Erase
	}{{"children", EraseDelete}, {"set", EraseRedact}, {"done", EraseRedact}, {"reason", EraseRetain}} {
		if key := node.Get(own.key); key != nil && a.Erase != own.erase {
			return key.Errorf("%s has no meaning here: remove it, or write erase: %s", own.key, own.erase)
		}
	}
	return omissions(Child{Children: a.Children}, func(_ TableName, column ColumnName) error {
		return column.At.Errorf("omit is for the children of an archive rule: remove it")
	})
}

// checkFindable refuses a rule that would archive rows without the column that tells whose they are.
func (a *Appearance) checkFindable(rules []Rule) (err error) {
	for i := 0; err == nil && a.ByColumn != nil && i < len(rules); i++ {
		err = rules[i].EachOmitted(func(table TableName, column ColumnName) error {
			if table.String() != a.Table.String() || column.Name != a.ByColumn.Name {
				return nil
			}
			return column.At.Errorf("the subject on line %d finds people by the column %q, so the archive needs it: remove it from omit", a.At.Line, column.Name)
		})
	}
	return err
}
