package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file lists what the rules and the subjects of a policy read, and what for.

type purpose int

const (
	// chooses is for the where, the age, the period, the groups of keep_last and the joins.
	chooses purpose = iota
	// protects is for an unless, and for the where of a rule that keeps its rows forever.
	protects
	// finds is for the columns by which a subject finds a person's rows.
	finds
)

// reading is some columns of one table by which a rule or a subject decides.
type reading struct {
	table   *catalog.Table
	columns []string
	purpose purpose
	// ownRow means that they are those of the row which is being judged.
	ownRow bool
	at     policy.Position
	// unseen names the function for whose sake it is taken to read every table, or is "".
	unseen string

	// rule is nil in a subject's reading, and bound is nil if the rule is not part of this plan either.
	rule  *policy.Rule
	bound *Rule
	// heirs are the later rules, which own the rows that this where leaves.
	heirs []*policy.Rule
	// join is the child node whose join this is, or nil.
	join *Node

	subject *policy.Subject
	entry   *policy.Appearance
}

func (x reading) String() string {
	place := fmt.Sprint("on line ", x.at.Line)
	if x.unseen != "" {
		place += fmt.Sprintf(" (through %s, whose text does not show which tables it reads)", x.unseen)
	}
	if x.subject != nil {
		return fmt.Sprintf("subject %s %s", x.subject.Name, place)
	}
	return fmt.Sprintf("rule %q %s", x.rule.WrittenName(), place)
}

// analyse has PostgreSQL say what each piece of the rule's SQL reads.
func (b *binder) analyse(ctx context.Context, rule *Rule) (err error) {
	rule.reads = map[*policy.Fragment]reads.Reads{}
	add := func(table *catalog.Table, fragment *policy.Fragment) {
		if fragment != nil && err == nil {
			rule.reads[fragment], err = b.analyzer.Of(ctx, table, table.Name, fragment.SQL)
		}
	}
	for _, fragment := range rule.Fragments() {
		add(rule.Table(), fragment)
	}
	for i := range rule.Search {
		add(rule.Table(), &rule.Search[i].Value)
	}
	for _, node := range rule.Nodes {
		add(node.Table, node.filter)
	}
	for _, t := range rule.Tombstones {
		add(t.Of, t.Where)
	}
	for _, read := range rule.reads {
		for _, oid := range read.Relations {
			b.named[oid] = true
		}
	}
	return err
}

// readingsOf spreads what one expression reads over its tables. The table of its own row may be nil.
func readingsOf(x reading, table *catalog.Table, read reads.Reads) (found []reading) {
	x.unseen = read.Unseen
	for _, source := range read.Sources {
		x.table, x.columns = source.Table, source.Columns
		found = append(found, x)
	}
	if table != nil {
		x.table, x.columns, x.ownRow = table, read.Own, true
		found = append(found, x)
	}
	return found
}

// decidedBy calls see with each expression by which a rule decides about rows of its own table. The columns that it names count as such.
func decidedBy(rule *policy.Rule, see func(purpose, *policy.Fragment, *policy.ColumnName)) {
	where := chooses
	if rule.Keep.Forever {
		where = protects
	}
	for _, fragment := range []*policy.Fragment{rule.Where, rule.Unless, rule.Age.Expression, rule.Keep.PerRow, rule.Done} {
		switch fragment {
		case nil:
		case rule.Where:
			see(where, fragment, nil)
		case rule.Unless:
			see(protects, fragment, nil)
		default:
			see(chooses, fragment, nil)
		}
	}
	if rule.Age.Column != nil {
		see(chooses, nil, rule.Age.Column)
	}
	for i := 0; rule.KeepLast != nil && i < len(rule.KeepLast.Per); i++ {
		see(chooses, nil, &rule.KeepLast.Per[i])
	}
}

func (r *Rule) readings() (found []reading) {
	decidedBy(r.Rule, func(why purpose, fragment *policy.Fragment, column *policy.ColumnName) {
		x := reading{purpose: why, rule: r.Rule, bound: r}
		if column != nil {
			x.at = column.At
			found = append(found, readingsOf(x, r.Table(), reads.Reads{Own: []string{column.Name}})...)
			return
		}
		x.at = fragment.At
		for _, later := range r.peers[slices.Index(r.peers, r)+1:] {
			if fragment == r.Where && !later.Keep.Forever {
				x.heirs = append(x.heirs, later.Rule)
			}
		}
		found = append(found, readingsOf(x, r.Table(), r.reads[fragment])...)
	})
	for _, node := range r.Joins() {
		x := reading{rule: r.Rule, bound: r, at: r.At, join: node}
		own, parents := node.JoinColumns()
		found = slices.Concat(found, readingsOf(x, node.Table, reads.Reads{Own: own}), readingsOf(x, node.Parent.Table, reads.Reads{Own: parents}))
		if x.join = nil; node.filter != nil {
			found = append(found, readingsOf(x, node.Table, r.reads[node.filter])...)
		}
	}
	return found
}

// allReadings lists those of the whole file. It is worked out only for a plan in which something could disturb one.
func (b *binder) allReadings(ctx context.Context) (found []reading, err error) {
	if b.readings != nil {
		return *b.readings, nil
	}
	for _, rule := range b.rules {
		found = append(found, rule.readings()...)
	}
	for _, rule := range b.outsiders() {
		more, err := b.readingsByText(ctx, rule)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	for i := range b.policy.Subjects {
		more, err := b.subjectsReadings(ctx, &b.policy.Subjects[i])
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	b.readings = &found
	return found, nil
}

// outsiders lists the file's rules that are not bound in this plan: the broken ones, and those that are planned apart.
func (b *binder) outsiders() (rules []*policy.Rule) {
	bound, own := map[string]bool{}, map[string]bool{}
	for _, rule := range b.rules {
		bound[rule.Name] = true
	}
	for i, rule := range b.policy.Rules {
		if own[rule.WrittenName()] = true; !bound[rule.Name] {
			rules = append(rules, &b.policy.Rules[i])
		}
	}
	inTenant := slices.ContainsFunc(b.policy.Rules, func(rule policy.Rule) bool { return rule.Tenant.Schema != "" })
	for i, rule := range b.policy.AsWritten() {
		if isShared := rule.Schemas == nil && rule.Tenant.Schema == ""; !own[rule.Name] && isShared == inTenant {
			rules = append(rules, &b.policy.AsWritten()[i])
		}
	}
	return rules
}

// readingsByText is readings for an outsider, whose SQL may not run here.
func (b *binder) readingsByText(ctx context.Context, rule *policy.Rule) (found []reading, err error) {
	var table *catalog.Table
	if rule.Schemas == nil {
		if table, err = b.findIfAny(ctx, rule.Table, rule); err != nil {
			return nil, err
		}
	}
	see := func(why purpose, fragment *policy.Fragment, column *policy.ColumnName) {
		x, read := reading{purpose: why, rule: rule}, reads.Reads{}
		if column != nil {
			x.at, read.Own = column.At, []string{column.Name}
		} else if err == nil {
			x.at = fragment.At
			err = b.inScopeOf(ctx, rule, func(a *reads.Analyzer) (err error) {
				read, err = a.OfText(ctx, fragment.SQL, b.policy.SchemasOf(rule))
				return err
			})
			if table != nil {
				read.Own = reads.Mentioned(table.ColumnNames(), rule.Table.Name, fragment.SQL)
			}
		}
		found = append(found, readingsOf(x, table, read)...)
	}
	decidedBy(rule, see)
	for _, fragment := range rule.ChildConditions() {
		table = nil
		see(chooses, fragment, nil)
	}
	return found, err
}

// inScopeOf runs an analysis of a rule's SQL outside the plan's tenant, unless the rule is the tenant's.
func (b *binder) inScopeOf(ctx context.Context, rule *policy.Rule, work func(*reads.Analyzer) error) error {
	if rule != nil && rule.Tenant.Schema != "" {
		return work(b.analyzer)
	}
	return b.analyzer.OutsideTenant(ctx, work)
}

// findIfAny returns nil for a table of a rule's, or of a subject's if the rule is nil, that is not there.
func (b *binder) findIfAny(ctx context.Context, name policy.TableName, rule *policy.Rule) (table *catalog.Table, err error) {
	err = b.inScopeOf(ctx, rule, func(a *reads.Analyzer) (err error) {
		table, err = a.Tables().Find(ctx, name.Schema, name.Name)
		return err
	})
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, nil
	}
	return table, err
}

// subjectsReadings passes over the tables that are not there, which the check of the subject itself reports.
func (b *binder) subjectsReadings(ctx context.Context, subject *policy.Subject) (found []reading, err error) {
	subject = subject.ForSchemas([]string{postgres.TenantOf(ctx).Schema})
	for i := range subject.Appearances {
		entry := &subject.Appearances[i]
		table, err := b.findIfAny(ctx, entry.Table, nil)
		if err != nil {
			return nil, err
		}
		if table == nil {
			continue
		}
		x, read := reading{purpose: finds, at: entry.At, subject: subject, entry: entry}, reads.Reads{}
		if entry.ByColumn != nil {
			read.Own = []string{entry.ByColumn.Name}
		} else if read, err = b.analyzer.Of(ctx, table, table.Name, entry.ByExpression.SQL); err != nil {
			return nil, err
		}
		if entry.Where != nil {
			read.Own = append(slices.Clip(read.Own), reads.Mentioned(table.ColumnNames(), table.Name, entry.Where.SQL)...)
		}
		children, err := b.childrensReadings(ctx, x, table, entry.Children)
		if err != nil {
			return nil, err
		}
		found = slices.Concat(found, readingsOf(x, table, read), children)
	}
	return found, nil
}

func (b *binder) childrensReadings(ctx context.Context, x reading, parent *catalog.Table, children []policy.Child) (found []reading, err error) {
	for _, child := range children {
		table, err := b.findIfAny(ctx, child.Table, nil)
		if err != nil {
			return nil, err
		}
		if table == nil {
			continue
		}
		join, _ := FindLink(child, table, parent)
		own, parents := join.Columns()
		if child.Where != nil {
			own = append(own, reads.Mentioned(table.ColumnNames(), table.Name, child.Where.SQL)...)
		}
		below, err := b.childrensReadings(ctx, x, table, child.Children)
		if err != nil {
			return nil, err
		}
		found = slices.Concat(found, readingsOf(x, table, reads.Reads{Own: own}), readingsOf(x, parent, reads.Reads{Own: parents}), below)
	}
	return found, nil
}

// deciding lists what is read by all the rules' SQL that has a say in which of this rule's units are due.
func (r *Rule) deciding() (all []reads.Reads) {
	add := func(rule *Rule, fragments ...*policy.Fragment) {
		for _, fragment := range fragments {
			if fragment != nil {
				all = append(all, rule.reads[fragment])
			}
		}
	}
	others := slices.Clone(r.spares)
	for _, node := range r.Nodes {
		add(r, node.filter)
		others = append(others, node.protectors...)
	}
	for _, rule := range append(slices.Clone(r.redactions), r) {
		add(rule, rule.Fragments()...)
	}
	for _, rule := range append(others, r) {
		add(rule, rule.Where, rule.Unless)
		for _, earlier := range rule.earlierPeers() {
			add(earlier, earlier.Where)
		}
	}
	return all
}

// Sources lists the rows outside a unit that the rules' and the holds' SQL reads to judge it.
func (q *Query) Sources() (sources []reads.Source) {
	for _, read := range q.reads {
		// A restore's hold reads the ledger, in which it changes together with the held rows.
		sources = append(sources, slices.DeleteFunc(slices.Clone(read.Sources), func(s reads.Source) bool { return s.Table.Schema == "ebb" })...)
	}
	return sources
}

// DependsOn reports whether a rule's writes can change which of this one's units are due, other than by removing those or what refers to them.
func (q *Query) DependsOn(writer *Rule) bool {
	return slices.ContainsFunc(writer.Writes, func(w Write) bool {
		switch {
		case w.Effect == Hides:
			return false
		case slices.ContainsFunc(q.Sources(), func(s reads.Source) bool { return w.Alters(s.Table, s.Columns) }):
			return true
		case w.Effect == Adds:
			return OverlapsAny(q.Tables, w.Table.OID)
		case w.Effect == Removes || writer == q.Rule && q.Redacts():
			return false
		}
		refers := slices.ContainsFunc(q.Keepers(), func(k Keeper) bool { return w.Alters(k.From, k.Columns) })
		return refers || q.Redacts() && w.Alters(q.Table(), q.changedIn(q.Table())) || slices.ContainsFunc(append(q.earlierPeers(), q.Rule), func(rule *Rule) bool {
			return slices.ContainsFunc(rule.readings(), func(x reading) bool { return w.Alters(x.table, x.columns) })
		})
	})
}

// LocksFirst reports whether a batch must lock its rows, and judge them in a later statement. One that
// has waited for a row judges it anew, but sees all other rows as they were before the wait.
func (q *Query) LocksFirst() bool {
	return !q.IsLoneTable() || q.KeepLast != nil || q.heldByWalk != nil || len(q.Sources()) > 0
}

// WhyNotLocal names SQL whose answer depends on more than its own row, or returns "". Such SQL rules out a
// switch, whose mirror sees only the changed row, and a drop, whose detach changes what a subquery reads.
func (q *Query) WhyNotLocal() string {
	unstable := slices.IndexFunc(q.reads, func(read reads.Reads) bool { return read.Unstable != "" })
	switch {
	case q.heldFromAbove:
		return "a hold on a parent table keeps some of its rows"
	case q.KeepLast != nil:
		return "keep_last compares its rows with each other"
	case slices.ContainsFunc(q.Nodes, func(n *Node) bool { return n.filter != nil }):
		return "a child has a where"
	case unstable >= 0:
		return fmt.Sprintf("a rule or a hold on its tables calls %s, which is not immutable", q.reads[unstable].Unstable)
	case slices.ContainsFunc(q.reads, func(read reads.Reads) bool { return len(read.Sources) > 0 }):
		return "a rule or a hold on its tables has a subquery"
	}
	return ""
}
