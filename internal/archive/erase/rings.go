package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// openRings frees the rows that all can go, and that only wait for each other. It clears a reference that may be NULL in those rows.
func (a *eraser) openRings(ctx context.Context) (opened bool, err error) {
	for _, l := range a.references {
		if l.reverses != nil {
			continue
		}
		columns := a.clearable(l)
		var units []string
		for _, st := range a.deleting() {
			if !st.settled && plan.OverlapsAny(st.plan.Tables, l.table.OID) {
				units = append(units, st.plan.InDueUnit(postgres.Ident(l.table.Name), l.table, st.plan.Candidates(plan.Scope{})))
			}
		}
		if columns == nil || units == nil || a.trouble != nil {
			continue
		}
		rows, err := a.findRing(ctx, l)
		if err != nil {
			return false, err
		}
		if len(rows) == 0 {
			continue
		}
		st := a.newStep(l.of, l.table, cond.AnyOf(units))
		st.opensRing, st.source.Action = true, policy.ActionRedact
		for _, column := range columns {
			st.source.Set = append(st.source.Set, policy.Assignment{Column: policy.ColumnName{Name: column, At: l.of.At}})
		}
		err = a.buildPlans(ctx, append(slices.Clone(a.steps), st))
		if _, refused := errors.AsType[*policy.Error](err); refused {
			continue // a constraint wants the reference, and another of the ring's may do
		}
		if err != nil {
			return false, err
		}
		if opened, err = a.apply(ctx, st, rows); opened || err != nil {
			return opened, err
		}
	}
	return false, nil
}

// clearable lists the columns of a reference that can be NULL, and by which the erasure finds no row.
func (s *subject) clearable(reference *link) (columns []string) {
	for _, column := range reference.columns {
		finds := slices.ContainsFunc(s.places, func(at *place) bool {
			return at.table.Overlaps(reference.table.OID) && slices.Contains(at.reads, column)
		}) ||
			slices.ContainsFunc(s.links, func(l *link) bool { return l.table.Overlaps(reference.table.OID) && slices.Contains(l.columns, column) })
		if !finds && !reference.table.Column(column).NotNull {
			columns = append(columns, column)
		}
	}
	return columns
}

// findRing selects the rows that can go, and that refer by a key to others that can.
func (a *eraser) findRing(ctx context.Context, l *link) (rows []plan.RowID, err error) {
	err = a.read(ctx, func(tx pgx.Tx, holds []ledger.HoldCondition) error {
		o, err := a.foresee(ctx, tx, holds)
		if err != nil {
			return err
		}
		rows = nil
		for _, st := range o.steps {
			for _, node := range st.plan.Nodes {
				if st.redacts() || !node.Table.Overlaps(l.table.OID) {
					continue
				}
				statement := st.plan.Select(node, o.scope(st), func(alias string) string {
					return cond.Exists(l.parent.SQL()+" AS ebb_referred", fmt.Sprintf("(%s) = (%s) AND NOT (%s)", postgres.Idents(alias, l.columns),
						postgres.Idents("ebb_referred", l.parentColumns), cond.OrTrue(o.spared(o.steps, "ebb_referred", l.parent))), true)
				})
				statement.SQL = "SELECT leaf, place FROM (" + statement.SQL + ") AS ebb_rows(leaf, place, refers) WHERE refers"
				more, err := statement.Rows(ctx, tx)
				if err != nil {
					return err
				}
				rows = append(rows, more...)
			}
		}
		return nil
	})
	return rows, err
}
