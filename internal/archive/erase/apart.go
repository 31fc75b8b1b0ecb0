package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// A child that is archived apart from its parent is nobody's once that parent is deleted with no copy.

func means(name policy.TableName, table *catalog.Table) bool {
	return slices.ContainsFunc(table.Members, func(member catalog.Member) bool { return name.MayMean(member.Schema, member.Name) })
}

// ruleThat names a rule with some action for which is holds of one of its tables, or returns "". above is that table's parent in the rule, if any.
func (s *subject) ruleThat(action policy.Action, is func(rule *policy.Rule, table, above policy.TableName) bool) string {
	var visit func(rule *policy.Rule, table, above policy.TableName, children []policy.Child) bool
	visit = func(rule *policy.Rule, table, above policy.TableName, children []policy.Child) bool {
		return is(rule, table, above) || slices.ContainsFunc(children, func(child policy.Child) bool { return visit(rule, child.Table, table, child.Children) })
	}
	for _, rule := range s.policy.Rules {
		if rule.Action == action && !rule.Keep.Forever && visit(&rule, rule.Table, policy.TableName{}, rule.Children) {
			return rule.Name
		}
	}
	return ""
}

// archiverApart names a rule that archives a link's rows without their parents, unless the subject finds them by a column of their own too.
func (s *subject) archiverApart(l *link) string {
	if l.unlinks != nil || slices.ContainsFunc(s.places, func(at *place) bool { return at != l.of && at.table.OID == l.table.OID }) {
		return ""
	}
	return s.ruleThat(policy.ActionArchive, func(_ *policy.Rule, table, above policy.TableName) bool {
		return means(table, l.table) && !means(above, l.parent)
	})
}

// findCutOff finds the children that the policy itself puts out of an erasure's reach.
func (g *gapFinder) findCutOff(context.Context) error {
	for _, l := range g.links {
		archiver := g.archiverApart(l)
		deleter := g.ruleThat(policy.ActionDelete, func(rule *policy.Rule, table, _ policy.TableName) bool {
			return means(table, l.parent) || rule.Cascade && means(table, l.of.table)
		})
		if archiver == "" || deleter == "" || slices.ContainsFunc(g.found, func(gap Gap) bool { return gap.Table.OID == l.table.OID }) {
			continue
		}
		g.found = append(g.found, Gap{
			Table: l.table.Relation, CutOff: true,
			Why:    fmt.Sprintf("is archived by rule %s apart from %s, which rule %s deletes with no copy, and then no erasure can tell whose the archived rows are", archiver, l.parent, deleter),
			Remedy: fmt.Sprintf("archive the two as one unit, or list %s under the subject by a column of its own", l.table),
		})
	}
	return nil
}

// outOfReach says which archived rows an erasure may not have found.
func (s *subject) outOfReach() (notes []string) {
	for _, l := range s.links {
		note := fmt.Sprintf("rows of %s are archived apart from %s: the erasure cannot reach any whose parent was deleted before the request was taken up, and those stay", l.table, l.parent)
		if s.archiverApart(l) != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// MarkParents comes before a rule's work. If that can cut children off from people whose requests wait, those get the parents' keys first.
func (in Intake) MarkParents(ctx context.Context, rule *plan.Rule) error {
	if rule.Action != policy.ActionDelete || len(in.Policy.Subjects) == 0 {
		return nil
	}
	ctx = postgres.InTenant(ctx, postgres.Tenant{})
	requests, err := in.requestsCutBy(ctx, rule)
	if err != nil || len(requests) == 0 {
		return err
	}
	key, err := currentKey(ctx, ledger.New(in.Pool), in.Policy)
	if err != nil {
		return fmt.Errorf("a request to erase someone waits, and must first have the keys of the rows that this rule deletes: %w", err)
	}
	unmarked := slices.DeleteFunc(slices.Clone(requests), func(r ledger.Request) bool { return r.MarkedAt != nil })
	if len(unmarked) > 0 {
		if err := in.encryptAndMark(ctx, unmarked); err != nil {
			return err
		}
	}
	var failure error
	marked := slices.DeleteFunc(requests, func(r ledger.Request) bool { return r.MarkedAt == nil })
	err = in.inGroups(ctx, key, marked, markedTogether, func(r *Request, group []ledger.Request) error {
		// This stops the rule, and says nothing against the requests.
		failure = cmp.Or(failure, r.addParentMarks(ctx, group))
		return nil
	})
	return postgres.Discreet(cmp.Or(failure, err))
}

func (in Intake) requestsCutBy(ctx context.Context, rule *plan.Rule) (requests []ledger.Request, err error) {
	waiting, err := in.book().WaitingRequests(ctx)
	cut := map[string]bool{}
	for _, r := range waiting {
		if _, known := cut[r.Subject]; !known && err == nil {
			cut[r.Subject], err = in.isCutBy(ctx, r.Subject, rule)
		}
		if cut[r.Subject] {
			requests = append(requests, r)
		}
	}
	return requests, err
}

// isCutBy reports whether a rule deletes parents of a subject whose children it may leave behind, live or archived.
func (in Intake) isCutBy(ctx context.Context, name string, rule *plan.Rule) (bool, error) {
	source, err := in.Policy.Subject(name)
	var s *subject
	if err == nil {
		s, err = bind(ctx, in.Pool, in.Policy, source, newPeople(nil))
	}
	if _, misfit := errors.AsType[*policy.Error](err); misfit || source == nil {
		return false, nil // the request shows as blocked
	} else if err != nil {
		return false, err
	}
	links := slices.DeleteFunc(slices.Clone(s.links), func(l *link) bool { return !s.mayOutlastParent(l) || !rule.Does(plan.Removes, l.parent) })
	if slices.ContainsFunc(links, func(l *link) bool {
		return s.archiverApart(l) != "" || !l.enforced() && !rule.Does(plan.Removes, l.table)
	}) {
		return true, nil
	}
	// A rule that the policy no longer has may have archived them.
	for _, l := range links {
		archives, err := ledger.New(in.Pool).Inventory.ArchivesWith(ctx, append([]uint32{l.table.OID}, l.table.Ancestors...))
		if len(archives) > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
}

// addParentMarks brings the marks of the requests that r was prepared for up to date. It passes over an ID that may have changed hands.
func (r *Request) addParentMarks(ctx context.Context, group []ledger.Request) error {
	fresh, err := r.subject.newParentMarks(ctx)
	if err != nil || len(fresh) == 0 {
		return err
	}
	evidence, err := r.subject.weigh(ctx)
	first := 0
	for i := 0; err == nil && i < len(group); i++ {
		each := group[i]
		own := slices.DeleteFunc(slices.Clone(fresh), func(mark []string) bool {
			person := personOf(mark)
			return person < first || person >= first+each.People || mark[1][:1] == ownParent && !evidence[person].recognises()
		})
		if len(own) > 0 {
			err = r.book.ErasureBook.AddMarks(ctx, each, encrypt(r.key, each.Record(), shiftMarks(own, -first)))
		}
		first += each.People
	}
	return err
}
