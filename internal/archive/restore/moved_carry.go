package restore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/move"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file is the one transaction in which moved rows leave their target, and are proved and held in their source.

// erasurePoll is short, to find the gap between two erasures.
const erasurePoll = 50 * time.Millisecond

// tryMoveBack moves all of some rows back, or none, as soon as no erasure is in the way.
func (m *moveUndo) tryMoveBack(ctx context.Context, batch *movedBatch, rows []movedRow) error {
	err := m.moveBackNow(ctx, batch, rows)
	if errors.Is(err, ledger.ErrErasureInTheWay) {
		m.lane.SetWaitReason(ctx, err.Error())
	}
	for errors.Is(err, ledger.ErrErasureInTheWay) {
		if err = pace.Sleep(ctx, erasurePoll); err == nil {
			err = m.moveBackNow(ctx, batch, rows)
		}
	}
	return err
}

func (m *moveUndo) moveBackNow(ctx context.Context, batch *movedBatch, rows []movedRow) error {
	var sources, targets []*catalog.Table
	for _, t := range m.tables {
		sources, targets = append(sources, t.Table), append(targets, t.from)
	}
	return m.putBack(ctx, m.Run, func(tx pgx.Tx) (err error) {
		outcome := m.counted(rows)
		work := func() error { return m.moveAndProve(ctx, tx, batch, rows, &outcome) }
		if m.entry == nil {
			err = m.rehearseMove(ctx, tx, rows, work)
		} else if err = ledger.KeepErasuresOut(ctx, tx, slices.Concat(m.subjectsOf(sources), m.subjectsOf(targets)), m.policy.Hash); err == nil {
			err = work()
		}
		if err == nil && m.entry != nil {
			err = ledger.DoubtErasures(ctx, tx, m.subjectsOf(sources))
		}
		if err != nil {
			return err
		}
		return m.record(ctx, tx, outcome, nil)
	})
}

// subjectsOf names those that list one of some tables.
func (m *moveUndo) subjectsOf(tables []*catalog.Table) (names []string) {
	for _, subject := range m.policy.Subjects {
		if slices.ContainsFunc(subject.Tables(), func(name policy.TableName) bool {
			return slices.ContainsFunc(tables, func(t *catalog.Table) bool { return name.MayMean(t.Schema, t.Name) })
		}) {
			names = append(names, subject.Name)
		}
	}
	return names
}

func (m *moveUndo) moveAndProve(ctx context.Context, tx pgx.Tx, batch *movedBatch, rows []movedRow, outcome *ledger.RestoreOutcome) error {
	if err := m.lockAndCheck(ctx, tx, rows); err != nil {
		return err
	}
	var enable string
	var err error
	if m.WithoutTriggers {
		if enable, err = disableTriggers(ctx, tx, slices.Collect(maps.Values(m.targets))); err != nil {
			return err
		}
	}
	before, err := m.removedSoFar(ctx, tx)
	if err != nil {
		return err
	}
	arrivals, err := m.transfer(ctx, tx, rows)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `SET CONSTRAINTS ALL IMMEDIATE;`+enable); err != nil {
		return err
	}
	after, err := m.removedSoFar(ctx, tx)
	if err != nil {
		return err
	}
	if after-before > int64(len(rows)) {
		return fmt.Errorf("a trigger removed other rows or large objects as rows left %s, so none has gone back: disable that trigger for the undo", m.tables[0].from)
	}
	for slot, t := range m.tables {
		if err := m.proveArrival(ctx, tx, t, arrivals[slot], outcome); err != nil {
			return err
		}
		if err := m.recordArrival(ctx, tx, batch.records[slot], arrivals[slot], rows); err != nil {
			return err
		}
	}
	return nil
}

// addresses lists the leaves, places and marks of those rows that are of one table.
func addresses(slot int, rows []movedRow) (leaves []uint32, places []pgtype.TID, marks []int64) {
	for _, row := range rows {
		if row.slot == slot {
			leaves, places, marks = append(leaves, row.leaf), append(places, row.place), append(marks, row.mark)
		}
	}
	return leaves, places, marks
}

// rowsSQL is "target AS alias WHERE …" for one table's rows. The mark shows that no other row has taken a place.
func (m *moveUndo) rowsSQL(slot int, alias string, rows []movedRow, args *[]any) string {
	leaves, places, marks := addresses(slot, rows)
	*args = append(*args, leaves, places, marks)
	t, n := m.tables[slot], len(*args)
	return fmt.Sprintf("%s AS %s WHERE %[2]s.ctid = ANY($%[5]d::tid[]) AND ((%[2]s.tableoid, %[2]s.ctid, %[3]s) IN (SELECT * FROM unnest($%[4]d::oid[], $%[5]d::tid[], $%[6]d::bigint[]))) IS TRUE",
		t.from.SQL(), alias, t.markSQL(alias), n-2, n-1, n)
}

// lockAndCheck locks the rows, and then looks for any reason why they must stay in the target.
func (m *moveUndo) lockAndCheck(ctx context.Context, tx pgx.Tx, rows []movedRow) error {
	holds, err := m.holdsOnTargets(ctx, tx)
	if err != nil {
		return err
	}
	var locked int64
	for slot := range m.tables {
		var args []any
		sql := "SELECT FROM " + m.rowsSQL(slot, "ebb_row", rows, &args) + " FOR UPDATE"
		tag, err := tx.Exec(ctx, sql, args...)
		if err != nil {
			return err
		}
		locked += tag.RowsAffected()
	}
	if locked < int64(len(rows)) {
		return conflict("it was changed or removed while the undo was at work: run the undo again")
	}
	for slot, t := range m.tables {
		for _, hold := range holds {
			if t.from.Overlaps(hold.Table) {
				held := cond.About("ebb_row", t.from, hold.Table, hold.Alias, hold.Where)
				if err := m.refuseIf(ctx, tx, slot, rows, held, nil, fmt.Sprintf("hold %s keeps it in %s", hold.Name, t.from)); err != nil {
					return err
				}
			}
		}
		if err := m.checkTargetOnlyColumns(ctx, tx, slot, rows); err != nil {
			return err
		}
		for _, key := range t.from.Inbound {
			if err := m.checkReferrers(ctx, tx, slot, rows, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// holdsOnTargets lists the users' holds that would lose the rows. One that also covers the sources keeps them there.
func (m *moveUndo) holdsOnTargets(ctx context.Context, tx pgx.Tx) ([]ledger.HoldCondition, error) {
	holds, err := ledger.LockHolds(ctx, tx)
	if err != nil || len(holds) == 0 {
		return nil, err
	}
	harmless, err := m.book.HoldBook.RestoreHolds(ctx, tx)
	for _, hold := range holds {
		if slices.ContainsFunc(m.tables, func(t movedTable) bool { return t.Overlaps(hold.Table) }) {
			harmless = append(harmless, hold.Name)
		}
	}
	holds = slices.DeleteFunc(holds, func(hold ledger.HoldCondition) bool { return slices.Contains(harmless, hold.Name) })
	for _, hold := range holds {
		if hold.Broken != "" && slices.ContainsFunc(m.tables, func(t movedTable) bool { return t.from.Overlaps(hold.Table) }) {
			return nil, fmt.Errorf("hold %s is broken (%s), and may keep the moved rows: replace or release it", hold.Name, hold.Broken)
		}
	}
	return holds, err
}

// checkReferrers keeps a foreign key from removing or changing a row that does not go back too.
func (m *moveUndo) checkReferrers(ctx context.Context, tx pgx.Tx, slot int, rows []movedRow, key catalog.ForeignKey) error {
	from, err := catalog.New(tx).Table(ctx, key.From)
	if err != nil {
		return err
	}
	leaves, places, _ := addresses(slices.IndexFunc(m.tables, func(t movedTable) bool { return t.from.Overlaps(key.From) }), rows)
	referred := fmt.Sprintf("EXISTS (SELECT FROM %s AS ebb_other WHERE %s AND (ebb_other.tableoid, ebb_other.ctid) NOT IN (SELECT * FROM unnest($1::oid[], $2::tid[])))",
		from.SQL(), key.Link().On("ebb_other", "ebb_row"))
	return m.refuseIf(ctx, tx, slot, rows, referred, []any{leaves, places}, fmt.Sprintf("a row of %s refers to it where it is (%s)", from, key.Name))
}

// refuseIf returns a conflict if a condition on ebb_row is true of one of a table's rows.
func (m *moveUndo) refuseIf(ctx context.Context, tx pgx.Tx, slot int, rows []movedRow, condition string, args []any, reason string) error {
	sql := fmt.Sprintf("SELECT EXISTS (SELECT FROM %s AND (%s))", m.rowsSQL(slot, "ebb_row", rows, &args), condition)
	var found bool
	if err := tx.QueryRow(ctx, sql, args...).Scan(&found); err != nil || !found {
		return err
	}
	return conflict(reason)
}

// removedSoFar reads the connection's count of removed rows, where a trigger could add to it. A large object is a row too.
func (m *moveUndo) removedSoFar(ctx context.Context, tx pgx.Tx) (rows int64, err error) {
	fires := func(t movedTable) bool {
		return slices.ContainsFunc(t.from.Members, func(member catalog.Member) bool { return len(member.OnDelete) > 0 })
	}
	if slices.ContainsFunc(m.tables, fires) {
		err = tx.QueryRow(ctx, `
			SELECT sum(n_tup_del)::bigint FROM pg_stat_xact_all_tables
			WHERE schemaname !~ '^pg_' OR relid = 'pg_largeobject_metadata'::regclass`).Scan(&rows)
	}
	return rows, err
}

// arrival is what one table got.
type arrival struct {
	// sent has a hash of each row as it left the target.
	sent   []int64
	leaves []uint32
	places []pgtype.TID
	// held has the number by which the hold knows each row.
	held []int64
}

// transfer moves all tables' rows in one statement, at whose end the foreign keys are checked.
func (m *moveUndo) transfer(ctx context.Context, tx pgx.Tx, rows []movedRow) ([]arrival, error) {
	var steps, results []string
	var args []any
	for slot, t := range m.tables {
		columns, held := postgres.Idents("", t.carried), "0::bigint"
		if t.hold != nil {
			held = t.holdValue("ebb_row")
		}
		steps = append(steps,
			fmt.Sprintf("ebb_gone_%d AS (DELETE FROM %s RETURNING %s)", slot, m.rowsSQL(slot, "ebb_row", rows, &args), columns),
			fmt.Sprintf("ebb_back_%[1]d AS (INSERT INTO %s AS ebb_row (%[3]s) OVERRIDING SYSTEM VALUE SELECT %[3]s FROM ebb_gone_%[1]d RETURNING tableoid, ctid, %[4]s)",
				slot, t.SQL(), columns, held))
		results = append(results,
			fmt.Sprintf("SELECT %[1]d, 0::oid, NULL::tid, %s FROM ebb_gone_%[1]d", slot, move.MarkSQL(columns)),
			fmt.Sprintf("SELECT %[1]d, * FROM ebb_back_%[1]d", slot))
	}
	found, _ := tx.Query(ctx, "WITH "+strings.Join(steps, ",\n")+"\n"+strings.Join(results, "\nUNION ALL "), args...)
	arrivals := make([]arrival, len(m.tables))
	var row movedRow
	_, err := pgx.ForEachRow(found, []any{&row.slot, &row.leaf, &row.place, &row.mark}, func() error {
		if a := &arrivals[row.slot]; row.place.Valid {
			a.leaves, a.places, a.held = append(a.leaves, row.leaf), append(a.places, row.place), append(a.held, row.mark)
		} else {
			a.sent = append(a.sent, row.mark)
		}
		return nil
	})
	return arrivals, err
}

// proveArrival reads the rows back, once all triggers have run.
func (m *moveUndo) proveArrival(ctx context.Context, tx pgx.Tx, t movedTable, a arrival, outcome *ledger.RestoreOutcome) error {
	if len(a.places) != len(a.sent) {
		return conflict(fmt.Sprintf("a trigger would drop or divert a row of %s: pass --without-triggers", t.display))
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf(`SELECT %s FROM %s AS ebb_row WHERE ctid = ANY($2::tid[]) AND ((tableoid, ctid) IN (SELECT * FROM unnest($1::oid[], $2::tid[]))) IS TRUE ORDER BY 1`,
		move.MarkSQL(postgres.Idents("ebb_row", t.carried)), t.SQL()), a.leaves, a.places)
	live, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	switch {
	case err != nil || slices.Equal(live, slices.Sorted(slices.Values(a.sent))):
		return err
	case m.AcceptChanges:
		outcome.Add(note("accepted that a type or a trigger changed rows of %s", t.display))
		return nil
	}
	return conflict(fmt.Sprintf("a type or a trigger would change a row of %s: pass --without-triggers or --accept-changes", t.display))
}

// recordArrival holds one table's rows, and takes them off the run's record.
func (m *moveUndo) recordArrival(ctx context.Context, tx pgx.Tx, record ledger.Moved, a arrival, rows []movedRow) error {
	t := m.tables[record.Slot]
	_, _, marks := addresses(record.Slot, rows)
	if len(a.sent) != len(marks) {
		return conflict(fmt.Sprintf("a trigger keeps it from leaving %s", t.from))
	}
	if m.entry == nil || len(marks) == 0 {
		return nil
	}
	if t.hold != nil {
		firsts, lasts := ranges(slices.Compact(slices.Sorted(slices.Values(a.held))))
		if err := ledger.AddHeldRanges(ctx, tx, t.hold.id, "SELECT * FROM unnest($1::bigint[], $2::bigint[])", firsts, lasts); err != nil {
			return err
		}
	}
	return m.book.RuleRun(m.Run, m.Rule).MoveBack(ctx, tx, record, marks)
}
