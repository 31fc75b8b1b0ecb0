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
		if err := o.noteGuarded(ctx, tx, st); err != nil {
			return nil, err
		}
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

// The settings that list the places of a step's roots which stay.
const (
	guardedRoots    = "guarded"
	referencedRoots = "staying"
)

func (o *outlook) setting(roots string, st *step) string {
	return fmt.Sprint("ebb.", roots, "_", slices.Index(o.steps, st))
}

// note lists a step's roots that meet a condition in a setting, and counts them.
func (o *outlook) note(ctx context.Context, tx pgx.Tx, roots string, st *step, where string) (count int64, err error) {
	q := o.alone[st]
	err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*), set_config('%s', coalesce(array_agg(%s), '{}')::text, true) FROM %s WHERE %s",
		o.setting(roots, st), placeOf(q), q.Whole().From, where)).Scan(&count, nil)
	return count, err
}

// among is true for a root that a setting lists.
func (o *outlook) among(roots string, st *step) string {
	return fmt.Sprintf("%s IN (SELECT unnest(nullif(current_setting('%s', true), '')::text[]))", placeOf(o.alone[st]), o.setting(roots, st))
}

// noteGuarded asks a step's guards once, where later statements would repeat them for each table.
func (o *outlook) noteGuarded(ctx context.Context, tx pgx.Tx, st *step) error {
	q := o.alone[st]
	if len(q.OwnGuards()) == 0 {
		return nil
	}
	_, err := o.note(ctx, tx, guardedRoots, st, q.Candidates(plan.Scope{})+" AND ("+cond.AnyOf(q.OwnGuards())+")")
	return err
}

// unguarded is true for a step's candidates that neither its own guards nor some more keep.
func (o *outlook) unguarded(st *step, more ...string) string {
	q := o.alone[st]
	if len(q.OwnGuards()) > 0 {
		more = append(more, o.among(guardedRoots, st))
	}
	return q.Candidates(plan.Scope{}, more...)
}

func placeOf(q *plan.Query) string {
	return fmt.Sprintf("concat(%[1]s.tableoid, %[1]s.ctid)", q.Alias())
}

func (o *outlook) strikeOut(ctx context.Context, tx pgx.Tx, st *step) (count int64, err error) {
	referenced := o.together[st].AnyReference()
	if referenced == "" {
		return 0, nil
	}
	return o.note(ctx, tx, referencedRoots, st, o.unguarded(st)+" AND ("+referenced+")")
}

// goes is true for a root that the step deletes or redacts.
func (o *outlook) goes(st *step) string { return o.unguarded(st, o.among(referencedRoots, st)) }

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
