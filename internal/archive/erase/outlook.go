package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/reads"
)

// maxWaves bounds how far an outlook follows a chain of rows that keep each other.
const maxWaves = 128

// outlook says which live rows the steps can erase between them, in one transaction's snapshot. It takes all for
// going, and then strikes out those to which a row that stays refers. So rows that refer to each other go together.
type outlook struct {
	steps []*step
	// alone has each step's SQL as things are, and together as it will be once the others are done.
	alone, together map[*step]*plan.Query
}

func (a *eraser) foresee(ctx context.Context, tx pgx.Tx, holds []ledger.HoldCondition) (*outlook, error) {
	o := &outlook{alone: map[*step]*plan.Query{}, together: map[*step]*plan.Query{}}
	o.steps = slices.DeleteFunc(slices.Concat(a.deleting(), a.redacting()), a.untouched)
	for _, st := range o.steps {
		if err := st.plan.CheckHolds(ctx, tx, holds); err != nil {
			return nil, err
		}
		o.alone[st] = st.plan.Under(holds)
	}
	for _, st := range o.steps {
		o.together[st] = st.plan.UnderAhead(holds, plan.Ahead{Refers: o.refers, Remains: func(row string, table *catalog.Table) string {
			return o.spared(o.steps, row, table)
		}})
	}
	struck := map[*step]int64{}
	for wave, more := 0, true; more && wave < maxWaves; wave++ {
		more = false
		for _, st := range o.steps {
			count, err := o.strikeOut(ctx, tx, st)
			if err != nil {
				return nil, err
			}
			more, struck[st] = more || count != struck[st], count
		}
	}
	return o, nil
}

func (o *outlook) setting(st *step) string {
	return fmt.Sprint("ebb.staying_", slices.Index(o.steps, st))
}

func placeOf(q *plan.Query) string {
	return fmt.Sprintf("concat(%[1]s.tableoid, %[1]s.ctid)", q.Alias())
}

func (o *outlook) strikeOut(ctx context.Context, tx pgx.Tx, st *step) (count int64, err error) {
	q := o.together[st]
	referenced := q.AnyReference()
	if referenced == "" {
		return 0, nil
	}
	err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*), set_config('%s', coalesce(array_agg(%s), '{}')::text, true) FROM %s WHERE %s AND (%s)",
		o.setting(st), placeOf(q), q.Whole().From, q.Candidates(plan.Scope{}, o.alone[st].OwnGuards()...), referenced)).Scan(&count, nil)
	return count, err
}

// goes is true for a root that the step deletes or redacts.
func (o *outlook) goes(st *step) string {
	q := o.alone[st]
	struck := fmt.Sprintf("%s IN (SELECT unnest(nullif(current_setting('%s', true), '')::text[]))", placeOf(q), o.setting(st))
	return q.Candidates(plan.Scope{}, append(q.OwnGuards(), struck)...)
}

// spared is true for a row that none of some steps deletes, or "" if all are.
func (o *outlook) spared(by []*step, row string, table *catalog.Table) (condition string) {
	for _, st := range by {
		if !st.redacts() && plan.OverlapsAny(st.plan.Tables, table.OID) {
			condition = cond.And(condition, cond.Not(st.plan.InDueUnit(row, table, o.goes(st))))
		}
	}
	return condition
}

// refers is true for a row in which no redaction changes one of some columns.
func (o *outlook) refers(row string, table *catalog.Table, columns []string) (condition string) {
	for _, st := range o.steps {
		if st.redacts() && st.table.Overlaps(table.OID) && reads.Share(st.place.setColumns(), columns) != "" {
			condition = cond.And(condition, cond.Not(st.plan.InDueUnit(row, table, o.goes(st))))
		}
	}
	return condition
}

// scope has the roots that a step erases.
func (o *outlook) scope(st *step) plan.Scope {
	scope := st.plan.Whole()
	scope.Where = o.goes(st)
	return scope
}

// count counts a step's rows in each of its tables, without those that an earlier step deletes.
func (o *outlook) count(ctx context.Context, tx pgx.Tx, st *step) ([]int64, error) {
	q, earlier := o.together[st], o.steps[:slices.Index(o.steps, st)]
	scope := o.scope(st)
	scope.Where = cond.And(scope.Where, o.spared(earlier, q.Alias(), st.table))
	rows, _, err := q.CountRows(ctx, tx, scope, nil, false, func(node *plan.Node) string { return o.spared(earlier, q.AliasOf(node), node.Table) })
	return rows, err
}

// keys reads those by which some links hang on the rows that go.
func (o *outlook) keys(ctx context.Context, tx pgx.Tx, links []*link) (parentKeys, error) {
	keys := parentKeys{}
	for _, st := range o.steps {
		for _, node := range st.plan.Nodes {
			if st.redacts() || !slices.ContainsFunc(links, func(l *link) bool { return l.parent.OID == node.Table.OID }) {
				continue
			}
			statement := st.plan.Select(node, o.scope(st), func(alias string) string { return keysSQL(links, node.Table, alias) })
			var found []byte
			rows, _ := tx.Query(ctx, statement.SQL, statement.Args...)
			_, err := pgx.ForEachRow(rows, []any{nil, nil, &found}, func() error {
				keys.addJSON(found)
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return keys, nil
}
