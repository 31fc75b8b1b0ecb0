package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/policy"
)

// This file holds what each rule writes against what the others read.

// reconcile settles what one rule may do beside the others. A mistake in the policy goes into the rule's conflict.
func (b *binder) reconcile(ctx context.Context, rule *Rule) error {
	// An erasure chooses the rows of all its entries before it changes any.
	if b.policy.Erases || !rule.Does(Changes, nil) && !rule.Does(Hides, nil) {
		return nil
	}
	readings, err := b.allReadings(ctx)
	for _, w := range rule.Writes {
		for _, x := range readings {
			switch {
			case !w.Alters(x.table, x.columns):
			case w.Effect == Changes:
				rule.conflict = cmp.Or(rule.conflict, b.checkChange(rule, w, x))
			case w.Effect == Hides && (!x.ownRow || x.join != nil):
				rule.readBy = x.String()
			}
		}
	}
	return err
}

// checkChange refuses a change to a column that is read, unless it can lift no protection and surprise no rule.
func (b *binder) checkChange(rule *Rule, w Write, x reading) error {
	if b.mayChange(rule, x) || x.join != nil && w.node.stays && sameJoin(x.join, w.node) {
		return nil
	}
	column := reads.Share(w.Columns, x.columns)
	change := fmt.Sprintf("rule %q changes column %s of %s", rule.Name, column, w.Table)
	switch x.purpose {
	case finds:
		return w.at.Errorf("%s, by which %s finds a person's rows, so an erasure would miss them: "+
			"leave that column alone, or have the rule redact all that the subject does there", change, x)
	case chooses:
		waiting := rule.notAwaiting(x)
		return w.at.Errorf("%s, by which %s chooses rows, so other rows could become due: leave that column alone, or, if that is meant, add after: [%s] to rule %q",
			change, x, rule.WrittenName(), waiting.WrittenName())
	}
	remedy := "leave that column alone, or protect the rows by another"
	if rule.Redacts() && x.ownRow && x.bound != nil {
		// A redaction with an unless on the column is meant for the rows that are not protected.
		if slices.Contains(rule.reads[rule.Unless].Own, column) {
			rule.spares = append(slices.DeleteFunc(rule.spares, func(other *Rule) bool { return other == x.bound }), x.bound)
			return nil
		}
		remedy = "spare those rows here with an unless on that column"
	}
	return w.at.Errorf("%s, by which %s protects rows, so they could lose that protection: %s", change, x, remedy)
}

// sameJoin reports whether two nodes hang on their parents by the same key. A row that is unlinked there has lost its parent anyway.
func sameJoin(a, b *Node) bool {
	return a.Table.Overlaps(b.Table.OID) && a.Parent.Table.Overlaps(b.Parent.Table.OID) && a.link.Equals(b.link)
}

// mayChange reports whether the policy lets a rule, or its triggers, change the columns of a reading.
func (b *binder) mayChange(rule *Rule, x reading) bool {
	switch x.purpose {
	case chooses:
		return rule.notAwaiting(x) == nil
	case finds:
		return x.hasNoMoreToErase(rule)
	}
	if x.bound == rule {
		return rule.Redacts() && x.ownRow // the row has been judged by then
	}
	// A rule that keeps rows which nothing could remove has nothing to lose.
	return x.bound != nil && x.rule.Keep.Forever && len(b.outsiders()) == 0 &&
		!slices.ContainsFunc(b.rules, func(other *Rule) bool { return other.Does(Removes, x.bound.Table()) })
}

// notAwaiting returns a rule that chooses by the reading, and whose after does not name this one.
func (r *Rule) notAwaiting(x reading) *policy.Rule {
	for _, chooser := range append([]*policy.Rule{x.rule}, x.heirs...) {
		if chooser.Name != r.Name && !slices.Contains(chooser.After, r.Name) && !slices.Contains(chooser.After, r.WrittenName()) {
			return chooser
		}
	}
	return nil
}

// hasNoMoreToErase reports whether an erasure would change nothing in a row that the rule has changed.
func (x reading) hasNoMoreToErase(rule *Rule) bool {
	switch x.entry.Erase {
	case policy.EraseRetain:
		return !slices.ContainsFunc(x.subject.Appearances, func(other policy.Appearance) bool {
			return other.Erase == policy.EraseDelete && other.Table.String() == x.entry.Table.String()
		})
	case policy.EraseRedact:
		changed := rule.changedIn(x.table)
		return !slices.ContainsFunc(x.entry.Set, func(a policy.Assignment) bool { return !slices.Contains(changed, a.Column.Name) })
	}
	return false
}

// CheckSubject returns a *policy.Error if a subject's redactions could lift a protection, or hand rows to another rule.
func CheckSubject(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, subject *policy.Subject) error {
	return withBinder(ctx, pool, p, time.Now(), func(b *binder) error {
		if _, err := b.bindAll(ctx, map[string]error{}); err != nil {
			return err
		}
		readings, err := b.allReadings(ctx)
		for i := 0; err == nil && i < len(subject.Appearances); i++ {
			err = b.checkEntry(ctx, subject.Appearances[i], readings)
		}
		return err
	})
}

func (b *binder) checkEntry(ctx context.Context, entry policy.Appearance, readings []reading) error {
	table, err := b.findIfAny(ctx, entry.Table, nil)
	for i := 0; table != nil && i < len(entry.Set); i++ {
		column := entry.Set[i].Column
		w := Write{Effect: Changes, Table: table, Columns: reads.WithDerived(table, []string{column.Name})}
		for _, x := range readings {
			keeps := x.purpose == protects && !x.rule.Redacts() && !b.mayChange(&Rule{}, x) || len(x.heirs) > 0
			if keeps && w.Alters(x.table, x.columns) {
				return column.At.Errorf("erasing changes column %s of %s, by which %s keeps rows, so another rule could then remove them: "+
					"leave that column out of set, or have the rule go by another", reads.Share(w.Columns, x.columns), table, x)
			}
		}
	}
	return err
}

// checkOwnsRows refuses a rule to which the rules above it leave no row.
func (b *binder) checkOwnsRows(ctx context.Context, rule *Rule) error {
	var taken []string
	var last *Rule
	for _, other := range b.rules {
		if rule.Redacts() || other.Redacts() || !other.Table().Contains(rule.Table().OID) {
			continue
		}
		switch {
		case other.Where == nil:
			return rule.At.Errorf("rule %q could own no row, since rule %q owns all of %s: give that rule a where, or put this one first",
				rule.Name, other.Name, rule.Table())
		case rule.Where != nil && rule.Where.SQL == other.Where.SQL && !b.policy.Erases:
			return rule.At.Errorf("rule %q could own no row, since rule %q on line %d has the same where: %s", rule.Name, other.Name, other.At.Line, oneOwner)
		case other.Table().Name == rule.Table().Name && !rule.where.Excludes(other.where):
			taken, last = append(taken, other.Where.SQL), other
		}
	}
	// A constant where is how people switch a rule off.
	if b.policy.Erases || rule.Origin != "" || rule.Where == nil && taken == nil || rule.Where != nil && len(rule.reads[rule.Where].Own) == 0 {
		return nil
	}
	var conditions []string
	if rule.Where != nil {
		conditions = append(conditions, "("+rule.Where.SQL+")")
	}
	if taken != nil {
		conditions = append(conditions, "(("+strings.Join(taken, ") OR (")+")) IS NOT TRUE")
	}
	never, err := b.analyzer.Never(ctx, rule.Table(), cond.And(conditions...))
	switch {
	case !never || err != nil:
		return err
	case last == nil:
		return rule.Where.At.Errorf("rule %q could own no row, since its where contradicts itself: correct it", rule.Name)
	}
	return rule.At.Errorf("rule %q could own no row, since its where matches none that the rules up to %q on line %d leave: %s", rule.Name, last.Name, last.At.Line, oneOwner)
}

const oneOwner = "the first rule that matches a row owns it, so put the narrower rule first, or make one rule of the two"
