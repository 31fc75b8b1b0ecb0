package survey

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// Stays is the fate of a row that no rule touches. Any other fate is a rule's action.
const Stays = "keep"

// Shift counts the rows of one table to which two policies give different fates.
type Shift struct {
	Table  string `json:"table"`
	Before string `json:"before"`
	After  string `json:"after"`
	Rows   int64  `json:"rows"`
	// Estimated means that the count comes from a sample, or that tied units are taken for free.
	Estimated bool `json:"estimated"`
}

// Compare judges each row under two policies, so that rows which become due do not cancel out others
// that are spared. A rule whose rows cannot be counted is taken to remove none.
func Compare(ctx context.Context, pool *pgxpool.Pool, before, after []*plan.Rule, exact bool) ([]Shift, error) {
	holds, err := ledger.HoldsIfAny(ctx, pool)
	if err != nil {
		return nil, err
	}
	shifts := []Shift{}
	old, now := newForecast(holds), newForecast(holds)
	for _, table := range topTables(slices.Concat(after, before)) {
		old.inexact, now.inexact = nil, nil
		was, is := old.fateOf(table, before), now.fateOf(table, after)
		if was == is {
			continue
		}
		var found []Shift
		err := postgres.RetryOnLockTimeout(ctx, func() error {
			return postgres.Read(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
				found, err = countShifts(ctx, tx, table, was, is, exact)
				return err
			})
		})
		if err != nil {
			return nil, fmt.Errorf("compare the policies on %s: %w", table, postgres.ExplainLockTable(err))
		}
		for _, shift := range found {
			shift.Estimated = shift.Estimated || old.inexact != nil || now.inexact != nil
			shifts = append(shifts, shift)
		}
	}
	return shifts, nil
}

// topTables lists the tables of the rules once, without those whose rows another of them has too.
func topTables(rules []*plan.Rule) (tables []*catalog.Table) {
	listed := map[uint32]bool{}
	for _, rule := range rules {
		for _, table := range rule.Tables {
			if !listed[table.OID] && rule.IsCountable() {
				listed[table.OID], tables = true, append(tables, table)
			}
		}
	}
	return slices.DeleteFunc(tables, func(table *catalog.Table) bool {
		return slices.ContainsFunc(table.Ancestors, func(oid uint32) bool { return listed[oid] })
	})
}

// fateOf is SQL for what the rules do with a row of the table, which goes by its own name.
func (f *forecast) fateOf(table *catalog.Table, rules []*plan.Rule) string {
	var removals, redactions []string
	for _, rule := range rules {
		if !rule.IsCountable() || !plan.OverlapsAny(rule.Tables, table.OID) {
			continue
		}
		branch := fmt.Sprintf("WHEN %s THEN %s", f.isDueUnder(rule, table), postgres.Literal(fate(rule)))
		if rule.Redacts() {
			redactions = append(redactions, branch)
		} else {
			removals = append(removals, branch)
		}
	}
	return fmt.Sprintf("CASE WHEN false THEN '' %s ELSE '%s' END", strings.Join(append(removals, redactions...), " "), Stays)
}

// fate is the rule's action, with all that tells one use of it from another.
func fate(r *plan.Rule) string {
	if r.To != "" {
		return "move to " + r.To
	}
	var columns []string
	for _, assignment := range r.Set {
		columns = append(columns, assignment.Column.Name)
	}
	slices.Sort(columns)
	return strings.TrimSpace(string(r.Action) + " " + strings.Join(columns, ", "))
}

func (f *forecast) isDueUnder(r *plan.Rule, table *catalog.Table) string {
	if r.HasTies() {
		f.inexact = r
	}
	due := f.query(r).DueSQL(plan.Scope{})
	if table.OID == r.Table().OID && !slices.ContainsFunc(r.Nodes[1:], func(child *plan.Node) bool { return child.Table.Overlaps(table.OID) }) {
		return cond.OrTrue(due)
	}
	return r.InDueUnit(postgres.Ident(table.Name), table, due)
}

func countShifts(ctx context.Context, tx pgx.Tx, table *catalog.Table, before, after string, exact bool) ([]Shift, error) {
	blocks, err := plan.TableBlocks(ctx, tx, table)
	if err != nil {
		return nil, err
	}
	share := 1.0
	if !exact && blocks > ExactBlocks {
		share = previewBlocks / float64(blocks)
	}
	// OFFSET 0 keeps the planner from working each fate out twice.
	rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT was, will, count(*) FROM (SELECT %s, %s FROM %s OFFSET 0) AS fate(was, will) WHERE was <> will GROUP BY 1, 2 ORDER BY 1, 2",
		before, after, plan.Scope{From: resolve.Aliased(table)}.Sampled(share).From), postgres.Once)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Shift, error) {
		shift := Shift{Table: table.Display, Estimated: share < 1}
		err := row.Scan(&shift.Before, &shift.After, &shift.Rows)
		scaleAll([]*int64{&shift.Rows}, 1/share)
		return shift, err
	})
}
