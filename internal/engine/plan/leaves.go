package plan

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// This file keeps the cost of a table with thousands of partitions in step with those that have work.

// leavesAtOnce is how many leaves a transaction keeps locked. PostgreSQL's lock table, which the
// application needs too, has room for about 6,400 tables and indexes by default.
const leavesAtOnce = 100

// eachLeaf reads some leaves in one snapshot, and lets go of their locks as it goes.
func eachLeaf(ctx context.Context, tx pgx.Tx, leaves []catalog.Member, read func(catalog.Member) error) error {
	for group := range slices.Chunk(leaves, leavesAtOnce) {
		if len(leaves) > leavesAtOnce {
			if _, err := tx.Exec(ctx, "SAVEPOINT ebb_leaves"); err != nil {
				return err
			}
		}
		for _, leaf := range group {
			if err := read(leaf); err != nil {
				return err
			}
		}
		if len(leaves) > leavesAtOnce {
			if _, err := tx.Exec(ctx, "ROLLBACK TO ebb_leaves; RELEASE ebb_leaves"); err != nil {
				return err
			}
		}
	}
	return nil
}

// EachPart counts in all that can hold an old row: in the whole table, or else leaf by leaf. Ties
// can reach from leaf to leaf, so a rule that has them is always counted whole.
func (r *Rule) EachPart(ctx context.Context, tx pgx.Tx, share float64, count func(Scope) error) error {
	if len(r.Table().Members) <= leavesAtOnce || r.HasTies() {
		return count(r.Whole().Sampled(share))
	}
	leaves, err := r.Partitions().OldLeaves(ctx, tx, r.Table())
	if err != nil {
		return err
	}
	return eachLeaf(ctx, tx, leaves, func(leaf catalog.Member) error { return count(r.InLeaf(leaf.Relation).Sampled(share)) })
}

// TableBlocks is the present length of all the leaves of a table.
func TableBlocks(ctx context.Context, db postgres.Querier, table *catalog.Table) (total int64, err error) {
	var leaves []uint32
	for _, leaf := range table.Leaves() {
		leaves = append(leaves, leaf.OID)
	}
	err = db.QueryRow(ctx, `SELECT coalesce(sum(pg_relation_size(leaf)), 0)::bigint / current_setting('block_size')::int FROM unnest($1::oid[]) AS leaf`,
		leaves).Scan(&total)
	return total, err
}

// FingerprintOf is the part of the fingerprint that work on one leaf rests on, or all of it for leaf 0.
func (r *Rule) FingerprintOf(leaf uint32) catalog.Fingerprint {
	if leaf == 0 || len(r.Table().Members) == 1 || r.HasTies() || r.action.namesTable(r) || len(r.Table().Wider) > 0 {
		return r.Fingerprint
	}
	var upward []uint32
	for member := r.Table().Member(leaf); member != nil; member = r.Table().Member(member.Parent) {
		upward = append(upward, member.OID)
	}
	return r.Fingerprint.Narrowed(r.otherTables(), upward)
}

// otherTables lists the tables that the rule's statements name besides its own root.
func (r *Rule) otherTables() []*catalog.Table {
	tables := slices.Clone(r.above)
	for _, target := range r.Targets {
		if target.Table != nil {
			tables = append(tables, target.Table)
		}
	}
	for _, node := range r.Nodes {
		if node != r.Root {
			tables = append(tables, node.Table)
		}
		for _, other := range slices.Concat(node.outsiders, node.insiders) {
			tables = append(tables, other.table)
		}
	}
	return tables
}

// EveryPart is EachPart for all rows, however young.
func (u *Unit) EveryPart(ctx context.Context, tx pgx.Tx, share float64, read func(Scope) error) error {
	if len(u.Root.Table.Members) <= leavesAtOnce {
		return read(u.Whole().Sampled(share))
	}
	return eachLeaf(ctx, tx, u.Root.Table.Leaves(), func(leaf catalog.Member) error { return read(u.InLeaf(leaf.Relation).Sampled(share)) })
}
