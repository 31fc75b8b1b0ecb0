package policy

import (
	"cmp"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

var (
	appearanceKeys = []string{"table", "by", "erase", "children", "set", "done", "reason", "where", "cascade", "unlink", "tombstone", "schemas", "omit", "dropped_columns"}
	eraseChoices   = []string{string(EraseDelete), string(EraseRedact), string(EraseRetain), string(EraseRemove)}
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
			if item.Get("by") == nil {
				subject.Exempt = append(subject.Exempt, appearance)
			} else {
				subject.Appearances = append(subject.Appearances, appearance)
			}
		}
		if subject.Appearances == nil {
			return nil, entry.Errorf("no entry of subject %q says whose a row is: add by: COLUMN", entry.Name)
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
		case "where":
			a.Where, err = r.fragment(field)
		case "cascade":
			var word string
			word, err = field.Choice([]string{"true", "false"})
			a.Cascade = word == "true"
		case "unlink":
			a.Unlink, err = r.tables(field)
		case "tombstone":
			a.Tombstone, err = r.tombstone(field)
		case "omit":
			a.Omit, err = r.columns(field)
		case "dropped_columns":
			a.Dropped, err = r.droppedColumns(field)
		case "schemas":
			var template Rule
			err = template.setSchemas(field)
			a.Schemas, a.schemas = template.Schemas, template.schemas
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
	case node.Get("by") == nil && (a.Erase != EraseRetain || a.Where != nil || a.Children != nil):
		return node.Errorf("the entry for %s does not say whose a row is: add by: COLUMN", a.Table)
	case a.Erase == "":
		return node.Errorf("the entry for %s does not say what erasing means there: add erase: delete, redact, remove or retain", a.Table)
	case a.Erase == EraseRedact && len(a.Set) == 0:
		return node.Errorf("the entry for %s does not say what to change: add set: {COLUMN: null}", a.Table)
	case a.Erase == EraseRetain && strings.TrimSpace(a.Reason) == "":
		return node.Errorf("the entry for %s does not say why its rows stay: add a reason, which each report repeats", a.Table)
	case a.Erase == EraseRemove && (a.ByColumn == nil || a.Children != nil):
		return node.Get("erase").Errorf("remove takes the ID out of an array, and leaves the rest: give by the array's column, and the entry no children")
	case a.Cascade && a.Erase != EraseDelete && a.Children == nil:
		return node.Get("cascade").Errorf("these rows stay, so nothing cascades from them: list the children that go, or remove cascade")
	}
	for _, table := range append(tablesOf(a.Children), a.Table) {
		if a.Schemas != nil && table.Schema != "" {
			return table.At.Errorf("an entry with schemas finds its tables in each tenant's schema: write %s without %s", spell(table.Name), spell(table.Schema))
		}
	}
	for _, own := range []struct {
		key   string
		erase Erase
	}{{"unlink", EraseDelete}, {"tombstone", EraseDelete}, {"set", EraseRedact}, {"done", EraseRedact}, {"dropped_columns", EraseRedact}, {"reason", EraseRetain}} {
		if key := node.Get(own.key); key != nil && a.Erase != own.erase {
			return key.Errorf("%s has no meaning here: remove it, or write erase: %s", own.key, own.erase)
		}
	}
	return nil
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

func (r Reader) droppedColumns(node *yamlfile.Node) (map[string]bool, error) {
	if !node.IsMapping() {
		return nil, node.Errorf("dropped_columns says what becomes of each in the archive: write it like {phone: erase, total: keep}")
	}
	entries, err := node.Entries()
	erased := map[string]bool{}
	for _, entry := range entries {
		column, err := r.keyColumn(entry)
		if err != nil {
			return nil, err
		}
		word, err := entry.Choice([]string{"erase", "keep"})
		if err != nil {
			return nil, err
		}
		erased[column.Name] = word == "erase"
	}
	return erased, err
}
