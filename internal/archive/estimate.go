package archive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// trialBytes is how much of a table is written out to see how well it compresses.
	trialBytes   = 2 << 20
	trialTimeout = 5 * time.Second
)

// RowBytes estimates what the copy of one row of a rule's table takes. It writes a sample as a run would, to a
// temporary file. Rows that are too large or too odd for that count as they are stored.
func RowBytes(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule, slot int, weight survey.Weight) float64 {
	if weight.Heap == 0 || weight.Heap > trialBytes {
		return weight.Heap
	}
	written, err := writeTrial(ctx, pool, r, slot, weight)
	if err != nil || written.Rows == 0 {
		return weight.Heap
	}
	return float64(written.Bytes) / float64(written.Rows)
}

func writeTrial(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule, slot int, weight survey.Weight) (none format.File, _ error) {
	var columns []format.Column
	for _, column := range r.ArchivedColumns(slot) {
		columns = append(columns, format.ColumnOf(column))
	}
	file, err := format.NewFileWriter(columns, r.Tables[slot].PrimaryKey())
	if err != nil {
		return none, err
	}
	defer file.Spool.Close()
	err = postgres.Read(ctx, pool, trialTimeout, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT %d", format.SelectList(columns, weight.Alias), weight.Sample.From,
			cond.And(weight.Sample.Where, fmt.Sprint(weight.Width, " <= ", trialBytes)), int(trialBytes/weight.Heap)), pgx.QueryResultFormats{pgtype.BinaryFormatCode})
		defer rows.Close()
		for rows.Next() {
			if err := file.AddWire(rows.RawValues()); err != nil {
				if _, unfit := errors.AsType[format.UnfitColumnError](err); !unfit {
					return err
				}
			}
		}
		return rows.Err()
	})
	if err != nil {
		return none, err
	}
	return file.Finish("")
}

// sizeOf is the size of a segment's files, other than its manifest.
func sizeOf(m *format.Manifest) (bytes int64) {
	for _, file := range m.Files() {
		bytes += file.Bytes
	}
	return bytes
}
