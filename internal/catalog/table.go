// Package catalog reads what PostgreSQL says of tables, keys, indexes and partitions.
package catalog

import (
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/postgres"
)

// Relation names one table or partition.
type Relation struct {
	OID    uint32
	Schema string
	Name   string
	// Display is schema.name, quoted only where SQL needs it.
	Display string
}

// SQL is the quoted, qualified name.
func (r Relation) SQL() string { return postgres.Ident(r.Schema, r.Name) }

// IsScaffold reports whether a switch has made the table, and will drop it.
func (r Relation) IsScaffold() bool { return strings.HasPrefix(r.Name, "ebb_switch_") }

func (r Relation) String() string { return r.Display }

// Table is a table together with its partitions or inheritors.
type Table struct {
	Relation
	Columns []Column
	// Members starts with the table itself, and lists each parent before its partitions.
	Members []Member
	// Ancestors are the tables of which this one is a partition or an inheritor.
	Ancestors []uint32
	// Wider are the tables that share rows with this one and may show more columns of them: inheritors
	// with columns of their own, and its inheritors' other parents.
	Wider []Relation
	// Indexes are the valid indexes of all members.
	Indexes []Index
	// Inbound are the foreign keys that can point at this table's rows.
	Inbound []ForeignKey
	// Detaching are the partitions whose concurrent detach has not finished. They are not members.
	Detaching []PendingDetach
	// Extension is set if one stores the table's rows in a way of its own.
	Extension Extension
}

// PendingDetach names a half-detached partition and its parent, as SQL spells them.
type PendingDetach struct{ Partition, Parent string }

// Column is a live column.
type Column struct {
	Name string
	// Type is the declared type as SQL spells it.
	Type string
	// BaseType and Modifier describe the type under any domains.
	BaseType uint32
	Modifier int32
	NotNull  bool
	// Generated columns are computed from others, and cannot be inserted.
	Generated bool
	// Formula is a generated column's expression, as the catalog prints it. In another column for full-text search,
	// it is the text of the table's triggers, which may fill it.
	Formula string
}

// The values of pg_class.relkind that a member may have.
const (
	KindTable       = "r"
	KindPartitioned = "p"
)

// Member is a table or one of its partitions, with all that could stand in the way of a DELETE.
type Member struct {
	Relation
	Parent uint32
	Kind   string
	// Bound is the partition bound as the catalog prints it, or "".
	Bound string
	// RangeKey is the first key column of a table that is partitioned by range, or "".
	RangeKey    string
	ColumnCount int
	// BeforeDelete names the row triggers that could cancel a delete.
	BeforeDelete []string
	// OnDelete names all of the user's delete triggers.
	OnDelete []string
	// HasStatementTrigger is true if one of them fires for each statement, and so only when a DELETE names this very table.
	HasStatementTrigger bool
	DeleteRules         []string
	// RunsOnInsert and RunsOnUpdate are true if a trigger or a rule of the user's acts on such a write.
	RunsOnInsert, RunsOnUpdate bool
	// RowSecurity is true when policies apply to the current role.
	RowSecurity bool
	// Published is true when it is in a publication, and Subscribed when its deletes may be read through a slot.
	Published, Subscribed bool `db:"-"`
	CanSelect             bool
	CanDelete             bool
	CanLock               bool
	Owned                 bool
	// Unlogged is true if a crash empties it.
	Unlogged bool
}

// Index is a valid index.
type Index struct {
	Table uint32
	Name  string
	// Columns are the key columns in order, with "" for an expression.
	Columns   []string
	Unique    bool
	Primary   bool
	Partial   bool
	Exclusion bool
	// NotNull has the columns of a partial index that leaves out only the rows in which one of them is NULL.
	NotNull []string
}

// ForeignKey is a constraint from one table to another.
type ForeignKey struct {
	Name        string
	From, To    uint32
	FromColumns []string
	ToColumns   []string
	// Operators compare each column pair as the constraint does, whatever the search path.
	Operators []string
	// Casts give each referring column the type and collation that the constraint compares it in.
	Casts []string
	// OnDelete is the key's action, as pg_constraint spells it.
	OnDelete string
	// Unlinked are the columns that SET NULL or SET DEFAULT would change.
	Unlinked []string
}

// Column returns the named column, or nil.
func (t *Table) Column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

// ColumnNames lists the columns in the table's order.
func (t *Table) ColumnNames() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// Member returns the member with this OID, or nil.
func (t *Table) Member(oid uint32) *Member {
	if i := slices.IndexFunc(t.Members, func(m Member) bool { return m.OID == oid }); i >= 0 {
		return &t.Members[i]
	}
	return nil
}

// Leaves are the members that store rows.
func (t *Table) Leaves() []Member {
	return slices.DeleteFunc(slices.Clone(t.Members), func(m Member) bool { return m.Kind != KindTable })
}

// Contains reports whether every row of the table with this OID is a row of t.
func (t *Table) Contains(oid uint32) bool { return t.Member(oid) != nil }

// Overlaps reports whether t and the table with this OID can have a row in common.
func (t *Table) Overlaps(oid uint32) bool {
	return t.Contains(oid) || slices.Contains(t.Ancestors, oid) || t.HasWider(oid)
}

// HasWider reports whether the table with this OID is among Wider.
func (t *Table) HasWider(oid uint32) bool {
	return slices.ContainsFunc(t.Wider, func(r Relation) bool { return r.OID == oid })
}

// PrimaryKey lists the primary key's columns, if there is one.
func (t *Table) PrimaryKey() []string {
	for _, index := range t.Indexes {
		if index.Table == t.OID && index.Primary {
			return index.Columns
		}
	}
	return nil
}

// UniqueBy reports whether no two rows can agree in all of these columns. A WITHOUT OVERLAPS key
// does not count, since one reference to it can match several rows.
func (t *Table) UniqueBy(columns []string) bool {
	if t.Members[0].Kind == KindTable && len(t.Members) > 1 {
		return false // an index does not reach into inheritors
	}
	return slices.ContainsFunc(t.Indexes, func(index Index) bool {
		return index.Table == t.OID && index.Unique && !index.Exclusion && !index.Partial && subset(index.Columns, columns)
	})
}

// Unindexed lists the leaves in which no index leads with one of these columns, or has only fixed ones before it.
func (t *Table) Unindexed(columns []string, fixed ...string) []Member {
	return slices.DeleteFunc(t.Leaves(), func(leaf Member) bool {
		return slices.ContainsFunc(t.Indexes, func(index Index) bool {
			if index.Table != leaf.OID || index.Partial && (index.NotNull == nil || !subset(index.NotNull, columns)) {
				return false
			}
			first := slices.IndexFunc(index.Columns, func(column string) bool { return slices.Contains(columns, column) })
			return first >= 0 && subset(index.Columns[:first], fixed)
		})
	})
}

func subset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(name string) bool { return !slices.Contains(whole, name) })
}
