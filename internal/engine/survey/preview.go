// Package survey counts what rules would do, and looks for what is wrong with them. It only reads.
package survey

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
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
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
	Switch         *plan.SwitchChoice  `json:"switch,omitempty"`
	SQL            string              `json:"sql"`
	MissingIndexes []plan.MissingIndex `json:"missing_indexes,omitempty"`
	Warnings       []string            `json:"warnings,omitempty"`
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

// Rule counts with the SQL that a run would use, in one read-only snapshot. Unless exact is
// set, it estimates for a table of more than ExactBlocks.
func Rule(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule, exact bool) (Preview, error) {
	var preview Preview
	err := postgres.RetryOnLockTimeout(ctx, func() error {
		preview = Preview{
			Rule: r.Name, Action: string(r.Action), Cutoff: r.Cutoff, Counted: r.IsCountable(), Routes: []RouteChoice{},
			MissingIndexes: r.MissingIndexes(), Warnings: warnings(r), Obstacles: slices.Clone(r.Obstacles),
		}
		for _, name := range r.TableNames() {
			preview.Tables = append(preview.Tables, TableDue{Table: name})
		}
		if !r.IsCountable() {
			return nil
		}
		return postgres.Read(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) error { return countPreview(ctx, tx, r, exact, &preview) })
	})
	if err != nil {
		return preview, fmt.Errorf("plan rule %s: %w", r.Name, postgres.ExplainLockTable(err))
	}
	return preview, nil
}

func countPreview(ctx context.Context, tx pgx.Tx, r *plan.Rule, exact bool, preview *Preview) error {
	holds, err := ledger.HoldsIfAny(ctx, tx)
	if err != nil {
		return err
	}
	ahead := newForecast(holds)
	q := ahead.query(r)
	if err := previewRoutes(ctx, tx, r.Under(ahead.holds), preview); err != nil {
		return err
	}
	blocks, err := plan.TableBlocks(ctx, tx, r.Table())
	if err != nil {
		return err
	}
	share := 1.0
	if !exact && blocks > ExactBlocks {
		share, preview.Estimated = previewBlocks/float64(blocks), true
	}
	uncounted := ahead.uncounted(r, r.Root)
	err = r.EachPart(ctx, tx, share, func(scope plan.Scope) error {
		scope.Where = uncounted
		return previewCounts(ctx, tx, q, scope, ahead, preview)
	})
	if err != nil {
		return err
	}
	if err := ahead.explainBound(ctx, tx, q, preview); err != nil {
		return err
	}
	err = q.TryRedaction(ctx, tx, share)
	if refusal, ok := errors.AsType[*policy.Error](err); ok {
		preview.Obstacles = append(preview.Obstacles, refusal.Error())
	} else if err != nil {
		return err
	}
	preview.scale(1 / share)
	if due := preview.Tables[0].Due; r.MaxRows != nil && due > *r.MaxRows {
		preview.Obstacles = append(preview.Obstacles, r.MaxRowsError().Error())
		r.TooManyDue = true
	}
	return nil
}

func previewRoutes(ctx context.Context, tx pgx.Tx, q *plan.Query, preview *Preview) error {
	routes, err := q.Routes(ctx, tx)
	if err != nil || len(routes) == 0 {
		return err
	}
	if err := q.ChooseDrops(ctx, tx, routes); err != nil {
		return err
	}
	preview.Technique = plan.Techniques(routes)
	for _, route := range routes {
		preview.Routes = append(preview.Routes, RouteChoice{route.Leaf.Display, string(route.Technique), route.Why})
	}
	scope := q.InSlice(routes[0].Slice)
	if !q.IsLoneTable() {
		preview.SQL = q.Lock(scope).SQL + ";\n"
	}
	if !q.IsLoneTable() || q.Archives() {
		scope = q.ToDelete([]plan.RowID{{Leaf: routes[0].Leaf.OID}})
	}
	if q.Redacts() {
		preview.SQL += q.Redact(scope).SQL + ";"
	} else {
		preview.SQL += q.Delete(scope, nil, plan.ParentsFirst).SQL + ";"
	}
	return nil
}

// previewCounts adds one part of the table to a preview.
func previewCounts(ctx context.Context, tx pgx.Tx, q *plan.Query, scope plan.Scope, ahead *forecast, preview *Preview) error {
	if len(q.Guards()) > 0 {
		kept, _, err := q.CountKept(ctx, tx, scope)
		if err != nil {
			return err
		}
		preview.Kept.Add(kept)
	}
	ageless, err := q.Ages.CountAgeless(ctx, tx, q.OwnedIn(scope))
	if err != nil {
		return err
	}
	preview.Kept.NoAge += ageless.Rows
	if ageless.Note != "" && !slices.Contains(preview.Warnings, ageless.Note) {
		preview.Warnings = append(preview.Warnings, ageless.Note)
	}
	if q.Where != nil && q.HasAge() && !q.Redacts() {
		unowned, err := q.CountUnowned(ctx, tx, scope)
		if err != nil {
			return err
		}
		preview.Unowned += unowned
	}
	for _, ref := range q.Referenced {
		units, err := plan.Count(ctx, tx, scope, cond.And(q.Candidates(scope, q.OwnGuards()...), ref.SQL))
		if err != nil {
			return err
		}
		preview.addReferrer(referrerOf(ref.Keeper, units))
	}
	tied, err := q.AllBlocked(ctx, tx, scope)
	if err != nil {
		return err
	}
	preview.Kept.Referenced += int64(len(tied))
	preview.addReferrer(Referrer{Table: tiedTables(q.Rule), Units: int64(len(tied))})
	return previewDue(ctx, tx, q, scope, tied, ahead, preview)
}

func previewDue(ctx context.Context, tx pgx.Tx, q *plan.Query, scope plan.Scope, tied []plan.RowID, ahead *forecast, preview *Preview) error {
	where, args := q.DueBut(scope, tied)
	var units int64
	var oldest, newest point.Point
	err := tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*), %s FROM %s WHERE %s", q.Ages.Span(q.Ages.SQL), scope.From, where), args...).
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
	rows, unlinked, err := q.CountRows(ctx, tx, scope, tied, preview.Estimated, func(node *plan.Node) string { return ahead.uncounted(q.Rule, node) })
	for slot, n := range rows {
		preview.Tables[slot].Due += n
	}
	preview.Unlinked += unlinked
	return err
}

func tiedTables(r *plan.Rule) string {
	var names []string
	for _, keeper := range r.Keepers() {
		if keeper.Ties {
			names = append(names, keeper.From.Display)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

func referrerOf(keeper plan.Keeper, units int64) Referrer {
	if keeper.Key == "" {
		keeper.Columns = nil
	}
	return Referrer{Table: keeper.From.Display, Key: keeper.Key, Columns: keeper.Columns, Units: units}
}

func (p *Preview) addReferrer(referrer Referrer) {
	i := slices.IndexFunc(p.ReferencedBy, func(known Referrer) bool { return known.Table == referrer.Table && known.Key == referrer.Key })
	switch {
	case i >= 0:
		p.ReferencedBy[i].Units += referrer.Units
	case referrer.Units > 0:
		p.ReferencedBy = append(p.ReferencedBy, referrer)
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

func warnings(r *plan.Rule) []string {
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

// Outlook is Preview's counts in the caller's transaction and under its holds.
func Outlook(ctx context.Context, tx pgx.Tx, r *plan.Rule, holds []ledger.HoldCondition) (preview Preview, err error) {
	for _, name := range r.TableNames() {
		preview.Tables = append(preview.Tables, TableDue{Table: name})
	}
	ahead, scope := newForecast(holds), r.Whole()
	scope.Where = ahead.uncounted(r, r.Root)
	return preview, previewCounts(ctx, tx, ahead.query(r), scope, ahead, &preview)
}
