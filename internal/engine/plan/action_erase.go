package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/redact"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// asking finds the IDs of the people whose rows are due. The erasure that is then asked for does the rest.
type asking struct {
	// id is SQL for a row's person, and scrubs is set where the erasure leaves the row.
	id     string
	scrubs *redact.Redaction
}

func (*asking) bindTables(context.Context, *binder, *Rule) error   { return nil }
func (*asking) copies(*Rule) []columnCopy                          { return nil }
func (*asking) checkMember(*Rule, catalog.Member)                  {}
func (*asking) checkWritten(*Rule)                                 {}
func (*asking) clashes(*Query) []string                            { return nil }
func (*asking) newRow() string                                     { return "" }
func (*asking) isLone(*Rule) bool                                  { return true }
func (*asking) namesTable(*Rule) bool                              { return false }
func (*asking) try(context.Context, pgx.Tx, *Query, float64) error { return nil }

func (*asking) writes(r *Rule) []Write {
	return []Write{{Effect: Removes, Table: r.Table(), node: r.Root}}
}

func (a *asking) bindSQL(ctx context.Context, b *binder, r *Rule) (err error) {
	entry, table := r.Entry, r.Table()
	var columns []string
	if entry.ByColumn != nil {
		a.id, columns = postgres.Ident(table.Name, entry.ByColumn.Name), []string{entry.ByColumn.Name}
	} else {
		a.id, columns = "("+entry.ByExpression.SQL+")", reads.Mentioned(table.ColumnNames(), table.Name, entry.ByExpression.SQL)
	}
	// Otherwise one old row would have a person erased who has young ones too.
	if !table.UniqueBy(columns) {
		return r.At.Errorf("a person may have several rows of %s, so one old row says nothing of them: put the rule on the table that has each %s once", table, r.Subject)
	}
	if entry.Erase == policy.EraseRedact {
		leavesNoSign := func(set policy.Assignment) bool {
			return set.Value == nil && table.Column(set.Column.Name) != nil && !slices.Contains(columns, set.Column.Name)
		}
		if len(slices.DeleteFunc(slices.Clone(entry.Set), leavesNoSign)) == 0 {
			return r.At.Errorf("subject %s only clears columns of %s, so a person who never filled them in would be taken for erased: "+
				"have its set also write a value, as in name: {sql: \"'erased'\"}", r.Subject, table)
		}
		a.scrubs, err = redact.Bind(ctx, b.tx, b.analyzer, table, entry.Set, entry.Done)
	}
	return err
}

func (a *asking) pending() string {
	switch {
	case a.id == "":
		return ""
	case a.scrubs == nil:
		return a.id + " IS NOT NULL"
	}
	return a.id + " IS NOT NULL AND " + a.scrubs.Pending()
}

func (a *asking) statement(q *Query, scope Scope, _ Manner) Statement {
	return Statement{fmt.Sprintf("SELECT concat(%s) FROM %s WHERE %s", a.id, scope.From, q.DueSQL(scope)), scope.args}
}

func (a *asking) apply(ctx context.Context, tx pgx.Tx, q *Query, scope Scope, how Manner) (Done, error) {
	statement := a.statement(q, scope, how)
	rows, _ := tx.Query(ctx, statement.SQL, statement.Args...)
	people, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil && q.Entry.ByColumn == nil && len(people) > 0 {
		// That the columns are unique does not make an expression of them so.
		var shared bool
		err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*) > cardinality($1::text[]) FROM %s WHERE concat(%s) = ANY($1)", q.Whole().From, a.id), people).Scan(&shared)
		if shared {
			return Done{}, fmt.Errorf("a due row of %s has the same ID as one that is not due, and an erasure would take both: give the subject a by that tells them apart", q.Table())
		}
	}
	return Done{Rows: []int64{int64(len(people))}, People: people}, err
}
