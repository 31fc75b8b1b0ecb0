package reads

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// Triggers is the text of all the triggers that may have fired in a transaction, and of the functions that they call.
type Triggers struct {
	names []policy.Name
	// keyed are the columns that a foreign key's action may have changed.
	keyed []string
}

// The counters can also carry earlier transactions' writes, which only adds triggers. A statement
// trigger of a partitioned table fires for writes that its partitions count.
const firedSQL = `
WITH RECURSIVE written(oid) AS (
	SELECT oid FROM pg_class WHERE relkind = 'r'
		AND pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid) > 0
	UNION SELECT inhparent FROM written JOIN pg_inherits ON inhrelid = written.oid
)
SELECT DISTINCT ` + functionTextSQL + ` || '; ' || replace(encode(tgargs, 'escape'), '\000', ' '), ` + functionHomeSQL + `, false
FROM written JOIN pg_trigger ON tgrelid = written.oid JOIN pg_proc p ON p.oid = tgfoid WHERE ` + catalog.UsersTrigger + ` AND tgenabled <> 'D'
UNION SELECT pg_get_ruledef(r.oid), '', false FROM written JOIN pg_rewrite r ON ev_class = written.oid
UNION SELECT attname, '', true FROM written JOIN pg_constraint ON confrelid = written.oid JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY(conkey)
WHERE confdeltype IN ('n', 'd') OR confupdtype IN ('n', 'd', 'c')`

// Fired reads the triggers on the tables that the transaction has written to.
func (a *Analyzer) Fired(ctx context.Context) (fired Triggers, err error) {
	rows, _ := a.tx.Query(ctx, firedSQL)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Text, Home string
		IsColumn   bool
	}])
	t := &text{}
	for i := 0; err == nil && i < len(found); i++ {
		if found[i].IsColumn {
			fired.keyed = append(fired.keyed, found[i].Text)
		} else {
			err = a.addPassage(ctx, t, &passage{sql: found[i].Text, names: policy.NamesInProgram(found[i].Text), inFunction: true, home: found[i].Home}, "")
		}
	}
	for _, p := range t.passages {
		fired.names = append(fired.names, p.names...)
	}
	return fired, err
}

// Name reports whether the triggers name a table or one of its partitions.
func (t Triggers) Name(table *catalog.Table) bool {
	return slices.ContainsFunc(t.names, func(name policy.Name) bool {
		return slices.ContainsFunc(table.Members, func(m catalog.Member) bool { return m.Name == name.Last() })
	})
}

// MayAssign lists the columns of a table to which the triggers may give a value. It errs toward more.
func (t Triggers) MayAssign(table *catalog.Table) []string {
	assigned := slices.Clone(t.keyed)
	for i, name := range t.names {
		// In plain text NEW as a whole is mostly read: returned, or passed to a function.
		wholeRow := len(name.Parts) == 1 && name.Last() == "new" && name.Depth == 0 && !name.InString && i > 0 && t.names[i-1].Last() != "return"
		if builds := name.InString && name.Last() == "set" || strings.HasSuffix(name.Last(), "populate_record"); builds || wholeRow {
			return table.ColumnNames()
		}
		if !name.InWhere && name.Qualifier() != "old" {
			assigned = append(assigned, name.Last())
		}
	}
	return WithDerived(table, assigned)
}
