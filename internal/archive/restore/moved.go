package restore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/move"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// This file finds the rows that a run moved, by the marks in the ledger.

// marksAtOnce bounds the memory. Each such share of the rows costs one scan of the target.
const marksAtOnce = 1_000_000

// movedTable is a table that gets its rows back.
type movedTable struct {
	*target
	ledger.MovedShape
	// from has the rows now, and carried lists the columns that go back.
	from       *catalog.Table
	carried    []string
	targetOnly []targetOnlyColumn
}

func (t movedTable) markSQL(alias string) string {
	return move.MarkSQL(postgres.Idents(alias, t.Marked))
}

// movedRow is a row and the place where it was found.
type movedRow struct {
	slot  int
	leaf  uint32
	place pgtype.TID
	mark  int64
}

// movedBatch is what one transaction of the run moved, and so whole units.
type movedBatch struct {
	records []ledger.Moved
	rows    []movedRow
	// settled counts the units that need no work.
	settled ledger.RestoreOutcome
}

// moveUndo moves back the batches that have one shape.
type moveUndo struct {
	*restorer
	tables []movedTable
	// transactions has the IDs of those that moved the batches.
	transactions []int64
	// movedAgain counts the rows that came back and that a later run has moved, and lost the others that are in neither table.
	movedAgain, lost int64
}

// moveBack undoes a move rule. The last batch goes first, since earlier ones may refer to it.
func (r *restorer) moveBack(ctx context.Context) error {
	if r.entry != nil {
		r.entry.IgnoreErasures() // each transaction keeps them out
	}
	var recorded, movedAgain, lost int64
	for before := int64(math.MaxInt64); ; {
		records, err := r.book.RuleRun(r.Run, r.Rule).MovedBefore(ctx, before, marksAtOnce)
		if err != nil {
			return err
		}
		if len(records) == 0 {
			break
		}
		batches := batchesOfOneShape(records)
		for _, batch := range batches {
			for _, record := range batch.records {
				before, recorded = record.Batch, recorded+int64(len(record.Marks)+len(record.Back))
			}
		}
		m := &moveUndo{restorer: r}
		if err := m.moveBatchesBack(ctx, batches); err != nil {
			return r.withGrants(err)
		}
		movedAgain, lost = movedAgain+m.movedAgain, lost+m.lost
	}
	var closing ledger.RestoreOutcome
	if lost > 0 {
		closing.Add(leftOutNote("moved rows that have been removed since, or can no longer be told by their key or values: %d", lost))
	}
	if movedAgain > 0 {
		closing.Add(leftOutNote("rows that came back and were moved again by a later run: %d. Undo that run, which ebb runs lists", movedAgain))
	}
	if forgotten := r.rowsTaken() - recorded; forgotten > 0 {
		closing.Add(leftOutNote("moved rows of which the ledger has no record, since it keeps one for %d days, and releases before undo kept none: %d. They stay where they are", ledger.MovedDays, forgotten))
	}
	return r.report(ctx, closing)
}

// batchesOfOneShape returns the first batches, up to one that was moved after a migration.
func batchesOfOneShape(records []ledger.Moved) (batches []*movedBatch) {
	for _, record := range records {
		if record.Slot == 0 {
			batches = append(batches, &movedBatch{})
		}
		last := batches[len(batches)-1]
		last.records = append(last.records, record)
	}
	same := func(a, b ledger.Moved) bool {
		return a.Source == b.Source && a.Target == b.Target && reflect.DeepEqual(a.Shape, b.Shape)
	}
	if end := slices.IndexFunc(batches, func(b *movedBatch) bool { return !slices.EqualFunc(b.records, batches[0].records, same) }); end >= 0 {
		return batches[:end]
	}
	return batches
}

func (m *moveUndo) moveBatchesBack(ctx context.Context, batches []*movedBatch) error {
	if err := m.bind(ctx, batches[0].records); err != nil {
		return err
	}
	for _, batch := range batches {
		m.transactions = append(m.transactions, batch.records[0].Batch)
	}
	for slot := range m.tables {
		if err := m.locate(ctx, slot, batches); err != nil {
			return err
		}
	}
	if err := m.prepare(ctx); err != nil {
		return err
	}
	if err := m.makePartitions(ctx, batches); err != nil {
		return err
	}
	for _, batch := range batches {
		progress := ledger.RestoreProgress{Segment: fmt.Sprint("batch ", batch.records[0].Batch)}
		if m.entry != nil {
			var err error
			if progress, err = m.book.RestoreBook.RestoreProgress(ctx, *m.entry, progress.Segment); err != nil {
				return err
			}
			if err := m.lag.Wait(ctx, m.pool, m.pace.MaxReplicaLag, func(string, time.Duration) {}); err != nil {
				return err
			}
		}
		if len(progress.Done) > 0 {
			continue
		}
		if err := m.moveBatchBack(ctx, batch); err != nil {
			return err
		}
		progress.Done = []byte{1}
		if err := m.transact(ctx, func(tx pgx.Tx) error { return m.record(ctx, tx, batch.settled, &progress) }); err != nil {
			return err
		}
	}
	return nil
}

// prepare lists the tables in the outcome, and places the holds.
func (m *moveUndo) prepare(ctx context.Context) (err error) {
	opening := ledger.RestoreOutcome{RestoreReport: job.RestoreReport{Chosen: m.undone.Tables[0].Deleted}}
	for slot, t := range m.tables {
		opening.Tables = append(opening.Tables, job.RestoredTable{Table: t.display})
		if t.hasInheritors() {
			opening.Add(note("%s does not say which inheritor of %s its rows came from, so they go to the table itself", t.from, t.display))
		}
		if m.entry == nil {
			m.rehearsal.movedBack = append(m.rehearsal.movedBack, t.Table)
		} else if slot == 0 || slices.ContainsFunc(m.policy.Rules, t.hasRule) {
			t.hold = t.newHold(nil)
			if err = m.placeHold(ctx, t.target); err != nil {
				return err
			}
		}
	}
	if err := m.recordHolds(ctx); err != nil {
		return err
	}
	if err := m.prepareRehearsal(ctx, nil, &opening); err != nil {
		return err
	}
	return m.report(ctx, opening)
}

func (m *moveUndo) bind(ctx context.Context, records []ledger.Moved) error {
	return m.transact(ctx, func(tx pgx.Tx) error {
		m.tables, m.targets = nil, map[tableName]*target{}
		for _, record := range records {
			t, err := m.bindTable(ctx, tx, record)
			if err != nil {
				return err
			}
			m.tables, m.targets[tableName{t.Table.Schema, t.Table.Name}] = append(m.tables, t), t.target
		}
		return nil
	})
}

func (m *moveUndo) bindTable(ctx context.Context, tx pgx.Tx, record ledger.Moved) (t movedTable, err error) {
	t = movedTable{target: &target{}, MovedShape: record.Shape}
	shape := record.Shape
	source, err := m.findMoved(ctx, tx, record.Source, tableName{shape.Schema, shape.Name})
	if err != nil {
		return t, err
	}
	if t.from, err = m.findMoved(ctx, tx, record.Target, tableName{shape.TargetSchema, shape.Name}); err != nil {
		return t, err
	}
	if err := m.findTarget(ctx, tx, t.target, tableName{source.Schema, source.Name}); err != nil {
		return t, err
	}
	gone := func(name string) bool { return t.from.Column(name) == nil }
	if key := t.from.PrimaryKey(); t.Keyed && slices.ContainsFunc(t.Marked, gone) && len(key) == len(t.Marked) {
		t.Marked = key // it was renamed
	}
	if i := slices.IndexFunc(t.Marked, gone); i >= 0 {
		return t, fmt.Errorf("%s has no column %q now, by which the moved rows are known: give it that name again", t.from, t.Marked[i])
	}
	for _, name := range shape.Columns {
		if !gone(name) && source.Column(name) == nil {
			return t, fmt.Errorf("%s has no column %q now, so its values would be lost when the rows leave %s: give both tables the same columns", source, name, t.from)
		}
	}
	t.carried = t.Stored(t.from.ColumnNames())
	form := format.Table{}
	for _, name := range t.carried {
		form.Columns = append(form.Columns, format.Column{Name: name})
	}
	t.forms = []format.Table{form}
	t.targetOnly, err = findTargetOnlyColumns(ctx, tx, t.from, source)
	return t, err
}

// findMoved finds a source or a target by its name, which a rebuilt table keeps, or else by its OID. For a tenant
// the OID comes first, since another tenant may have the schema's name by now.
func (m *moveUndo) findMoved(ctx context.Context, tx pgx.Tx, oid uint32, name tableName) (*catalog.Table, error) {
	tables := catalog.New(tx)
	same, err := tables.Table(ctx, oid)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return nil, err
	}
	named, err := tables.Find(ctx, name.schema, name.name)
	switch {
	case err != nil && !errors.Is(err, catalog.ErrNotFound):
		return nil, err
	case same != nil && (named == nil || m.undone.Schema != "" && same.Schema != named.Schema):
		return same, nil
	case named == nil:
		return nil, fmt.Errorf("table %s no longer exists: create it", name)
	case same != nil || m.undone.Schema != name.schema:
		return named, nil
	}
	again, err := schemaMadeAgain(ctx, tx, format.Table{Schema: name.schema, OID: oid})
	if again {
		err = fmt.Errorf("the rows were moved from an earlier schema named %s, and this one may be another tenant's: move them back by hand if it is the same", name.schema)
	}
	return named, err
}

// locate gives each batch its rows of one table.
func (m *moveUndo) locate(ctx context.Context, slot int, batches []*movedBatch) error {
	t := m.tables[slot]
	var marks, back []int64
	for _, batch := range batches {
		marks, back = append(marks, batch.records[slot].Marks...), append(back, batch.records[slot].Back...)
	}
	var inTarget, inSource map[int64][]movedRow
	var later []int64
	err := postgres.ReadWithRetries(ctx, m.pool, func(tx pgx.Tx) (err error) {
		if inSource, err = t.find(ctx, tx, t.Table, back); err != nil {
			return err
		}
		if inTarget, err = t.find(ctx, tx, t.from, marks); err != nil {
			return err
		}
		later, err = m.book.RuleRun(m.Run, m.Rule).MovedLater(ctx, tx, batches[0].records[slot], slices.Concat(marks, back))
		return err
	})
	if err != nil {
		return err
	}
	movedLater := map[int64]bool{}
	for _, mark := range later {
		movedLater[mark] = true
		if t.Keyed {
			delete(inTarget, mark) // the key is another row's by now
		}
	}
	for _, batch := range batches {
		for _, mark := range batch.records[slot].Marks {
			switch row, found := takeOne(inTarget, mark); {
			case found:
				row.slot = slot
				batch.rows = append(batch.rows, row)
			case m.rehearsal.takeRow(t.from):
				batch.settled.Add(m.counted([]movedRow{{slot: slot}}))
			default:
				m.lost++
			}
		}
		for _, mark := range batch.records[slot].Back {
			switch _, found := takeOne(inSource, mark); {
			case !found && movedLater[mark]:
				m.movedAgain++
			case !found:
				m.lost++
			case slot == 0:
				batch.settled.Present++
			}
		}
	}
	return nil
}

func takeOne(rows map[int64][]movedRow, mark int64) (row movedRow, found bool) {
	if found = len(rows[mark]) > 0; found {
		row, rows[mark] = rows[mark][0], rows[mark][1:]
	}
	return row, found
}

// find reads the source or the target for the rows that have some marks.
func (t movedTable) find(ctx context.Context, tx pgx.Tx, table *catalog.Table, marks []int64) (map[int64][]movedRow, error) {
	found := map[int64][]movedRow{}
	if len(marks) == 0 {
		return found, nil
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf(`SELECT tableoid, ctid, %s FROM %s AS ebb_row WHERE %[1]s IN (SELECT unnest($1::bigint[]))`, t.markSQL("ebb_row"), table.SQL()), marks)
	var row movedRow
	_, err := pgx.ForEachRow(rows, []any{&row.leaf, &row.place, &row.mark}, func() error {
		found[row.mark] = append(found[row.mark], row)
		return nil
	})
	return found, err
}

// counted is the outcome of some rows that went back.
func (m *moveUndo) counted(rows []movedRow) (outcome ledger.RestoreOutcome) {
	for _, t := range m.tables {
		outcome.Tables = append(outcome.Tables, job.RestoredTable{Table: t.display})
	}
	for _, row := range rows {
		outcome.Tables[row.slot].Restored++
	}
	outcome.Restored = outcome.Tables[0].Restored
	return outcome
}
