// Package redact writes the SQL that changes columns of rows which stay, and says beforehand what would refuse it.
package redact

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Redaction is a list of new values, bound to a table. Its SQL knows the table by its bare name.
type Redaction struct {
	// Triggers could cancel or alter the change of a row.
	Triggers []string
	// NamesTable means that a statement trigger fires only for an UPDATE that names the table itself.
	NamesTable bool
	// Obstacles say why this role cannot make the change, each with its remedy.
	Obstacles []string

	table       *catalog.Table
	changes     []change
	done        *policy.Fragment
	constraints []constraint
}

type change struct {
	*catalog.Column
	at  policy.Position
	sql string
	// constant means that the new value does not depend on the row.
	constant bool
}

// Bind checks new values against a table, without reading its rows. A mistake is a *policy.Error.
// The transaction must have set resolve.Savepoint.
func Bind(ctx context.Context, tx pgx.Tx, analyzer *reads.Analyzer, table *catalog.Table, set []policy.Assignment, done *policy.Fragment) (*Redaction, error) {
	r := &Redaction{table: table, done: done}
	for _, assignment := range set {
		if err := r.add(ctx, tx, analyzer, assignment); err != nil {
			return nil, err
		}
	}
	if done != nil {
		if err := resolve.CheckCondition(ctx, tx, table, "done", *done); err != nil {
			return nil, err
		}
	}
	if err := r.readTable(ctx, tx); err != nil {
		return nil, err
	}
	if _, err := resolve.Describe(ctx, tx, r.changes[0].at, "set", r.Update(resolve.Aliased(table), r.Pending())); err != nil {
		return nil, err
	}
	if err := r.readConstraints(ctx, tx); err != nil {
		return nil, err
	}
	return r, r.tryOnInventedRows(ctx, tx)
}

// clockWords give another value in each run, which trying an expression twice in one transaction would not show.
var clockWords = []string{
	"now", "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "statement_timestamp", "transaction_timestamp",
}

func (r *Redaction) add(ctx context.Context, tx pgx.Tx, analyzer *reads.Analyzer, assignment policy.Assignment) error {
	column, err := resolve.Column(r.table, assignment.Column)
	if err != nil {
		return err
	}
	c := change{Column: column, at: assignment.Column.At, sql: "NULL", constant: true}
	for _, key := range r.table.Inbound {
		if slices.Contains(key.ToColumns, c.Name) {
			return c.at.Errorf("foreign key %s refers to column %s of %s, so it cannot be redacted: leave it out of set", postgres.Ident(key.Name), c.Name, r.table)
		}
	}
	if value := assignment.Value; value != nil {
		if _, err := resolve.TypeOf(ctx, tx, r.table, "the new value of "+c.Name, *value); err != nil {
			return err
		}
		read, err := analyzer.Of(ctx, r.table, r.table.Name, value.SQL)
		if err != nil {
			return err
		}
		c.sql, c.constant = "("+value.SQL+")", len(read.Own)+len(read.Sources) == 0
		clock := slices.ContainsFunc(policy.NamesIn(value.SQL), func(name policy.Name) bool { return slices.Contains(clockWords, name.Last()) })
		if r.done == nil && clock && !slices.Contains(read.Own, c.Name) {
			return c.at.Errorf("the new value of %s reads the clock, so each run would change it again: %s", c.Name, doneRemedy)
		}
	}
	r.changes = append(r.changes, c)
	return nil
}

// In pg_trigger.tgtype, 1 is FOR EACH ROW, 2 is BEFORE and 16 is UPDATE. A column of a partition key has an
// internal dependency on its own table.
const tableSQL = `
SELECT ARRAY(SELECT DISTINCT tgname::text FROM pg_trigger WHERE tgrelid = ANY($1::oid[]) AND tgenabled <> 'D' AND tgtype & 19 = 19 ORDER BY 1),
	cardinality($1) > 1 AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY($1) AND tgenabled <> 'D' AND tgtype & 17 = 16),
	ARRAY(SELECT format('this role may not change column %I of %s: GRANT UPDATE (%1$I) ON %2$s to it', attname, attrelid::regclass)
		FROM pg_attribute WHERE attrelid = ANY($1) AND attname = ANY($2::name[]) AND NOT has_column_privilege(attrelid, attnum, 'UPDATE')
		ORDER BY attrelid, attnum LIMIT 5),
	coalesce((SELECT min(attname::text) FROM pg_attribute JOIN pg_depend ON (classid, objid, objsubid) = ('pg_class'::regclass, attrelid, attnum)
		WHERE attrelid = ANY($1 || $3::oid[]) AND attname = ANY($2) AND refobjid = attrelid AND deptype = 'i'), '')`

func (r *Redaction) readTable(ctx context.Context, tx pgx.Tx) error {
	var members []uint32
	for _, member := range r.table.Members {
		members = append(members, member.OID)
	}
	var partitionKey string
	err := tx.QueryRow(ctx, tableSQL, members, r.Columns(), r.table.Ancestors).Scan(&r.Triggers, &r.NamesTable, &r.Obstacles, &partitionKey)
	if c := r.changeOf(partitionKey); c != nil {
		return c.at.Errorf("column %s decides which partition of %s a row is in, so it cannot be redacted: leave it out of set", c.Name, r.table)
	}
	return err
}

// Columns lists those that get new values.
func (r *Redaction) Columns() (names []string) {
	for _, c := range r.changes {
		names = append(names, c.Name)
	}
	return names
}

func (r *Redaction) changeOf(column string) *change {
	if i := slices.Index(r.Columns(), column); i >= 0 {
		return &r.changes[i]
	}
	return nil
}

// Pending is true for a row that is not done, and in which a value would change. It is never NULL.
// Values are compared as text, since a type may have no equality, or one that overlooks a difference.
func (r *Redaction) Pending() string {
	var differences []string
	for _, c := range r.changes {
		column := postgres.Ident(r.table.Name, c.Name)
		if c.sql == "NULL" {
			differences = append(differences, column+" IS DISTINCT FROM NULL") // a partial index can serve this
		} else {
			differences = append(differences, fmt.Sprintf(`%s::text COLLATE "C" IS DISTINCT FROM %s::%s::text COLLATE "C"`, column, c.sql, c.Type))
		}
	}
	pending := "(" + strings.Join(differences, " OR ") + ")"
	if r.done != nil {
		return "(" + r.done.SQL + ") IS NOT TRUE AND " + pending
	}
	return pending
}

// Update changes some rows, and selects how many it changed and how many of those are still pending.
func (r *Redaction) Update(from, where string) string {
	var set []string
	for _, c := range r.changes {
		set = append(set, postgres.Ident(c.Name)+" = "+c.sql)
	}
	return fmt.Sprintf("WITH ebb_changed AS (UPDATE %s SET %s WHERE %s RETURNING %s AS ebb_pending)\n"+
		"SELECT count(*), count(*) FILTER (WHERE ebb_pending) FROM ebb_changed", from, strings.Join(set, ", "), where, r.Pending())
}

const doneRemedy = "say which rows are finished with done: SQL"

// Unsettled is the error for rows that are still pending once they have their new values.
func (r *Redaction) Unsettled() error {
	if r.done != nil {
		return r.done.At.Errorf("done is not true of a row that has its new values, so each run would change the row again: correct done")
	}
	return r.changes[0].at.Errorf("set would change its own result again in each run: %s", doneRemedy)
}

// Thwarted is the error for rows that an UPDATE passed over, or left pending.
func (r *Redaction) Thwarted() error {
	if len(r.Triggers) == 0 {
		return r.Unsettled()
	}
	return fmt.Errorf("a BEFORE UPDATE trigger on %s (%s) cancels or undoes the redaction of due rows: change the trigger, or spare those rows with unless",
		r.table, strings.Join(r.Triggers, ", "))
}
