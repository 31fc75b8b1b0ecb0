package archive

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// A segment ends with the cut in which it reaches any of these. They bound the proof's memory,
// the work that a crash wastes, and the time for which a snapshot holds VACUUM back.
const (
	segmentBatches = 10
	segmentRows    = 250_000
	segmentBytes   = 128 << 20
	segmentTime    = 15 * time.Second
)

// export reads the units after a cursor into a draft, from one snapshot.
type export struct {
	worker *purge.Worker
	start  purge.Cursor
	tables []format.Table
	size   pace.Size
	// After a timeout the size stays shrunk, or the next try would grow into the same timeout.
	shrunk bool
	// alone limits the segment to one cut of one unit.
	alone bool
	// cut is the latest cut, and units how many it took on.
	cut   purge.Cut
	units int
	// unchecked means that the database takes any bytes for text, so that ebb must see which are not UTF-8.
	unchecked bool

	tally
}

// tally is what one try has read.
type tally struct {
	draft  *draft
	cursor purge.Cursor
	roots  []plan.RowID
	// versions, sums and objects are taken from what the server sends, before any encoding.
	versions []versions
	sums     []*format.RowSum
	objects  format.ObjectDigests
	basis    basis
	// seen has the number of each row that is in the draft, where two paths or two units can reach one.
	seen map[plan.RowID]int64
	// listed has those of them that are in the search file.
	listed         map[plan.RowID]bool
	rows, bytes    int64
	oldest, newest point.Point
	kept           job.Kept
}

func newExport(w *purge.Worker, cursor purge.Cursor) *export {
	e := &export{worker: w, start: cursor}
	for slot, live := range w.Rule.Tables {
		table := format.Table{Schema: live.Schema, Name: live.Name, OID: live.OID, Key: live.PrimaryKey(), Omitted: w.Rule.Omitted(slot)}
		for _, column := range w.Rule.ArchivedColumns(slot) {
			table.Columns = append(table.Columns, format.ColumnOf(column))
		}
		e.tables = append(e.tables, table)
	}
	return e
}

func (e *export) reset() (err error) {
	e.close()
	w := e.worker
	e.tally = tally{cursor: e.start, oldest: point.Last, newest: point.First, versions: make([]versions, len(e.tables)), objects: format.ObjectDigests{}}
	for range e.tables {
		e.sums = append(e.sums, format.NewRowSum())
	}
	if w.Rule.HasTies() {
		e.seen, e.listed = map[plan.RowID]int64{}, map[plan.RowID]bool{}
	}
	m := format.Manifest{Rule: w.Rule.Name, Run: w.Lane.Run, Tables: e.tables, Joins: joinsOf(w.Rule)}
	m.Age, m.Search = searchDataOf(w.Rule, e.tables[0])
	e.draft, err = newDraft(m)
	return err
}

func (e *export) close() {
	if e.draft != nil {
		e.draft.close()
	}
}

func (e *export) originals() *originals {
	o := &originals{Basis: e.basis, Rows: e.versions, Objects: e.objects, Roots: e.roots, RowBytes: e.bytes / e.rows}
	for _, sum := range e.sums {
		o.Sums = append(o.Sums, sum.Sum())
	}
	return o
}

// limits leaves the rule's rates out: they apply when the rows are removed.
func (e *export) limits() policy.Pace {
	return policy.Pace{BatchRows: min(e.worker.Rule.Pace.BatchRows, segmentRows)}
}

func (e *export) full() bool {
	return e.rows >= int64(min(segmentRows, segmentBatches*e.limits().BatchRows)) || e.bytes >= segmentBytes
}

func (e *export) rowBytes() int64 { return max(e.start.RowBytes, e.bytes/max(1, e.rows)) }

// readCut adds the cut's due units, and counts those that it keeps.
func (e *export) readCut(ctx context.Context, tx pgx.Tx, q *plan.Query) error {
	read := e.readUnits
	if len(q.Nodes) == 1 && !q.HasTies() {
		read = e.readRows
	}
	due, err := read(ctx, tx, q)
	if err != nil {
		return err
	}
	if int64(due) < e.cut.Candidates {
		kept, _, err := q.CountKept(ctx, tx, e.cut.Scope)
		if err != nil {
			return err
		}
		e.kept.Add(kept)
	}
	return e.readObjects(ctx, tx)
}

// readRows reads units of one row each, which need not be looked for first. It returns how many are due.
func (e *export) readRows(ctx context.Context, tx pgx.Tx, q *plan.Query) (int, error) {
	before, scope := len(e.roots), q.DueIn(e.cut.Scope)
	err := e.readNode(ctx, tx, q.Root, scope, func(id plan.RowID) { e.roots = append(e.roots, id) })
	return len(e.roots) - before, asOversized(err, q.Root, scope)
}

// readUnits reads the due units that no tie keeps. It returns how many are due.
func (e *export) readUnits(ctx context.Context, tx pgx.Tx, q *plan.Query) (int, error) {
	due, err := q.Find(e.cut.Scope).Rows(ctx, tx)
	if err != nil {
		return 0, err
	}
	untied, err := q.FollowTies(ctx, tx, due, func(rows []plan.RowID) ([]plan.RowID, error) { return q.Find(q.AtRows(rows)).Rows(ctx, tx) })
	e.kept.Referenced += untied.Tied
	if err != nil || len(untied.Going) == 0 {
		return len(due), err
	}
	e.roots = append(e.roots, untied.Going...)
	scope := q.AtRows(untied.Going)
	for _, node := range q.Nodes {
		if err := e.readNode(ctx, tx, node, scope, func(plan.RowID) {}); err != nil {
			return 0, asOversized(err, node, scope)
		}
	}
	return len(due), nil
}

// readNode streams one node's rows into its table's file, so only one row is in memory at a time.
func (e *export) readNode(ctx context.Context, tx pgx.Tx, node *plan.Node, scope plan.Scope, see func(plan.RowID)) error {
	rule, columns := e.worker.Rule, e.tables[node.Slot].Columns
	var row version
	var age point.Point
	// pgx passes over a column whose destination is nil.
	into := append([]any{&row.Leaf, &row.Place, &row.Xmin}, make([]any, len(columns))...)
	var extra string
	if node == rule.Root {
		into, extra = append(into, &age), ", "+rule.AgeSQL()
		if search := e.draft.manifest.Search; search != nil {
			if err := search.FindTypes(ctx, tx, rule.Table().SQL()+" AS "+rule.Alias()); err != nil {
				return err
			}
			into, extra = append(into, make([]any, len(search.Fields))...), extra+search.SelectSQL()
		}
	}
	statement := rule.Select(node, scope, func(alias string) string { return alias + ".xmin, " + format.SelectList(columns, alias) + extra })
	defer limitRows(tx)()
	rows, _ := tx.Query(ctx, statement.SQL, slices.Concat([]any{pgx.QueryResultFormats{pgtype.BinaryFormatCode}}, statement.Args)...)
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		see(row.RowID)
		values := rows.RawValues()[3:]
		number, err := e.addRow(node.Slot, row, values[:len(columns)])
		if err == nil && node == rule.Root {
			err = e.addUnit(row.RowID, number, age, values[len(columns)+1:])
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

// addRow returns the row's number in its file, and adds it unless it is there already.
func (e *export) addRow(slot int, row version, values [][]byte) (int64, error) {
	if number, ok := e.seen[row.RowID]; ok {
		return number, nil
	}
	file := e.draft.files[slot]
	number := file.Rows
	if e.seen != nil {
		e.seen[row.RowID] = number
	}
	if e.unchecked && format.WidenUnlessUTF8(e.tables[slot].Columns, values) {
		return 0, format.ErrUnfit
	}
	e.versions[slot] = append(e.versions[slot], row)
	e.sums[slot].AddWire(values)
	if err := file.AddWire(values); err != nil {
		if column, ok := errors.AsType[format.UnfitColumnError](err); ok {
			e.tables[slot].Columns[column].UseText()
			return 0, format.ErrUnfit
		}
		return 0, err
	}
	e.noteOrigin(slot, row.Leaf)
	e.rows++
	for _, value := range values {
		e.bytes += int64(len(value))
	}
	return number, nil
}

// addUnit records a root row's age and its search fields.
func (e *export) addUnit(id plan.RowID, number int64, age point.Point, fields [][]byte) error {
	e.oldest, e.newest = min(e.oldest, age), max(e.newest, age)
	if e.draft.search == nil || e.listed[id] {
		return nil
	}
	if e.listed != nil {
		e.listed[id] = true
	}
	var moment parquet.Value
	if e.draft.manifest.Age == nil {
		moment = parquet.Int64Value(e.worker.Rule.Moment(age).UnixMicro())
	}
	return e.draft.search.Add(int(number), moment, fields)
}
