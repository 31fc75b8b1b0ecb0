package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/job"
)

// countLeft tallies the live rows that are still there, and what each waits for.
func (a *eraser) countLeft(ctx context.Context, left map[*step]int64) error {
	for _, each := range a.steps {
		switch {
		case left[each] == 0:
		case each.retains():
			a.live.Table(each.table.Display).Live.Retained += left[each]
		default:
			if err := a.read(ctx, func(tx pgx.Tx, holds []ledger.HoldCondition) error { return a.explain(ctx, tx, each, holds) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *eraser) explain(ctx context.Context, tx pgx.Tx, st *step, holds []ledger.HoldCondition) error {
	outlook, err := survey.Outlook(ctx, tx, st.plan, holds)
	if err != nil {
		return err
	}
	if outlook.Kept.Held > 0 {
		if err := a.nameHolds(ctx, tx, st, holds); err != nil {
			return err
		}
	}
	if outlook.Kept.Unless > 0 {
		a.live.wait("rows of %s have children that the subject retains: take those out of the children", st.table)
	}
	for _, referrer := range outlook.ReferencedBy {
		remedy := ": remove them, or have the subject erase them"
		if slices.ContainsFunc(a.live.Tables, func(t job.ErasedTable) bool { return t.Table == referrer.Table && t.Live.Deferred > 0 }) {
			remedy = " for now"
		} else if slices.ContainsFunc(a.steps, func(other *step) bool { return other.retains() && other.table.Display == referrer.Table }) {
			remedy = ": the subject retains them, so have it redact the rows that they refer to instead of deleting those"
		}
		a.live.wait("rows of %s refer to rows of %s and stay%s", referrer.Table, st.table, remedy)
	}
	deferred := outlook.Kept.Total()
	if a.dryRun {
		for _, table := range outlook.Tables {
			a.live.Table(table.Table).Live.Add(st.counted(table.Due))
		}
		err = a.addDryRunKeys(ctx, tx, st.plan.Under(holds))
	} else if busy := outlook.Tables[0].Due; busy > 0 {
		deferred += busy
		a.live.wait("rows of %s were locked or changing at each try", st.table)
	}
	a.live.Table(st.table.Display).Live.Deferred += deferred
	return err
}

func (a *eraser) nameHolds(ctx context.Context, tx pgx.Tx, st *step, holds []ledger.HoldCondition) error {
	for _, hold := range st.plan.BoundBy(holds) {
		held, err := st.plan.Under([]ledger.HoldCondition{hold}).CountHeld(ctx, tx, st.plan.Whole())
		if err != nil {
			return err
		}
		if held > 0 {
			a.live.wait("hold %s keeps rows of %s", hold.Name, st.table)
		}
	}
	return nil
}

// addDryRunKeys gives a dry run the keys that the removal would bring.
func (a *eraser) addDryRunKeys(ctx context.Context, tx pgx.Tx, q *plan.Query) error {
	keys := parentKeys{}
	for _, node := range q.Nodes {
		if len(node.Children) == 0 {
			continue
		}
		statement := q.Select(node, q.Unheld(), func(alias string) string { return a.keysSQL(node.Table, alias) })
		var found []byte
		rows, _ := tx.Query(ctx, statement.SQL, statement.Args...)
		_, err := pgx.ForEachRow(rows, []any{nil, nil, &found}, func() error {
			keys.addJSON(found)
			return nil
		})
		if err != nil {
			return err
		}
	}
	a.ring.add(keys)
	return nil
}
