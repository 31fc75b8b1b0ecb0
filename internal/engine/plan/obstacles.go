package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// Check returns the rule's obstacles as one error, or nil if it can run.
func (r *Rule) Check() error {
	if len(r.Obstacles) == 0 {
		return nil
	}
	return errors.New(strings.Join(r.Obstacles, "; "))
}

// Notes tell a plan or a run what the rule leaves alone, and why.
func (q *Query) Notes() []string {
	notes := slices.Concat(q.Cautions(), q.omittedUnasked)
	for _, deferral := range q.Deferrals {
		notes = append(notes, deferral.Cause(q.Name)+": "+DeferralRemedy)
	}
	return notes
}

// Cautions name what the rule leaves alone although it can run, each with its remedy.
func (r *Rule) Cautions() []string { return slices.Concat(r.cautions, r.Unreached, r.Detaching()) }

// Detaching tells of the partitions whose rows are in none of the unit's tables for now.
func (u *Unit) Detaching() (cautions []string) {
	for _, table := range u.Tables {
		for _, pending := range table.Detaching {
			cautions = append(cautions, fmt.Sprintf("partition %s is half detached, and its rows stay unless ebb itself began that: "+
				"run ALTER TABLE %s DETACH PARTITION %[1]s FINALIZE, and then drop it or attach it again", pending.Partition, pending.Parent))
		}
	}
	return cautions
}

func (r *Rule) caution(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.cautions, text) {
		r.cautions = append(r.cautions, text)
	}
}

func (r *Rule) obstacle(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Obstacles, text) {
		r.Obstacles = append(r.Obstacles, text)
	}
}

func (r *Rule) findObstacles() {
	for _, table := range r.Tables {
		r.checkStorage(table)
		for i, member := range table.Members {
			// The rule's own table is worked leaf by leaf; a child is reached through its top.
			if i == 0 || table == r.Table() && member.Kind == catalog.KindTable {
				r.checkReadable(member)
				r.action.checkMember(r, member)
			}
			if (r.Action.Preserves() || r.KeepsUndo()) && member.ColumnCount != len(table.Columns) {
				r.obstacle("%s has columns that its parent %s lacks, which the %s would lose: %[3]s it with a rule of its own", member, table, r.copyVerb())
			}
		}
	}
	for _, node := range r.Nodes {
		for _, other := range slices.Concat(node.outsiders, node.insiders) {
			r.checkStorage(other.table)
			r.checkReadable(other.table.Members[0])
		}
	}
	r.checkWritten()
}

// checkWritten looks at the tables in which the rule changes or adds rows.
func (r *Rule) checkWritten() {
	for _, node := range r.unlinked {
		r.checkStorage(node.Table)
		r.checkReadable(node.Table.Members[0])
		if !node.Table.Members[0].CanLock {
			r.obstacle("this role may not lock the rows of %s that it unlinks: GRANT UPDATE ON %[1]s to it", node.Table)
		}
	}
	r.action.checkWritten(r)
}

// checkStorage refuses a table whose rows may be compressed or on other servers. ebb finds rows by
// their place on disk, so it would overlook them, also where they keep a unit.
func (r *Rule) checkStorage(table *catalog.Table) {
	switch table.Extension {
	case catalog.TimescaleDB:
		r.unreadable = true
		r.obstacle("%s is a TimescaleDB hypertable or chunk, which ebb does not support: remove this rule, and use TimescaleDB's add_retention_policy", table)
	case catalog.Citus:
		r.unreadable = true
		r.obstacle("%s is a Citus table, which ebb does not support: remove this rule, or make it an ordinary table with undistribute_table", table)
	}
}

func (r *Rule) checkReadable(member catalog.Member) {
	if member.RowSecurity {
		r.unreadable = true
		r.obstacle("row-level security hides rows of %s from this role: use the table's owner without FORCE, or a role with BYPASSRLS", member)
	}
	if !member.CanSelect {
		r.unreadable = true
		r.obstacle("this role may not read %s: GRANT SELECT ON %[1]s to it", member)
	}
}

// MissingIndex is a foreign key or a join that makes each batch scan a whole table.
type MissingIndex struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
	Remedy  string   `json:"remedy"`
}

// MissingIndexes lists the lookups that removing a unit needs and no index serves.
func (r *Rule) MissingIndexes() []MissingIndex {
	var missing []MissingIndex
	add := func(leaves []catalog.Member, columns []string) {
		for _, leaf := range leaves {
			remedy := fmt.Sprintf("CREATE INDEX CONCURRENTLY ON %s (%s)", leaf, postgres.Idents("", columns))
			if !slices.ContainsFunc(missing, func(m MissingIndex) bool { return m.Remedy == remedy }) {
				missing = append(missing, MissingIndex{Table: leaf.Display, Columns: columns, Remedy: remedy})
			}
		}
	}
	for _, node := range r.Touched() {
		for _, join := range node.Joins() {
			if columns, _ := join.link.Columns(); node != r.Root {
				add(node.Table.Unindexed(columns, node.bareWords()...), columns)
			}
		}
		for _, other := range slices.Concat(node.outsiders, node.insiders) {
			if columns, _ := other.link.Columns(); !other.isParent && !other.indexed() {
				add(other.table.Unindexed(columns), columns)
			}
		}
	}
	if columns := r.newestIndex(); columns != nil {
		add(r.Table().Leaves(), columns)
	}
	return missing
}

// The limits lie far above what the cost has been measured for, and stop a rule before it would seem to hang.
const (
	maxPartitions = 20_000
	maxHolds      = 5_000
)

func (r *Rule) checkLimits(holds []ledger.HoldCondition) {
	for _, table := range r.Tables {
		if len(table.Members)-1 > maxPartitions {
			r.unreadable = true
			r.obstacle("%s has more than %d partitions: give its sub-partitioned parts rules of their own, or make its partitions larger", table, maxPartitions)
		}
	}
	if len(r.BoundBy(holds)) > maxHolds {
		r.unreadable = true
		r.obstacle("more than %d holds bear on %s: list their keys in a table, and replace them with one hold that reads it", maxHolds, r.Table())
	}
}

// IsGrant reports whether an obstacle is only a privilege that this role lacks.
func IsGrant(obstacle string) bool { return strings.HasPrefix(obstacle, "this role may not ") }

// AssumeGrants makes previews count the rule as a role would run it that may also remove its rows. It returns the obstacles that it set aside.
func (r *Rule) AssumeGrants() (lacking []string) {
	if r.unreadable {
		return nil
	}
	lacking = slices.DeleteFunc(slices.Clone(r.Obstacles), func(obstacle string) bool { return !IsGrant(obstacle) })
	r.Obstacles = slices.DeleteFunc(r.Obstacles, IsGrant)
	return lacking
}

// IsCountable reports whether the role sees all that decides which of the rule's rows are due.
func (r *Rule) IsCountable() bool { return !r.unreadable }
