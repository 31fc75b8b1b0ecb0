package erase

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// subject is a policy's subject, bound to the tables as they are and to some people.
type subject struct {
	*policy.Subject
	pool   *pgxpool.Pool
	policy *policy.Policy
	ids    []string
	ring   *keyring
	places []*place
	// links has every link of every place.
	links []*link
	// steps is the work on the live tables, in an order that their keys allow.
	steps []*step
}

// place is one table in which the people appear.
type place struct {
	*policy.Appearance
	lookup
	exactType string
	textual   bool
	children  []*link
}

// link leads from a parent's rows to their children. Its lookup finds them by the keys of erased parents.
type link struct {
	policy.Child
	lookup
	parent        *catalog.Table
	parentColumns []string
	children      []*link
}

// keyName stands for the parent's columns in a keyring.
func (l *link) keyName() string { return l.parent.Display + " " + strings.Join(l.parentColumns, " ") }

// enforced reports whether a foreign key keeps the live children from outlasting their parent.
func (l *link) enforced() bool {
	return slices.ContainsFunc(l.parent.Inbound, func(key catalog.ForeignKey) bool {
		return key.From == l.table.OID && slices.Equal(key.FromColumns, l.columns) && slices.Equal(key.ToColumns, l.parentColumns)
	})
}

// step is a rule that the engine plans for one lookup.
type step struct {
	*lookup
	source policy.Rule
	// plan is nil in a step that retains.
	plan *plan.Rule
	// place is nil in a step for children whose parents were in the archive.
	place *place
}

func bind(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, source *policy.Subject, ids []string, ring *keyring) (*subject, error) {
	s := &subject{Subject: source, pool: pool, policy: p, ids: ids, ring: ring}
	err := postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		s.places = nil
		tables := catalog.New(tx)
		for i := range source.Appearances {
			at, err := bindPlace(ctx, tx, tables, &source.Appearances[i])
			if err != nil {
				return err
			}
			at.setting, s.places = fmt.Sprint("ebb.ids_", i), append(s.places, at)
		}
		return nil
	})
	if err == nil {
		err = s.planSteps(ctx)
	}
	if err == nil && len(ids) > 0 {
		err = s.spellIDs(ctx)
	}
	return s, err
}

// Check returns what keeps a subject from being erased in this database, or nil.
func Check(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, source *policy.Subject) error {
	s, err := bind(ctx, pool, p, source, nil, newKeyring())
	if err != nil {
		return err
	}
	return cmp.Or(s.obstacle(), s.checkAgainstRules(ctx))
}

// checkAgainstRules refuses a subject whose redactions would change what a rule keeps rows by. Each tenant's rules are planned apart.
func (s *subject) checkAgainstRules(ctx context.Context) error {
	var schemas []string
	for _, at := range s.places {
		if at.Erase == policy.EraseRedact {
			schemas = append(schemas, "")
			if s.policy.IsTenant(at.table.Schema) {
				schemas = append(schemas, at.table.Schema)
			}
		}
	}
	for _, schema := range slices.Compact(slices.Sorted(slices.Values(schemas))) {
		ctx, part := s.policy.Apart(ctx, schema)
		if err := plan.CheckSubject(ctx, s.pool, part, s.Subject); err != nil {
			return err
		}
	}
	return nil
}

// working lists the steps that change rows.
func (s *subject) working() []*step { return slices.DeleteFunc(slices.Clone(s.steps), (*step).retains) }

func (s *subject) obstacle() error {
	for _, each := range s.working() {
		if err := each.plan.Check(); err != nil {
			return each.source.At.Errorf("%v", err)
		}
	}
	return nil
}

func bindPlace(ctx context.Context, tx pgx.Tx, tables *catalog.Catalog, source *policy.Appearance) (at *place, err error) {
	at = &place{Appearance: source}
	if at.table, err = resolve.Table(ctx, tables, source.Table); err != nil {
		return nil, err
	}
	var typeOID uint32
	if source.ByColumn != nil {
		column, err := resolve.Column(at.table, *source.ByColumn)
		if err != nil {
			return nil, err
		}
		at.columns, at.exactType, typeOID = []string{column.Name}, column.Type, column.BaseType
		at.terms = columnTerms(at.table, at.columns)
	} else {
		read, err := reads.New(tx, tables).Of(ctx, at.table, at.table.Name, source.ByExpression.SQL)
		if err != nil {
			return nil, err
		}
		if len(read.Sources) > 0 {
			return nil, source.ByExpression.At.Errorf("by cannot read other rows, which may have left the database: list %s among the children of their table", at.table)
		}
		if typeOID, err = resolve.TypeOf(ctx, tx, at.table, "by", *source.ByExpression); err != nil {
			return nil, err
		}
		at.terms = []string{"(" + source.ByExpression.SQL + ")"}
	}
	at.types = make([]string, 1)
	err = tx.QueryRow(ctx, `SELECT format_type(oid, -1), typcategory = 'S' FROM pg_type WHERE oid = $1`, typeOID).Scan(&at.types[0], &at.textual)
	at.exactType = cmp.Or(at.exactType, at.types[0])
	return at, err
}

func (s *subject) newStep(by *lookup, name policy.TableName, where string) *step {
	return &step{lookup: by, source: policy.Rule{
		Name: fmt.Sprintf("%s/%d", s.Name, len(s.steps)+1), Table: name, Action: policy.ActionDelete, Branch: policy.BranchData,
		Where: &policy.Fragment{SQL: where, At: name.At}, Pace: policy.Pace{Workers: 1, BatchRows: batchUnits}, At: name.At,
	}}
}

// planSteps plans one rule for each place. Only the plan tells how children hang on their parents, so those
// that may have outlasted a parent in the archive are planned in a second go.
func (s *subject) planSteps(ctx context.Context) error {
	for _, at := range s.places {
		next := s.newStep(&at.lookup, at.Table, at.where())
		next.place, next.source.Children = at, at.Children
		switch at.Erase {
		case policy.EraseRedact:
			next.source.Action, next.source.Set, next.source.Done = policy.ActionRedact, at.Set, at.Done
		case policy.EraseRetain:
			next.source.Action, next.source.Keep.Forever = "", true
		}
		s.steps = append(s.steps, next)
	}
	if err := s.buildPlans(ctx); err != nil {
		return err
	}
	for _, each := range s.steps {
		if each.place.Erase != policy.EraseDelete {
			continue
		}
		var err error
		if each.place.children, err = s.bindLinks(ctx, each.plan, each.plan.Root, each.place.Children); err != nil {
			return err
		}
	}
	s.loadParentKeys()
	for _, l := range s.links {
		if !l.enforced() && len(l.values) > 0 {
			orphans := s.newStep(&l.lookup, l.Table, fmt.Sprintf("%s AND NOT EXISTS (SELECT FROM %s AS ebb_parent WHERE (%s) = (%s))",
				l.where(), l.parent.SQL(), postgres.Idents("ebb_parent", l.parentColumns), l.compared()))
			if l.Where != nil {
				orphans.source.Where.SQL += " AND (" + l.Where.SQL + ")"
			}
			orphans.source.Children, s.steps = l.Children, append(s.steps, orphans)
		}
	}
	return s.orderSteps(ctx)
}

func (s *subject) bindLinks(ctx context.Context, rule *plan.Rule, parent *plan.Node, children []policy.Child) (links []*link, err error) {
	for i, node := range parent.Children {
		l := &link{Child: children[i], parent: parent.Table}
		if rule.FilterReadsOtherRows(node) {
			return nil, l.Where.At.Errorf("in a subject, a child's where cannot read other rows, which may have left the database: use the child's own columns")
		}
		l.table, l.setting = node.Table, fmt.Sprint("ebb.keys_", len(s.links))
		l.columns, l.parentColumns = node.JoinColumns()
		live, err := search.NewLive(ctx, s.pool, l.parent)
		if err != nil {
			return nil, err
		}
		l.terms, l.types = columnTerms(l.table, l.columns), live.Types(l.parentColumns)
		links, s.links = append(links, l), append(s.links, l)
		if l.children, err = s.bindLinks(ctx, rule, node, l.Children); err != nil {
			return nil, err
		}
	}
	return links, nil
}

// loadParentKeys has each link look for the keys that are known by now.
func (s *subject) loadParentKeys() {
	for _, l := range s.links {
		l.values = s.ring.of(l.keyName())
	}
}

func (st *step) retains() bool { return st.source.Keep.Forever }

// awaits reports whether another step must come first: it redacts, or removes rows that refer to this one's.
func (st *step) awaits(other *step) bool {
	if st == other || st.retains() || other.retains() || st.source.Redacts() {
		return false
	}
	return other.source.Redacts() || slices.ContainsFunc(st.plan.Tables, func(table *catalog.Table) bool {
		return slices.ContainsFunc(table.Inbound, func(key catalog.ForeignKey) bool {
			return slices.ContainsFunc(other.plan.Tables, func(from *catalog.Table) bool { return from.Overlaps(key.From) })
		})
	})
}

// orderSteps keeps the policy's order where keys say nothing, or refer in a ring.
func (s *subject) orderSteps(ctx context.Context) error {
	if len(s.steps) > len(s.places) {
		if err := s.buildPlans(ctx); err != nil {
			return err
		}
	}
	var ordered []*step
	for left := slices.Clone(s.steps); len(left) > 0; {
		i := max(0, slices.IndexFunc(left, func(st *step) bool { return !slices.ContainsFunc(left, st.awaits) }))
		ordered = append(ordered, left[i])
		left = slices.Delete(left, i, i+1)
	}
	if slices.Equal(ordered, s.steps) {
		return nil
	}
	s.steps = ordered
	return s.buildPlans(ctx)
}

// buildPlans makes a policy of the steps. Retained rows come first in it, and so belong to no step that deletes.
// The user's rules follow and own nothing: a held row keeps the children that any of them gives it.
func (s *subject) buildPlans(ctx context.Context) error {
	made := &policy.Policy{File: s.policy.File, Erases: true}
	for _, retained := range []bool{true, false} {
		for _, each := range s.steps {
			if each.retains() == retained {
				made.Rules = append(made.Rules, each.source)
			}
		}
	}
	for _, rule := range s.policy.Rules {
		if len(rule.Children) > 0 || rule.Cascade {
			made.Rules = append(made.Rules, policy.Rule{
				Name: rule.Name, Table: rule.Table, Action: policy.ActionDelete, Where: &policy.Fragment{SQL: "false"},
				Children: rule.Children, Cascade: rule.Cascade, To: rule.To, Origin: rule.Origin, At: rule.At,
			})
		}
	}
	var chosen []*policy.Rule
	working := s.working()
	for _, each := range working {
		chosen = append(chosen, made.Rule(each.source.Name))
	}
	now, err := plan.AsOf(ctx, s.pool, time.Time{})
	if err != nil {
		return err
	}
	planned, broken, err := plan.BuildEach(ctx, s.pool, made, chosen, now)
	for _, each := range s.steps {
		err = cmp.Or(err, broken[each.source.Name])
	}
	for i := 0; err == nil && i < len(working); i++ {
		working[i].plan = planned[i]
	}
	return err
}
