package search

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/suggest"
)

// Query chooses units of one rule. With no filter it chooses all.
type Query struct {
	Rule string `json:"rule"`
	// Match has values for columns of the primary key and for search fields. A unit must have
	// one of the values for each name.
	Match map[string][]string `json:"match,omitempty"`
	// From and To bound the age. From is included, and To is not.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Run, if set, chooses what that run removed, also with a delete rule. RunBegan tells it from a lost ledger's run of that number.
	Run      int64     `json:"run,omitempty"`
	RunBegan time.Time `json:"run_began,omitzero"`
	// SkipDamaged passes over each segment with a faulty file, where the query would otherwise fail.
	SkipDamaged bool `json:"skip_damaged,omitempty"`
}

func (q Query) includes(age time.Time) bool {
	return (q.From.IsZero() || !age.Before(q.From)) && (q.To.IsZero() || age.Before(q.To))
}

func (q Query) overlaps(m *format.Manifest) bool {
	if q.Run != 0 && (m.Run != q.Run || m.ReadAt.Before(q.RunBegan)) {
		return false
	}
	return (q.From.IsZero() || !m.Newest.Before(q.From)) && (q.To.IsZero() || m.Oldest.Before(q.To))
}

// Pick is the chosen units of one segment.
type Pick struct {
	*Segment
	// Roots are their rows in the first table.
	Roots format.RowSet
	// stale are the rows that were chosen, but have a later form in another segment.
	stale format.RowSet
	// KeyReused means that a later segment has another row under the key of a chosen one.
	KeyReused bool
	// stored is set where the tables have been renamed.
	stored []format.Table
	// conversions change the texts of some columns, by the table's slot and the column's place.
	conversions map[[2]int]func([]byte) []byte
}

// Selection is the answer to a query.
type Selection struct {
	// Picks are in the order in which they were archived, and none is empty.
	Picks []*Pick
	// Skipped is only filled under SkipDamaged.
	Skipped []*format.Fault
	// Notes name the segments that have forms of units which the picks leave out.
	Notes []string
	// Rows counts all rows of the segments that the query reaches, and Stale the chosen units that have a later form.
	Rows, Stale int64
}

// Units counts the chosen units.
func (s *Selection) Units() (units int64) {
	for _, pick := range s.Picks {
		units += pick.Roots.Count()
	}
	return units
}

// Select finds the latest form of each unit that a query chooses. A mistake in the query is a
// *policy.Error, and one in the archive a *Fault.
func (r *Reader) Select(ctx context.Context, q Query) (selection *Selection, err error) {
	for range 3 {
		if selection, err = r.choose(ctx, q, true); !IsOvertaken(err) {
			break
		}
	}
	return selection, err
}

// Check finds the mistakes that Select would find in a query and in the manifests, without the cost of its answer.
func (r *Reader) Check(ctx context.Context, q Query) error {
	_, err := r.choose(ctx, q, false)
	return err
}

func (r *Reader) choose(ctx context.Context, q Query, latestOnly bool) (*Selection, error) {
	if !q.From.IsZero() && !q.To.IsZero() && !q.From.Before(q.To) {
		return nil, policy.Position{}.Errorf("the period is empty: its end is not included, and must be later than its start")
	}
	selection := &Selection{}
	skip := func(faults []*format.Fault, err error) error {
		if err == nil && len(faults) > 0 && !q.SkipDamaged {
			return faults[0]
		}
		selection.Skipped = append(selection.Skipped, faults...)
		return err
	}
	found, err := r.surveyFor(ctx, q)
	if err != nil {
		return nil, err
	}
	if err := skip(found.Faults, nil); err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(slices.Clone(found.Segments), func(s *Segment) bool { return s.Rule != q.Rule })
	if err := r.checkNames(q, own); err != nil {
		return nil, err
	}
	for _, s := range own {
		for slot := 0; slot < len(s.Tables) && q.overlaps(s.Manifest); slot++ {
			selection.Rows += s.Offered(slot).Count()
		}
		if s.Entry != nil && s.Entry.State == ledger.SegmentSealed && q.overlaps(s.Manifest) && s.Offered(0).Count() < s.Tables[0].Rows {
			selection.Notes = append(selection.Notes, fmt.Sprintf("segment %s also has units that were live at a reindex, some in another form or with other children, "+
				"and this leaves them out: read them in %s", s.Segment, s.Tables[0].Path))
		}
	}
	m := &matcher{Reader: r, query: q, segments: own, parsed: map[typedText][]byte{}}
	picks := make([]*Pick, len(own))
	err = skip(InParallel(ctx, len(own), func(ctx context.Context, i int) error {
		roots, err := m.match(ctx, own[i])
		if err == nil {
			picks[i] = &Pick{Segment: own[i], Roots: roots}
		}
		return err
	}))
	if err != nil {
		return nil, err
	}
	empty := func(pick *Pick) bool { return pick == nil || pick.Roots.Count() == 0 }
	picks = slices.DeleteFunc(picks, empty)
	if err := r.allowance.admit(picks); err != nil {
		return nil, err
	}
	if latestOnly {
		err = skip(r.dropStale(ctx, picks, found.Segments))
	}
	for _, pick := range picks {
		selection.Stale += pick.stale.Count()
	}
	selection.Picks = slices.DeleteFunc(picks, empty)
	return selection, err
}

// surveyFor shows delete rules' copies to an undo, and to nothing else.
func (r *Reader) surveyFor(ctx context.Context, q Query) (*Inventory, error) {
	if q.Run != 0 {
		return r.Survey(ctx, r.rulesOnTableOf(q.Rule)...)
	}
	found, err := r.surveyRule(ctx, q.Rule)
	if err != nil {
		return nil, err
	}
	found.Segments = slices.DeleteFunc(found.Segments, func(s *Segment) bool { return s.Undo })
	if rule := r.policy.Rule(q.Rule); rule != nil && rule.KeepsUndo() && !slices.ContainsFunc(found.Segments, func(s *Segment) bool { return s.Rule == q.Rule }) {
		return nil, policy.Position{}.Errorf("rule %q deletes, and its copies serve only to undo a run: use ebb undo RUN --rule %[1]s", q.Rule)
	}
	return found, nil
}

// rulesOnTableOf lists a rule, and the others that write segments of its table.
func (r *Reader) rulesOnTableOf(name string) []string {
	rules, rule := []string{name}, r.policy.Rule(name)
	for _, other := range r.policy.Around(name).Rules {
		if rule != nil && other.Copies() && other.Name != name && other.Table.Name == rule.Table.Name {
			rules = append(rules, other.Name)
		}
	}
	return rules
}

// surveyRule also reads the other rules on the rule's table, since one of them may have a unit's latest form.
func (r *Reader) surveyRule(ctx context.Context, name string) (*Inventory, error) {
	var known []string
	for _, other := range r.policy.Around(name).Rules {
		if other.Copies() {
			known = append(known, other.Name)
		}
	}
	if name != "" && !strings.ContainsAny(name, `/\`) && name[0] != '.' {
		// A rule that has left the policy still has its segments.
		found, err := r.Survey(ctx, r.rulesOnTableOf(name)...)
		if err != nil || slices.Contains(known, name) || len(found.Faults) > 0 ||
			slices.ContainsFunc(found.Segments, func(s *Segment) bool { return s.Rule == name }) {
			return found, err
		}
	}
	if template := r.policy.Written(name); template != nil && template.Schemas != nil {
		return nil, policy.Position{}.Errorf("rule %q has an archive for each tenant: name one, as in --rule %[1]s.SCHEMA", name)
	}
	hint := suggest.Hint(name, known)
	if hint == "" {
		hint = ": ebb archive list shows the rules that it has"
	}
	return nil, policy.Position{}.Errorf("the archive has no rule %q%s", name, hint)
}

// Names lists the key columns and search fields by which a rule's units can be found.
func (r *Reader) Names(ctx context.Context, rule string) ([]string, error) {
	found, err := r.surveyFor(ctx, Query{Rule: rule})
	if err != nil {
		return nil, err
	}
	return r.namesIn(rule, slices.DeleteFunc(found.Segments, func(s *Segment) bool { return s.Rule != rule })), nil
}

func (r *Reader) namesIn(ruleName string, segments []*Segment) (known []string) {
	if rule := r.policy.Rule(ruleName); rule != nil {
		for _, field := range rule.Search {
			known = append(known, field.Name)
		}
	}
	for _, segment := range segments {
		known = append(known, segment.Tables[0].Key...)
		if segment.Search != nil {
			known = append(known, segment.Search.Table().ColumnNames()[format.SearchFirstField:]...)
		}
	}
	slices.Sort(known)
	return slices.Compact(known)
}

func (r *Reader) checkNames(q Query, segments []*Segment) error {
	known := r.namesIn(q.Rule, segments)
	for _, name := range slices.Sorted(maps.Keys(q.Match)) {
		if len(segments) > 0 && !slices.Contains(known, name) {
			return policy.Position{}.Errorf("rule %s has no key column or search field %q: use one of [%s], or add it to the rule's search and run ebb archive reindex",
				q.Rule, name, strings.Join(known, ", "))
		}
	}
	return nil
}

// roots returns the rows of the first table that are the roots of offered units.
func (r *Reader) roots(ctx context.Context, s *Segment) (format.RowSet, error) {
	if !s.Nests() || s.Search == nil {
		return s.Offered(0), nil
	}
	var roots format.RowSet
	err := s.ScanSearch(ctx, r.Store, func(root int, _ parquet.Value) { roots.Add(root) })
	return roots.Within(s.Offered(0)), err
}

// scanAges shows the ages of some units, within the segment's bounds, which an infinity would leave.
func (r *Reader) scanAges(ctx context.Context, s *Segment, root *format.DataFile, rows format.RowSet, see func(root int, age time.Time)) error {
	if s.Age == nil && s.Search == nil {
		for n := range rows.All() {
			see(n, s.Oldest)
		}
		return nil
	}
	if s.Age == nil {
		return s.ScanSearch(ctx, r.Store, func(root int, age parquet.Value) {
			if rows.Has(root) {
				see(root, time.UnixMicro(age.Int64()).UTC())
			}
		})
	}
	momentOf, err := s.Age.Reader(s.Tables[0])
	if err != nil {
		return err
	}
	places, _ := s.Tables[0].Places(s.Age.Column)
	return root.Scan(ctx, places, rows, func(n int, values []parquet.Value) error {
		switch age := momentOf(values[0]); {
		case age.Before(s.Oldest):
			see(n, s.Oldest)
		case age.After(s.Newest):
			see(n, s.Newest)
		default:
			see(n, age)
		}
		return nil
	})
}
