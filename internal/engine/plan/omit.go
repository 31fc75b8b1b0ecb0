package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
)

// omission is a column that is in no file: a rule omits it, or it has values that are computed from such a one.
type omission struct {
	table  *catalog.Table
	column string
	// origin is the column that a rule omits, and ofOwnTable says that it is one of that rule's own table.
	origin     policy.ColumnName
	rule       *policy.Rule
	ofOwnTable bool
}

// findOmissions lists what any rule of the file omits, and follows those values to each column that gets them.
func (b *binder) findOmissions(ctx context.Context) (found []omission, err error) {
	rules := b.outsiders()
	var copies []columnCopy
	for _, rule := range b.rules {
		rules, copies = append(rules, rule.Rule), append(copies, rule.action.copies(rule)...)
	}
	for _, rule := range rules {
		err := rule.EachOmitted(func(name policy.TableName, column policy.ColumnName) error {
			if rule.Schemas != nil {
				return nil
			}
			table, err := b.findIfAny(ctx, name, rule)
			if table != nil {
				found = append(found, omission{table, column.Name, column, rule, name == rule.Table})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(found); i++ {
		spread := func(table *catalog.Table, column string) {
			if !slices.ContainsFunc(found, func(o omission) bool { return o.table.OID == table.OID && o.column == column }) {
				found = append(found, omission{table: table, column: column, origin: found[i].origin, rule: found[i].rule})
			}
		}
		for _, column := range reads.WithDerived(found[i].table, []string{found[i].column}) {
			spread(found[i].table, column)
		}
		for _, c := range copies {
			if found[i].among(c.from, c.columns) {
				spread(c.to, c.column)
			}
		}
	}
	return found, nil
}

func (o omission) among(table *catalog.Table, columns []string) bool {
	return o.table.Overlaps(table.OID) && slices.Contains(columns, o.column)
}

func (o omission) String() string {
	if o.column != o.origin.Name {
		return fmt.Sprintf("column %q of %s, which is computed from the omitted column %q,", o.column, o.table, o.origin.Name)
	}
	return fmt.Sprintf("column %q of %s", o.column, o.table)
}

// checkOmittedNames refuses a column in the rule's own omit that its table lacks.
func (r *Rule) checkOmittedNames() error {
	r.Root.omit = r.Omit
	for _, node := range r.Nodes {
		for _, name := range node.omit {
			if _, err := resolve.Column(node.Table, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeOmissions leaves the omitted columns out of the rule's files. It refuses one that the archive needs, or would show in another way.
func (r *Rule) takeOmissions(omissions []omission) error {
	if !r.Copies() || r.Keep.Forever {
		return nil
	}
	r.omitted = make([][]string, len(r.Tables))
	for _, o := range omissions {
		for slot := range r.Tables {
			if err := r.takeOmission(o, slot); err != nil {
				return err
			}
		}
		if use := r.useInSearchFile(o); use != "" {
			return o.origin.At.Errorf("%s %s of rule %q, so the archive needs it: remove it from omit", o, use, r.Name)
		}
	}
	return nil
}

func (r *Rule) takeOmission(o omission, slot int) error {
	table := r.Tables[slot]
	own := slices.ContainsFunc(r.Nodes, func(n *Node) bool {
		return n.Slot == slot && slices.ContainsFunc(n.omit, func(name policy.ColumnName) bool { return name.Name == o.column })
	})
	switch {
	case !o.table.Overlaps(table.OID) || slices.Contains(r.omitted[slot], o.column):
		return nil
	case o.table.Column(o.column) == nil:
		return r.At.Errorf("rule %q on line %d omits column %q, which %s no longer has and may have renamed: correct that rule", o.rule.Name, o.origin.At.Line, o.column, o.table)
	case table.Column(o.column) == nil:
		return nil
	case slot == 0 && o.ofOwnTable && !own:
		// Two rules share out one table's rows. To leave the column out of both could lose what one was meant to keep.
		return r.At.Errorf("rule %q would archive %s, which rule %q on line %d omits: add it to omit in both rules, or in neither", r.Name, o, o.rule.Name, o.origin.At.Line)
	}
	r.omitted[slot] = append(r.omitted[slot], o.column)
	if use := r.useInArchive(slot, o.column); use != "" {
		return o.origin.At.Errorf("%s %s, so the archive needs it: remove it from omit", o, use)
	}
	if !own {
		r.omittedUnasked = append(r.omittedUnasked, fmt.Sprintf("%s stays out of the archive, because of the omit on line %d", o, o.origin.At.Line))
	}
	return nil
}

// Omitted names the columns of one of the rule's tables that stay out of the archive.
func (u *Unit) Omitted(slot int) []string {
	if u.omitted == nil {
		return nil
	}
	return u.omitted[slot]
}

// ArchivedColumns lists the other columns of the table.
func (u *Unit) ArchivedColumns(slot int) []catalog.Column {
	omitted := u.Omitted(slot)
	return slices.DeleteFunc(slices.Clone(u.Tables[slot].Columns), func(c catalog.Column) bool { return slices.Contains(omitted, c.Name) })
}

func (r *Rule) useInArchive(slot int, column string) string {
	joins := slices.ContainsFunc(r.Joins(), func(node *Node) bool {
		child, parent := node.JoinColumns()
		if node.Kind != nil {
			child = append(child, node.Kind.Column)
		}
		return node.Slot == slot && slices.Contains(child, column) || node.Parent.Slot == slot && slices.Contains(parent, column)
	})
	switch {
	case slices.Contains(r.Tables[slot].PrimaryKey(), column):
		return "is in the primary key"
	case joins:
		return "joins a child to its parent"
	case slot == 0 && r.isAge(column):
		return "is the age"
	case len(r.ArchivedColumns(slot)) == 0:
		return "would leave with all the others"
	}
	return ""
}

// useInSearchFile looks at the values that the archive keeps beside the rows.
func (r *Rule) useInSearchFile(o omission) string {
	isRead := func(fragment *policy.Fragment) bool {
		return slices.ContainsFunc(readingsOf(reading{}, r.Table(), r.reads[fragment]), func(x reading) bool { return o.among(x.table, x.columns) })
	}
	for i := range r.Search {
		if isRead(&r.Search[i].Value) {
			return "is in a search field"
		}
	}
	if isRead(r.Age.Expression) {
		return "is in the age"
	}
	return ""
}
