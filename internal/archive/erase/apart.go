package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/archive/secret"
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

// ruleThat finds a rule with some action for which is holds of one of its tables, or returns nil. above is that table's parent in the rule, if any.
func (s *subject) ruleThat(action policy.Action, is func(rule *policy.Rule, table, above policy.TableName) bool) *policy.Rule {
	var visit func(rule *policy.Rule, table, above policy.TableName, children []policy.Child) bool
	visit = func(rule *policy.Rule, table, above policy.TableName, children []policy.Child) bool {
		return is(rule, table, above) || slices.ContainsFunc(children, func(child policy.Child) bool { return visit(rule, child.Table, table, child.Children) })
	}
	for _, rule := range s.policy.Rules {
		if rule.Action == action && !rule.Keep.Forever && visit(&rule, rule.Table, policy.TableName{}, rule.Children) {
			return &rule
		}
	}
	return nil
}

// archiverApart finds a rule that archives a link's rows without their parents, unless the subject finds them by a column of their own too.
func (s *subject) archiverApart(l *link) *policy.Rule {
	if !s.needsMarks(l) || slices.ContainsFunc(s.places, func(at *place) bool { return at != l.of && at.table.OID == l.table.OID }) {
		return nil
	}
	return s.ruleThat(policy.ActionArchive, func(_ *policy.Rule, table, above policy.TableName) bool {
		return means(table, l.table) && !means(above, l.parent)
	})
}

// findCutOff finds the children that the policy itself puts out of an erasure's reach.
func (g *gapFinder) findCutOff(context.Context) error {
	for _, l := range g.links {
		archiver := g.archiverApart(l)
		if archiver == nil || slices.ContainsFunc(g.found, func(gap Gap) bool { return gap.Table.OID == l.table.OID }) {
			continue
		}
		if how := g.howParentsGo(l, archiver); how != "" {
			g.found = append(g.found, Gap{
				Table: l.table.Relation, CutOff: true,
				Why:    fmt.Sprintf("is archived by rule %s apart from %s, which %s, and then no erasure can tell whose the archived rows are", archiver.Name, l.parent, how),
				Remedy: fmt.Sprintf("archive the two as one unit, or list %s under the subject by a column of its own", l.table),
			})
		}
	}
	return nil
}

// howParentsGo says which rule takes a link's parents away before the children that another has archived, or returns "".
func (s *subject) howParentsGo(l *link, archiver *policy.Rule) string {
	takes := func(rule *policy.Rule, table, _ policy.TableName) bool {
		return means(table, l.parent) || rule.Cascade && means(table, l.of.table)
	}
	if rule := s.ruleThat(policy.ActionDelete, takes); rule != nil {
		return fmt.Sprintf("rule %s deletes with no copy", rule.Name)
	}
	if rule := s.ruleThat(policy.ActionMove, takes); rule != nil {
		return fmt.Sprintf("rule %s moves away", rule.Name)
	}
	now, children := time.Now(), s.policy.Archive.KeepOf(archiver)
	rule := s.ruleThat(policy.ActionArchive, func(rule *policy.Rule, table, above policy.TableName) bool {
		parents := s.policy.Archive.KeepOf(rule)
		return takes(rule, table, above) && parents != nil && (children == nil || children.Before(now).Before(parents.Before(now)))
	})
	if rule != nil {
		return fmt.Sprintf("rule %s keeps in the archive for a shorter time", rule.Name)
	}
	return ""
}

// outOfReach says which archived rows an erasure may not have found.
func (s *subject) outOfReach() (notes []string) {
	for _, l := range s.links {
		note := fmt.Sprintf("rows of %s are archived apart from %s: the erasure cannot reach any whose parent was deleted before the request was taken up, and those stay", l.table, l.parent)
		if s.archiverApart(l) != nil && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// MarkParents comes before a rule's work. If that can cut children off from people whose requests wait, those get the parents' keys first.
// If it archives rows of their tables, they learn whether those may be a stranger's.
func (in Intake) MarkParents(ctx context.Context, rule *plan.Rule) error {
	if rule.Action == policy.ActionRedact || len(in.Policy.Subjects) == 0 {
		return nil
	}
	ctx = postgres.InTenant(ctx, postgres.Tenant{})
	if rule.Action == policy.ActionArchive {
		if err := in.markFor(ctx, rule, in.requestsInTablesOf, (*subject).newStrangerMarks, "see whose rows this rule archives"); err != nil {
			return err
		}
	}
	return in.markFor(ctx, rule, in.requestsCutBy, (*subject).readNewParentMarks, "have the keys of the parents that this rule parts from their children")
}

// markFor adds what find returns to the marks of the requests that a rule bears on. need says what for, in case the key is missing.
func (in Intake) markFor(ctx context.Context, rule *plan.Rule, choose func(context.Context, *plan.Rule) ([]ledger.Request, error),
	find func(*subject, context.Context) ([][]string, error), need string) error {
	requests, err := choose(ctx, rule)
	if err != nil || len(requests) == 0 {
		return err
	}
	key, err := currentKey(ctx, ledger.New(in.Pool), in.Policy)
	if err != nil {
		return fmt.Errorf("a request to erase someone waits, and must first %s: %w", need, err)
	}
	if unmarked := slices.DeleteFunc(slices.Clone(requests), func(r ledger.Request) bool { return r.MarkedAt != nil }); len(unmarked) > 0 {
		if err := in.encryptAndMark(ctx, unmarked); err != nil {
			return err
		}
		if requests, err = choose(ctx, rule); err != nil {
			return err
		}
	}
	return in.addMarks(ctx, key, requests, find)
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

// isCutBy reports whether a rule archives a subject's children without their parents, or removes parents whose children it may leave behind, live or archived.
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
	links := slices.DeleteFunc(slices.Clone(s.links), func(l *link) bool { return !s.needsMarks(l) })
	if rule.Action == policy.ActionArchive { // its parents stay in the archive for as long as they are needed
		return slices.ContainsFunc(links, func(l *link) bool { return rule.Does(plan.Removes, l.table) && s.archiverApart(l) != nil }), nil
	}
	links = slices.DeleteFunc(links, func(l *link) bool { return !rule.Does(plan.Removes, l.parent) })
	if slices.ContainsFunc(links, func(l *link) bool {
		return s.archiverApart(l) != nil || !l.enforced() && !rule.Does(plan.Removes, l.table)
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

// addMarks gives those of some requests that have been taken up the marks that find returns for their people.
func (in Intake) addMarks(ctx context.Context, key secret.Key, requests []ledger.Request, find func(*subject, context.Context) ([][]string, error)) error {
	var failure error
	marked := slices.DeleteFunc(requests, func(r ledger.Request) bool { return r.MarkedAt == nil })
	err := in.inGroups(ctx, key, marked, markedTogether, func(r *Request, group []ledger.Request) error {
		fresh, err := find(r.subject, ctx)
		for i, own := range marksOfEach(group, fresh) {
			if err == nil && len(own) > 0 {
				err = in.book().AddMarks(ctx, group[i], encrypt(key, group[i].Record(), own))
			}
		}
		// This stops the rule, and says nothing against the requests.
		failure = cmp.Or(failure, err)
		return nil
	})
	return postgres.Discreet(cmp.Or(failure, err))
}
