package erase

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
)

// step is a rule that the engine plans for some of the people's rows.
type step struct {
	table  *catalog.Table
	source policy.Rule
	// plan is nil in a step that keeps rows.
	plan  *plan.Rule
	place *place
	// link is set in a step for children whose parents stay, or were in the archive.
	link *link
	// neededBy is set in a step that keeps the rows to which archived ones refer.
	neededBy *link
	// opensRing marks a step that only clears references in rows which are about to be deleted.
	opensRing bool
	// settled means that the step has no row left to work on.
	settled bool
}

func (st *step) retains() bool { return st.source.Keep.Forever }

func (st *step) redacts() bool { return st.source.Redacts() }

// isEntry tells the step for a place's own rows from those for their children.
func (st *step) isEntry() bool { return st.link == nil && st.neededBy == nil }

func (s *subject) stepsThat(wanted func(*step) bool) []*step {
	return slices.DeleteFunc(slices.Clone(s.steps), func(st *step) bool { return !wanted(st) })
}

// working lists the steps that change rows.
func (s *subject) working() []*step { return s.stepsThat(func(st *step) bool { return !st.retains() }) }

func (s *subject) redacting() []*step { return s.stepsThat((*step).redacts) }

// deleting lists the steps that delete, in an order that their keys allow. Where keys refer in a ring, it keeps the policy's.
func (s *subject) deleting() (ordered []*step) {
	for left := s.stepsThat(func(st *step) bool { return !st.retains() && !st.redacts() }); len(left) > 0; {
		i := max(0, slices.IndexFunc(left, func(st *step) bool { return !slices.ContainsFunc(left, st.awaits) }))
		ordered = append(ordered, left[i])
		left = slices.Delete(left, i, i+1)
	}
	return ordered
}

// awaits reports whether another step removes rows that refer to this one's.
func (st *step) awaits(other *step) bool {
	return st != other && slices.ContainsFunc(st.plan.Tables, func(table *catalog.Table) bool {
		return slices.ContainsFunc(table.Inbound, func(key catalog.ForeignKey) bool { return plan.OverlapsAny(other.plan.Tables, key.From) })
	})
}

func (s *subject) newStep(of *place, table *catalog.Table, where string) *step {
	return &step{table: table, place: of, source: policy.Rule{
		Name: fmt.Sprintf("%s/%d", s.Name, len(s.steps)+1), Table: nameOf(table, of.Table.At), Action: policy.ActionDelete, Branch: policy.BranchData,
		Where: &policy.Fragment{SQL: where, At: of.Table.At}, Pace: policy.Pace{Workers: 1, BatchRows: batchUnits}, At: of.Table.At,
	}}
}

func (s *subject) addEntry(at *place) {
	st := s.newStep(at, at.table, at.theirs())
	switch rule := &st.source; at.Erase {
	case policy.EraseDelete:
		rule.Children, rule.Cascade, rule.Unlink, rule.Tombstone = at.Children, at.Cascade, at.Unlink, at.Tombstone
	case policy.EraseRedact:
		rule.Action, rule.Set, rule.Done = policy.ActionRedact, at.Set, at.Done
	case policy.EraseRetain:
		rule.Action, rule.Keep.Forever, rule.Where.SQL = "", true, at.orHidden(at.matches(&at.lookup))
	}
	s.steps = append(s.steps, st)
}

func (s *subject) addChildren(l *link, where string) {
	st := s.newStep(l.of, l.table, where)
	st.link, st.source.Children, st.source.Cascade, st.source.Tombstone = l, l.Children, l.of.Cascade, l.Tombstone
	links, _ := descend(l.children)
	for _, below := range links {
		if below.unlinks != nil {
			st.source.Unlink = append(st.source.Unlink, below.Table)
		}
	}
	s.steps = append(s.steps, st)
}

// planSteps plans the work on the live tables for what is known by now. It does nothing if that would give the same steps.
func (s *subject) planSteps(ctx context.Context) error {
	before := s.steps
	s.steps = nil
	for _, at := range s.places {
		s.addEntry(at)
		for _, l := range at.children {
			if l.parentStays {
				s.addChildren(l, l.picks(&l.live))
			}
		}
	}
	for _, l := range s.links {
		if !l.enforced() && l.unlinks == nil && len(l.values) > 0 {
			s.addChildren(l, s.unsharedOrphans(l))
		}
	}
	for _, l := range s.references {
		if len(l.needed.values) > 0 {
			st := s.newStep(l.of, l.parent, l.needed.where())
			st.neededBy, st.source.Action, st.source.Keep.Forever, s.steps = l, "", true, append(s.steps, st)
		}
	}
	if slices.EqualFunc(before, s.steps, func(a, b *step) bool { return a.source.Where.SQL == b.source.Where.SQL }) {
		s.steps = before
		return nil
	}
	return s.buildPlans(ctx, s.steps)
}

// buildPlans makes a policy of some steps. Retained rows come first in it, and so belong to no step that deletes.
func (s *subject) buildPlans(ctx context.Context, steps []*step) error {
	made := &policy.Policy{File: s.policy.File, Erases: true}
	for _, retained := range []bool{true, false} {
		for _, each := range steps {
			if each.retains() == retained {
				made.Rules = append(made.Rules, each.source)
			}
		}
	}
	made.Rules = append(made.Rules, s.bystanders()...)
	working := slices.DeleteFunc(slices.Clone(steps), (*step).retains)
	var chosen []*policy.Rule
	for _, each := range working {
		chosen = append(chosen, made.Rule(each.source.Name))
	}
	now, err := plan.AsOf(ctx, s.pool, time.Time{})
	if err != nil {
		return err
	}
	planned, broken, err := plan.BuildEach(ctx, s.pool, made, chosen, now)
	for _, each := range steps {
		err = cmp.Or(err, broken[each.source.Name])
	}
	for i := 0; err == nil && i < len(working); i++ {
		working[i].plan = planned[i]
	}
	return err
}

// bystanders are rules that own no row. They say which rows a held one keeps: the children that the
// user's rules give it, and, if it is a person's own row, all the person's others.
func (s *subject) bystanders() (rules []policy.Rule) {
	add := func(rule policy.Rule) {
		rule.Action, rule.Where = policy.ActionDelete, &policy.Fragment{SQL: "false"}
		rules = append(rules, rule)
	}
	for _, rule := range s.policy.Rules {
		isOwn := rule.Tenant.Schema == "" || slices.ContainsFunc(s.places, func(at *place) bool { return at.table.Schema == rule.Tenant.Schema })
		if isOwn && (len(rule.Children) > 0 || rule.Cascade) {
			add(policy.Rule{Name: rule.Name, Table: rule.Table, Children: rule.Children, Cascade: rule.Cascade, To: rule.To, Origin: rule.Origin, At: rule.At})
		}
	}
	for _, rule := range s.movedUnits {
		add(rule)
	}
	for i, parent := range s.places {
		var children []policy.Child
		if !parent.deletes() {
			children = slices.Clone(parent.Children)
		}
		for _, at := range s.places {
			if at.hangsOn(parent) {
				children = append(children, childOn(at.table, at.columns, parent.columns, at.Table.At))
			}
		}
		if children != nil {
			add(policy.Rule{Name: fmt.Sprintf("%s/held/%d", s.Name, i+1), Table: nameOf(parent.table, parent.Table.At), Children: children, OnlyHolds: true, At: parent.At})
		}
	}
	return rules
}

// hangsOn reports whether a place's rows refer to the person's own row in another: by a foreign key, or by an ID of the same type.
func (at *place) hangsOn(account *place) bool {
	if !account.isAccount || account.columns == nil || at.columns == nil || at.inArray || at.table.Overlaps(account.table.OID) {
		return false
	}
	keyed := slices.ContainsFunc(account.table.Inbound, func(key catalog.ForeignKey) bool {
		return at.table.Overlaps(key.From) && slices.Equal(key.FromColumns, at.columns) && slices.Equal(key.ToColumns, account.columns)
	})
	alike := at.types[0] == account.types[0] || at.textual && account.textual || at.isInteger() && account.isInteger()
	return keyed || alike && !at.isAccount && at.Tenant.Schema == account.Tenant.Schema
}

func (at *place) isInteger() bool {
	return slices.Contains([]string{"smallint", "integer", "bigint", "numeric"}, at.types[0])
}
