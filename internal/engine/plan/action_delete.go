package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
)

// deleting removes units, unlinks what refers to them, and leaves their tombstones.
type deleting struct{}

func (deleting) bindTables(context.Context, *binder, *Rule) error   { return nil }
func (deleting) bindSQL(context.Context, *binder, *Rule) error      { return nil }
func (deleting) checkWritten(*Rule)                                 {}
func (deleting) pending() string                                    { return "" }
func (deleting) clashes(*Query) []string                            { return nil }
func (deleting) newRow() string                                     { return "" }
func (deleting) try(context.Context, pgx.Tx, *Query, float64) error { return nil }

func (deleting) writes(r *Rule) (writes []Write) {
	for _, node := range r.Touched() {
		if node.stays {
			writes = append(writes, Write{Changes, node.Table, reads.WithDerived(node.Table, node.unlinks), node, r.Unlink[0].At})
		} else {
			writes = append(writes, Write{Effect: Removes, Table: node.Table, node: node})
		}
	}
	if r.DropPartitions {
		writes = append(writes, Write{Effect: Hides, Table: r.Table()})
	}
	for _, t := range r.Tombstones {
		writes = append(writes, Write{Effect: Adds, Table: t.Into})
	}
	return writes
}

func (deleting) copies(r *Rule) (copies []columnCopy) {
	for _, t := range r.Tombstones {
		for _, pair := range t.Columns {
			copies = append(copies, columnCopy{t.Of, []string{pair.Source.Name}, t.Into, pair.Own.Name})
		}
	}
	return copies
}

func (deleting) checkMember(r *Rule, member catalog.Member) {
	if !member.CanDelete || !member.CanLock {
		r.obstacle("this role may not lock and delete rows of %s: GRANT UPDATE, DELETE ON %[1]s to it", member)
	}
	for _, name := range member.DeleteRules {
		r.obstacle("rule %s rewrites or cancels each DELETE on %s: drop or disable it", postgres.Ident(name), member)
	}
}

func (deleting) isLone(r *Rule) bool {
	return len(r.Nodes) == 1 && len(r.Table().Inbound) == 0 && len(BeforeDeleteTriggers(r.Table())) == 0
}

func (deleting) namesTable(r *Rule) bool {
	members := r.Table().Members
	return len(members) > 1 && slices.ContainsFunc(members, func(m catalog.Member) bool { return m.HasStatementTrigger })
}

func (deleting) statement(q *Query, scope Scope, how Manner) Statement {
	return q.Delete(scope, how.Digest, how.Order)
}

func (d deleting) apply(ctx context.Context, tx pgx.Tx, q *Query, scope Scope, how Manner) (Done, error) {
	return d.remove(ctx, tx, q, scope, how, nil)
}

// result is one row that Delete returns.
type result struct {
	kind, slot int
	count      int64
	leaf       pgtype.Uint32
	place      point.Point
	bytes      pgtype.DriverBytes
}

// remove runs Delete, and hands the rows of a move's kinds to other.
func (deleting) remove(ctx context.Context, tx pgx.Tx, q *Query, scope Scope, how Manner, other func(result)) (Done, error) {
	statement := q.Delete(scope, how.Digest, how.Order)
	done, meant := Done{Rows: make([]int64, len(q.Tables))}, make([]int64, len(q.Tables))
	var row result
	var shared int64
	rows, _ := tx.Query(ctx, statement.SQL, statement.Args...)
	tag, err := pgx.ForEachRow(rows, []any{&row.kind, &row.slot, &row.count, &row.leaf, &row.place, &row.bytes}, func() error {
		switch row.kind {
		case kindMeant:
			meant[row.slot] = row.count
		case kindTombstones:
			done.Tombstones += row.count
		case kindUnlinked:
			done.Unlinked = row.count
		case kindShared:
			shared += row.count
		case kindProof:
			how.See(row.slot, RowID{Leaf: row.leaf.Uint32, Place: row.place}, row.bytes)
			fallthrough
		case kindGone:
			done.Rows[row.slot] += row.count
		default:
			other(row)
		}
		return nil
	})
	if err != nil {
		return done, err
	}
	if shared > 0 {
		return done, ErrShared
	}
	if tag.Delete() {
		done.Rows[0] = tag.RowsAffected()
	}
	for slot, table := range q.Tables {
		if spared := meant[slot] - done.Rows[slot]; spared > 0 {
			return done, fmt.Errorf("a BEFORE DELETE trigger on %s (%s) cancelled the removal of %s: change the trigger, or spare those rows with unless",
				table, strings.Join(BeforeDeleteTriggers(table), ", "), human.Counted(spared, "due row"))
		}
	}
	return done, nil
}
