package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file has a table's redactions come before its rows are archived or moved.

// findRedactions finds the rules that are to change values which this one would copy.
func (b *binder) findRedactions(rule *Rule) error {
	for _, other := range b.rules {
		if !rule.Action.Preserves() && !rule.KeepsUndo() || rule.Keep.Forever || !other.Redacts() || rule.copiedColumn(other) == "" {
			continue
		}
		rule.redactions = append(rule.redactions, other)
		if b.awaits(other, rule) {
			return rule.At.Errorf("rule %q would %s column %s before rule %q on line %d has redacted it: take this rule, or the one that leads to it, out of that one's after",
				rule.Name, rule.copyVerb(), rule.copiedColumn(other), other.Name, other.At.Line)
		}
		if rule.KeepsUndo() && rule.outruns(other) && rule.Undo.Before(rule.Cutoff).Before(other.Cutoff) {
			return rule.At.Errorf("rule %q would still have column %s in its copies for undo when rule %q on line %d is to redact it: add the column to omit, or shorten undo",
				rule.Name, rule.copiedColumn(other), other.Name, other.At.Line)
		}
		if !rule.Archives() && rule.outruns(other) && !b.redactsInTarget(rule, other) {
			return rule.At.Errorf("rule %q would move column %s out of reach before rule %q on line %d redacts it: "+
				"give that rule the shorter period, or have a rule redact %s too",
				rule.Name, rule.copiedColumn(other), other.Name, other.At.Line, policy.TableName{Schema: rule.To, Name: other.Table().Name})
		}
		if rule.Archives() && rule.outruns(other) {
			return rule.At.Errorf("rule %q would archive column %s for good before rule %q on line %d redacts it: "+
				"add the column to omit, give that rule the shorter period, or give it a where that leaves these rows out",
				rule.Name, rule.copiedColumn(other), other.Name, other.At.Line)
		}
	}
	return nil
}

// copyVerb says what the rule does with the rows that live on.
func (r *Rule) copyVerb() string {
	if r.KeepsUndo() {
		return "copy"
	}
	return string(r.Action)
}

// copiedColumn returns a column that a redaction changes and that this rule copies, or "".
func (r *Rule) copiedColumn(redaction *Rule) string {
	for slot, table := range r.Tables {
		for _, column := range r.ArchivedColumns(slot) {
			if slices.Contains(redaction.changedIn(table), column.Name) {
				return column.Name
			}
		}
	}
	return ""
}

// outruns reports whether the rule takes the redaction's rows after a shorter period than that one's.
func (r *Rule) outruns(redaction *Rule) bool {
	sameRows := redaction.Where == nil || r.Table() == redaction.Table() && r.Where != nil && r.Where.SQL == redaction.Where.SQL
	return sameRows && r.HasAge() && r.Keep.PerRow == nil && redaction.Cutoff.Before(r.Cutoff)
}

// redactsInTarget reports whether the file has a redaction for the table to which a rule moves another redaction's rows.
func (b *binder) redactsInTarget(move, redaction *Rule) bool {
	return slices.ContainsFunc(b.policy.AsWritten(), func(rule policy.Rule) bool {
		return rule.Redacts() && rule.Name != redaction.WrittenName() && rule.Table.Name == redaction.Table().Name && (rule.Table.Schema == move.To || rule.Table.Schema == "")
	})
}

// awaits reports whether one rule waits for another, directly or through others.
func (b *binder) awaits(rule, other *Rule) bool {
	awaited := rule.Awaits()
	for i := 0; i < len(awaited); i++ {
		if at := slices.IndexFunc(b.rules, func(r *Rule) bool { return r.Name == awaited[i] }); at >= 0 {
			awaited = append(awaited, slices.DeleteFunc(b.rules[at].Awaits(), func(name string) bool { return slices.Contains(awaited, name) })...)
		}
	}
	return slices.Contains(awaited, other.Name)
}

// Awaits names the rules that go before this one if they are in its run: those in its after, and the redactions of its tables.
func (r *Rule) Awaits() []string {
	names := slices.Clone(r.After)
	for _, redaction := range r.redactions {
		if !slices.Contains(names, redaction.Name) {
			names = append(names, redaction.Name)
		}
	}
	return names
}

// unredacted is true for a candidate whose unit has a row that a redaction has yet to change. The order of a run
// is not enough: the redaction may be left out of it, or fail, or find the row busy.
func (r *Rule) unredacted(redaction *Rule) []string {
	pending := "true" // for a rule that cannot see its table
	if redaction.action.pending() != "" {
		pending = redaction.Under(nil).DueSQL(Scope{})
	}
	return r.hasRowOf(redaction, pending)
}

// heldUnredacted is true where a hold keeps the redaction from such a row. To run that rule would not help.
func (q *Query) heldUnredacted(redaction *Rule) []string {
	if redaction.action.pending() == "" {
		return nil
	}
	held := redaction.Under(q.allHolds).held
	if len(held) == 0 {
		return nil
	}
	return q.hasRowOf(redaction, cond.And(redaction.Under(nil).DueSQL(Scope{}), "("+cond.AnyOf(held)+")"))
}

// hasRowOf is true for a candidate whose unit has a row of another rule's table that meets a condition.
func (r *Rule) hasRowOf(other *Rule, condition string) []string {
	var probes []probe
	for _, node := range r.Nodes {
		if node.Table.Overlaps(other.Table().OID) {
			probes = append(probes, probe{node: node, condition: other.about(r.AliasOf(node), node.Table, condition)})
		}
	}
	return r.guardsOf(probes...)
}

// AwaitedRedaction names a redaction for want of which some units stay, or returns "".
func (q *Query) AwaitedRedaction(ctx context.Context, tx pgx.Tx) (name string, err error) {
	free := q.UnderAhead(q.allHolds, Ahead{Redactions: q.redactions})
	for _, redaction := range q.redactions {
		err := q.EachPart(ctx, tx, 1, func(scope Scope) error {
			var found bool
			err := tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE %s AND (%s))", scope.From, free.DueSQL(scope), cond.AnyOf(q.unredacted(redaction))),
				postgres.Once).Scan(&found)
			if found {
				name = redaction.Name
			}
			return err
		})
		if name != "" || err != nil {
			return name, err
		}
	}
	return "", nil
}

// HasRedactions reports whether the rule's units wait for any.
func (r *Rule) HasRedactions() bool { return len(r.redactions) > 0 }

// InRunOrder puts each rule behind those that it awaits. A template's rules stay together.
func InRunOrder(rules []*Rule) []*Rule {
	var written [][]*Rule
	awaited, writtenName := map[string][]string{}, map[string]string{}
	for _, rule := range rules {
		writtenName[rule.Name] = rule.WrittenName()
	}
	for i, rule := range rules {
		if i == 0 || rules[i-1].WrittenName() != rule.WrittenName() {
			written = append(written, nil)
		}
		written[len(written)-1] = append(written[len(written)-1], rule)
		for _, name := range rule.Awaits() {
			awaited[rule.WrittenName()] = append(awaited[rule.WrittenName()], cmp.Or(writtenName[name], name))
		}
	}
	return slices.Concat(policy.InOrder(written, func(same []*Rule) (string, []string) { return same[0].WrittenName(), awaited[same[0].WrittenName()] })...)
}
