package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// ExactBlocks is the size of table, 1 GB, up to which a preview counts every row.
	ExactBlocks = 1 << 17
	// previewBlocks is how much of a larger table it reads instead: 64 MB.
	previewBlocks = 1 << 13
)

// Preview says what a run of one rule would do.
type Preview struct {
	Rule   string    `json:"rule"`
	Action string    `json:"action"`
	Cutoff time.Time `json:"cutoff"`
	// Counted is false if the role cannot see all the rows that decide what is due.
	Counted bool `json:"counted"`
	// Estimated means that the counts and ages come from a sample.
	Estimated bool `json:"estimated"`
	// Bound is "at least" or "about" where the counts depend on what else the run does. A warning says how.
	Bound     string     `json:"bound,omitempty"`
	Tables    []TableDue `json:"tables"`
	Kept      job.Kept   `json:"kept"`
	OldestDue time.Time  `json:"oldest_due,omitzero"`
	NewestDue time.Time  `json:"newest_due,omitzero"`
	// Unlinked counts the rows that would stay, and lose a reference.
	Unlinked int64 `json:"unlinked,omitempty"`
	// Unowned counts old rows that no rule owns.
	Unowned      int64         `json:"unowned"`
	ReferencedBy []Referrer    `json:"referenced_by,omitempty"`
	Technique    string        `json:"technique"`
	Routes       []RouteChoice `json:"routes"`
	// Switch is nil in a rule that allows none.
	Switch         *SwitchChoice  `json:"switch,omitempty"`
	SQL            string         `json:"sql"`
	MissingIndexes []MissingIndex `json:"missing_indexes,omitempty"`
	Warnings       []string       `json:"warnings,omitempty"`
	// Obstacles would make the rule fail.
	Obstacles []string `json:"obstacles,omitempty"`
}

// TableDue counts the rows that would go from one table.
type TableDue struct {
	Table string `json:"table"`
	Due   int64  `json:"due"`
}

// Referrer counts the old units that one table keeps in place.
type Referrer struct {
	Table string `json:"table"`
	// Key names the foreign key, if one keeps them.
	Key string `json:"key,omitempty"`
	// Columns are the key's columns in the referring table.
	Columns []string `json:"columns,omitempty"`
	Units   int64    `json:"units"`
}

// RouteChoice is the technique for one leaf, and the reason for it.
type RouteChoice struct {
	Table     string `json:"table"`
	Technique string `json:"technique"`
	Why       string `json:"why"`
}

// Preview counts with the SQL that a run would use, in one read-only snapshot. Unless exact is
// set, it estimates for a table of more than ExactBlocks.
func (r *Rule) Preview(ctx context.Context, pool *pgxpool.Pool, exact bool) (Preview, error) {
	var preview Preview
	err := postgres.RetryOnLockTimeout(ctx, func() error {
		preview = Preview{
			Rule: r.Name, Action: string(r.Action), Cutoff: r.Cutoff, Counted: !r.unreadable, Routes: []RouteChoice{},
			MissingIndexes: r.MissingIndexes(), Warnings: r.warnings(), Obstacles: slices.Clone(r.Obstacles),
		}
		for _, name := range r.TableNames() {
			preview.Tables = append(preview.Tables, TableDue{Table: name})
		}
		if r.unreadable {
			return nil
		}
		return postgres.Read(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) error { return r.preview(ctx, tx, exact, &preview) })
	})
	if err != nil {
		return preview, fmt.Errorf("plan rule %s: %w", r.Name, postgres.ExplainLockTable(err))
	}
	return preview, nil
}

func (r *Rule) preview(ctx context.Context, tx pgx.Tx, exact bool, preview *Preview) error {
	holds, err := ledger.HoldsIfAny(ctx, tx)
	if err != nil {
		return err
	}
	ahead := newForecast(holds)
	q := ahead.query(r)
	if err := r.Under(ahead.holds).previewRoutes(ctx, tx, preview); err != nil {
		return err
	}
	blocks, err := r.blocks(ctx, tx)
	if err != nil {
		return err
	}
	share := 1.0
	if !exact && blocks > ExactBlocks {
		share, preview.Estimated = previewBlocks/float64(blocks), true
	}
	uncounted := ahead.uncounted(r, r.Root)
	err = r.eachPart(ctx, tx, share, func(scope Scope) error {
		scope.where = uncounted
		return q.previewCounts(ctx, tx, scope, ahead, preview)
	})
	if err != nil {
		return err
	}
	if err := ahead.explainBound(ctx, tx, q, preview); err != nil {
		return err
	}
	err = q.tryRedaction(ctx, tx, share)
	if refusal, ok := errors.AsType[*policy.Error](err); ok {
		preview.Obstacles = append(preview.Obstacles, refusal.Error())
	} else if err != nil {
		return err
	}
	preview.scale(1 / share)
	for i, referrer := range preview.ReferencedBy {
		preview.ReferencedBy[i].Columns = r.keyColumns(referrer.Table, referrer.Key)
	}
	if due := preview.Tables[0].Due; r.MaxRows != nil && due > *r.MaxRows {
		preview.Obstacles = append(preview.Obstacles, r.MaxRowsError().Error())
		r.tooManyDue = true
	}
	return nil
}

// MaxRowsError is the reason of a rule that has more due than its max_rows.
func (r *Rule) MaxRowsError() error {
	return fmt.Errorf("more than max_rows (%d) rows of %s are due, so none goes: check the rule with ebb plan, then raise max_rows",
		*r.MaxRows, r.Table())
}

func (q *Query) previewRoutes(ctx context.Context, tx pgx.Tx, preview *Preview) error {
	routes, err := q.Routes(ctx, tx)
	if err != nil || len(routes) == 0 {
		return err
	}
	if err := q.ChooseDrops(ctx, tx, routes); err != nil {
		return err
	}
	preview.Technique = Techniques(routes)
	for _, route := range routes {
		preview.Routes = append(preview.Routes, RouteChoice{route.Leaf.Display, string(route.Technique), route.Why})
	}
	scope := q.InSlice(routes[0].Slice)
	if !q.IsLoneTable() {
		preview.SQL = q.Lock(scope).SQL + ";\n"
	}
	if !q.IsLoneTable() || q.Archives() {
		scope = q.ToDelete([]RowID{{Leaf: routes[0].Leaf.OID}})
	}
	if q.Redacts() {
		preview.SQL += q.Redact(scope).SQL + ";"
	} else {
		preview.SQL += q.Delete(scope, nil, ParentsFirst).SQL + ";"
	}
	return nil
}

// previewCounts adds one part of the table to a preview.
func (q *Query) previewCounts(ctx context.Context, tx pgx.Tx, scope Scope, ahead *forecast, preview *Preview) error {
	if len(q.guards()) > 0 {
		kept, _, err := q.CountKept(ctx, tx, scope)
		if err != nil {
			return err
		}
		preview.Kept.Add(kept)
	}
	ageless, err := q.age.CountAgeless(ctx, tx, q.ownedIn(scope))
	if err != nil {
		return err
	}
	preview.Kept.NoAge += ageless.Rows
	if ageless.Note != "" && !slices.Contains(preview.Warnings, ageless.Note) {
		preview.Warnings = append(preview.Warnings, ageless.Note)
	}
	if q.Where != nil && q.HasAge() && !q.Redacts() {
		unowned, err := q.countUnowned(ctx, tx, scope)
		if err != nil {
			return err
		}
		preview.Unowned += unowned
	}
	for _, ref := range q.referenced {
		units, err := count(ctx, tx, scope, and(q.candidates(scope, q.ownGuards()...), ref.sql))
		if err != nil {
			return err
		}
		preview.addReferrer(ref.table.Display, ref.key, units)
	}
	tied, err := q.allBlocked(ctx, tx, scope)
	if err != nil {
		return err
	}
	preview.Kept.Referenced += int64(len(tied))
	preview.addReferrer(q.insiderNames(), "", int64(len(tied)))
	return q.previewDue(ctx, tx, scope, tied, ahead, preview)
}

// countUnowned counts the old rows that no rule matches. Peers with one age and period share the answer.
func (q *Query) countUnowned(ctx context.Context, tx pgx.Tx, scope Scope) (units int64, err error) {
	first := q.peers[0]
	key := fmt.Sprint(scope.from, q.old(), len(q.peers))
	if known, ok := first.unowned.Load(key); ok {
		return known.(int64), nil
	}
	if units, err = count(ctx, tx, scope, and(q.old(), unmatched(q.peers, q.Alias(), q.Table()))); err == nil {
		first.unowned.Store(key, units)
	}
	return units, err
}

func (q *Query) previewDue(ctx context.Context, tx pgx.Tx, scope Scope, tied []RowID, ahead *forecast, preview *Preview) error {
	where, args := q.dueBut(scope, tied)
	var units int64
	var oldest, newest Point
	if len(args) == 0 {
		args = []any{postgres.Once}
	}
	err := tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*), %s FROM %s WHERE %s", q.age.Span(q.age.SQL), scope.from, where), args...).
		Scan(&units, &oldest, &newest)
	if err != nil || units == 0 {
		return err
	}
	if q.HasAge() && (preview.OldestDue.IsZero() || q.Moment(oldest).Before(preview.OldestDue)) {
		preview.OldestDue = q.Moment(oldest)
	}
	if q.HasAge() && q.Moment(newest).After(preview.NewestDue) {
		preview.NewestDue = q.Moment(newest)
	}
	if len(q.Touched()) == 1 {
		preview.Tables[0].Due += units
		return nil
	}
	// A sample is small enough to look its children up, as a batch does.
	scope.byPlace = preview.Estimated
	counts := make([]string, len(q.Tables))
	for slot := range counts {
		counts[slot] = q.countOf(slot, scope, func(node *Node) string { return ahead.uncounted(q.Rule, node) })
	}
	if q.unlinked != nil {
		counts = append(counts, q.countUnlinked(scope))
	}
	var due []int64
	if err := tx.QueryRow(ctx, q.unitSets(scope, where)+" SELECT ARRAY["+strings.Join(counts, ", ")+"]", args...).Scan(&due); err != nil {
		return err
	}
	for slot := range q.Tables {
		preview.Tables[slot].Due += due[slot]
	}
	if q.unlinked != nil {
		preview.Unlinked += due[len(q.Tables)]
	}
	return nil
}

func (r *Rule) insiderNames() string {
	var names []string
	for _, node := range r.Nodes {
		for _, other := range node.insiders {
			names = append(names, other.table.Display)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

func (p *Preview) addReferrer(table, key string, units int64) {
	i := slices.IndexFunc(p.ReferencedBy, func(known Referrer) bool { return known.Table == table && known.Key == key })
	switch {
	case i >= 0:
		p.ReferencedBy[i].Units += units
	case units > 0:
		p.ReferencedBy = append(p.ReferencedBy, Referrer{Table: table, Key: key, Units: units})
	}
}

func (p *Preview) scale(factor float64) {
	counts := []*int64{&p.Kept.Held, &p.Kept.Referenced, &p.Kept.Unless, &p.Kept.NoAge, &p.Kept.Newest, &p.Kept.Rejected, &p.Unlinked, &p.Unowned}
	for i := range p.Tables {
		counts = append(counts, &p.Tables[i].Due)
	}
	for i := range p.ReferencedBy {
		counts = append(counts, &p.ReferencedBy[i].Units)
	}
	scaleAll(counts, factor)
}

func (r *Rule) warnings() []string {
	warnings := r.Cautions()
	if r.Redacts() {
		return warnings
	}
	for _, table := range r.Tables {
		for _, column := range table.Columns {
			if column.BaseType == pgtype.OIDOID {
				warnings = append(warnings, fmt.Sprintf("column %s of %s may name large objects, which stay in the database when their rows go: "+
					"remove them with vacuumlo, or with a lo_manage trigger", column.Name, table))
			}
		}
		i := slices.IndexFunc(table.Members, func(m catalog.Member) bool { return len(m.OnDelete) > 0 })
		if i >= 0 {
			member := table.Members[i]
			warnings = append(warnings, fmt.Sprintf("%s has delete triggers (%s): ebb neither counts nor archives what they change",
				member, strings.Join(member.OnDelete, ", ")))
		}
	}
	return warnings
}
