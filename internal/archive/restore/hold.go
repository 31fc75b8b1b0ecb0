package restore

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// hold keeps the next run from removing a table's restored rows again. It identifies a row by one
// number: its integer key, so that consecutive keys are stored as one range, or else a hash.
type hold struct {
	id      int64
	columns []string
	integer bool
}

// placeHolds holds the roots' table, and each child's that a rule of its own could take rows from.
func (r *restorer) placeHolds(ctx context.Context, picks []*search.Pick) (err error) {
	if r.entry == nil || r.Into != "" {
		return nil
	}
	for _, pick := range picks {
		for slot, table := range pick.Tables {
			t := r.targetOf(table)
			if t.hold != nil || slot > 0 && !slices.ContainsFunc(r.policy.Rules, t.hasRule) {
				continue
			}
			age := pick.Age
			if slot > 0 {
				age = nil
			}
			t.hold = t.newHold(age)
			if err = r.placeHold(ctx, t); err != nil {
				return err
			}
		}
	}
	return r.recordHolds(ctx)
}

func (r *restorer) placeHold(ctx context.Context, t *target) (err error) {
	waiting := func() { r.lane.SetWaitReason(ctx, "waiting for a batch of another job to end, to place its hold") }
	t.hold.id, err = r.book.HoldBook.HoldRestored(ctx, *r.entry, t.Relation, t.holdValue(postgres.Ident(t.Name)), waiting)
	return err
}

// recordWait is how long a restore waits for an archive that it may not need.
const recordWait = 20 * time.Second

// recordHolds has the archive record the restore's holds, for the day when the ledger is lost. Only its owner can.
func (r *restorer) recordHolds(ctx context.Context) error {
	if r.entry == nil || r.policy.Archive.URL == "" {
		return nil
	}
	briefly, cancel := context.WithTimeout(ctx, recordWait)
	defer cancel()
	files, err := archive.OpenWriter(briefly, r.policy, r.book)
	if err == nil {
		err = files.RecordHolds(briefly)
	}
	if err == nil || archive.IsRefusal(err) {
		return nil
	}
	return r.report(ctx, note("the archive's record of holds lacks this restore's until a run can write there: %v", err))
}

// hasRule reports whether a rule may remove rows of the table. It compares only names, and says yes in doubt.
func (t *target) hasRule(rule policy.Rule) bool {
	return len(t.Ancestors) > 0 || slices.ContainsFunc(t.Members, func(m catalog.Member) bool { return m.Name == rule.Table.Name })
}

// newHold identifies a row by its key. Without one it uses the age, which updates rarely change, or else all columns.
func (t *target) newHold(age *format.AgeColumn) *hold {
	archived := func(name string) bool {
		return !slices.ContainsFunc(t.forms, func(form format.Table) bool { return !slices.Contains(form.ColumnNames(), name) })
	}
	columns := slices.DeleteFunc(t.ColumnNames(), func(name string) bool { return !archived(name) })
	switch key := t.PrimaryKey(); {
	case len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return !archived(name) }):
		columns = key
	case age != nil && slices.Contains(columns, age.Column):
		columns = []string{age.Column}
	default:
		return &hold{columns: t.Stored(columns)}
	}
	integers := []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID}
	integer := len(columns) == 1 && slices.Equal(columns, t.PrimaryKey()) && slices.Contains(integers, t.Column(columns[0]).BaseType)
	return &hold{columns: columns, integer: integer}
}

func (t *target) holdValue(alias string) string {
	if t.hold.integer {
		return alias + "." + postgres.Ident(t.hold.columns[0]) + "::bigint"
	}
	return fmt.Sprintf("hashtextextended(concat(ROW(%s)), 0)", postgres.Idents(alias, t.hold.columns))
}

// holdRows adds rows to their table's hold, in the transaction that inserts them.
func (s *segment) holdRows(ctx context.Context, tx pgx.Tx, slot int, rows format.RowSet) error {
	t := s.tables[slot]
	if t.hold == nil {
		return nil
	}
	if len(t.hold.columns) == 0 {
		return fmt.Errorf("the chosen segments have no column of %s in common to hold its rows by: restore a shorter period at a time", t.display)
	}
	if !t.hold.integer {
		given, err := s.given(ctx, slot, t.hold.columns, rows)
		if err != nil {
			return err
		}
		// The hash must be of the value as the table holds it, rounded and padded.
		var types []string
		for _, name := range given.Columns {
			types = append(types, t.Column(name).Type)
		}
		var args []any
		query := fmt.Sprintf("SELECT hash, hash FROM (SELECT DISTINCT %s AS hash FROM (%s) AS given) AS hashes ORDER BY 1", t.holdValue("given"), given.Select(types, &args))
		return ledger.AddHeldRanges(ctx, tx, t.hold.id, query, args...)
	}
	var keys []int64
	err := s.scan(ctx, slot, t.hold.columns, rows, func(_ int, texts [][]byte) error {
		key, err := strconv.ParseInt(string(texts[0]), 10, 64)
		keys = append(keys, key)
		if err != nil {
			return fmt.Errorf("an archived key of %s is not a whole number: restore --into another schema", t.display)
		}
		return nil
	})
	if err != nil {
		return err
	}
	firsts, lasts := ranges(keys)
	return ledger.AddHeldRanges(ctx, tx, t.hold.id, "SELECT * FROM unnest($1::bigint[], $2::bigint[])", firsts, lasts)
}

func ranges(keys []int64) (firsts, lasts []int64) {
	slices.Sort(keys)
	for _, key := range keys {
		if end := len(lasts) - 1; end >= 0 && lasts[end]+1 == key {
			lasts[end] = key
		} else {
			firsts, lasts = append(firsts, key), append(lasts, key)
		}
	}
	return firsts, lasts
}
