package plan

import (
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// RowID is a row's place on disk. It holds only while the row is locked or within one snapshot;
// after that it is a hint, and the row that is found there must be checked again.
type RowID struct {
	Leaf  uint32
	Place point.Point
}

// Technique is the way in which a cursor crosses a leaf.
type Technique string

// The techniques.
const (
	// Range follows an index on the age.
	Range Technique = "range"
	// Sweep follows the heap's blocks.
	Sweep Technique = "sweep"
	// Drop takes a partition whole. An archive rule sweeps it into segments first.
	Drop Technique = "drop"
)

// Slice is a part of one leaf: ages for Range and places for Sweep, from From up to but not including To.
type Slice struct {
	Leaf      catalog.Relation
	Technique Technique
	From, To  point.Point
	// Ages, if set, narrows a sweep to the ages that a range left over.
	Ages *[2]point.Point
}

// Scope says which rows of the rule's own table a statement looks at.
type Scope struct {
	From  string
	Where string
	args  []any
	// types has the SQL type of each of a slice's args.
	types []string
	// byPlace means that rows are found by ctid. Other conditions are then hidden from the planner, which
	// would otherwise scan an index from its start in each batch.
	byPlace bool
	// leaf is the OID of the scope's only leaf, in which a place alone identifies a row, or 0.
	leaf uint32
}

// Leaf is the OID of the scope's only leaf, or 0.
func (s Scope) Leaf() uint32 { return s.leaf }

// Statement is SQL with its parameters.
type Statement struct {
	SQL  string
	Args []any
}

// Alias is the name under which statements and fragments know the rule's own table.
func (u *Unit) Alias() string { return postgres.Ident(u.Root.Table.Name) }

// Whole is the scope of the whole table.
func (u *Unit) Whole() Scope { return Scope{From: resolve.Aliased(u.Root.Table)} }

// InLeaf is the scope of a whole leaf.
func (u *Unit) InLeaf(leaf catalog.Relation) Scope {
	return Scope{From: "ONLY " + leaf.SQL() + " AS " + u.Alias(), leaf: leaf.OID}
}

// Sampled narrows a scope to a share of its blocks, the same ones in each statement.
func (s Scope) Sampled(share float64) Scope {
	if share < 1 {
		s.From += fmt.Sprintf(" TABLESAMPLE SYSTEM (%g) REPEATABLE (1)", 100*share)
	}
	return s
}

// InSlice is the scope of a slice.
func (r *Rule) InSlice(slice Slice) Scope {
	scope := r.InLeaf(slice.Leaf)
	between := func(value, sqlType string, from, to point.Point) {
		n := len(scope.args)
		scope.args, scope.types = append(scope.args, from, to), append(scope.types, sqlType, sqlType)
		term := fmt.Sprintf("%[1]s >= $%[3]d::%[2]s AND %[1]s < $%[4]d::%[2]s", value, sqlType, n+1, n+2)
		if scope.byPlace {
			term = "(" + term + ") IS TRUE"
		}
		scope.Where = cond.And(scope.Where, term)
	}
	if slice.Technique == Range {
		between(r.Ages.SQL, r.Ages.Type, slice.From, slice.To)
		return scope
	}
	between(r.Alias()+".ctid", "tid", slice.From, slice.To)
	scope.byPlace = true
	if slice.Ages != nil {
		between(r.Ages.SQL, r.Ages.Type, slice.Ages[0], slice.Ages[1])
	}
	return scope
}

// AtRows is the scope of some rows, of which there must be at least one.
func (u *Unit) AtRows(rows []RowID) Scope {
	leaf := u.Root.Table.Member(rows[0].Leaf)
	if leaf == nil || slices.ContainsFunc(rows, func(row RowID) bool { return row.Leaf != leaf.OID }) {
		return u.throughTable(rows)
	}
	scope := u.InLeaf(leaf.Relation)
	_, places := split(rows)
	scope.Where, scope.args, scope.byPlace = u.Alias()+".ctid = ANY($1::tid[])", []any{places}, true
	return scope
}

// ToDelete is AtRows for a DELETE, which fires only the statement triggers of the table that it names.
func (r *Rule) ToDelete(rows []RowID) Scope {
	if r.action.namesTable(r) {
		return r.throughTable(rows)
	}
	return r.AtRows(rows)
}

func (u *Unit) throughTable(rows []RowID) Scope {
	scope := u.Whole()
	scope.Where, scope.args = atRows(u.Alias(), rows)
	scope.byPlace = true
	return scope
}

// atRows finds rows through a partitioned table, where every leaf has the same places.
func atRows(alias string, rows []RowID) (where string, args []any) {
	leaves, places := split(rows)
	return fmt.Sprintf("%[1]s.ctid = ANY($1::tid[]) AND ((%[1]s.tableoid, %[1]s.ctid) IN (SELECT * FROM unnest($2::oid[], $1))) IS TRUE", alias),
		[]any{places, leaves}
}

func split(rows []RowID) (leaves []uint32, places []point.Point) {
	leaves, places = make([]uint32, len(rows)), make([]point.Point, len(rows))
	for i, row := range rows {
		leaves[i], places[i] = row.Leaf, row.Place
	}
	return leaves, places
}
