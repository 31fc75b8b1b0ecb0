package archive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// trialBytes is how much of a table is written out to see how well it compresses.
	trialBytes   = 2 << 20
	trialTimeout = 5 * time.Second
)

// RowBytes estimates what the copy of one row of a rule's table takes, with its entry in the search file. It writes a sample
// as a run would, to temporary files. Rows that are too large or too odd for that count as they are stored.
func RowBytes(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule, slot int, weight survey.Weight) float64 {
	if weight.Heap == 0 || weight.Heap > trialBytes {
		return weight.Heap
	}
	written, err := writeTrial(ctx, pool, r, slot, weight)
	if err != nil || written.Rows == 0 {
		return weight.Heap
	}
	bytes := float64(written.Bytes) / float64(written.Rows)
	if slot == 0 {
		if listed, err := writeSearchTrial(ctx, pool, r, weight); err == nil && listed.Rows > 0 {
			bytes += float64(listed.Bytes) / float64(listed.Rows)
		}
	}
	return bytes
}

func writeTrial(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule, slot int, weight survey.Weight) (none format.File, _ error) {
	columns := trialColumns(r, slot)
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

func trialColumns(r *plan.Rule, slot int) (columns []format.Column) {
	for _, column := range r.ArchivedColumns(slot) {
		columns = append(columns, format.ColumnOf(column))
	}
	return columns
}

// writeSearchTrial writes no rows for a rule that needs no search file.
func writeSearchTrial(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule, weight survey.Weight) (none format.File, _ error) {
	ageColumn, search := searchDataOf(r, format.Table{Columns: trialColumns(r, 0)})
	if search == nil {
		return none, nil
	}
	writer, err := format.NewSearchWriter(search)
	if err != nil {
		return none, err
	}
	defer writer.File.Spool.Close()
	err = postgres.Read(ctx, pool, trialTimeout, func(tx pgx.Tx) error {
		if err := search.FindTypes(ctx, tx, weight.Sample.From); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT %s%s FROM %s WHERE %s LIMIT %d", r.AgeSQL(), search.SelectSQL(), weight.Sample.From,
			cond.And(weight.Sample.Where, r.AgeSQL()+" IS NOT NULL"), int(trialBytes/weight.Heap)), pgx.QueryResultFormats{pgtype.BinaryFormatCode})
		var age point.Point
		_, err := pgx.ForEachRow(rows, append([]any{&age}, make([]any, len(search.Fields))...), func() error {
			var moment parquet.Value
			if ageColumn == nil {
				moment = parquet.Int64Value(r.Moment(age).UnixMicro())
			}
			return writer.Add(int(writer.File.Rows), moment, rows.RawValues()[1:])
		})
		return err
	})
	if err != nil {
		return none, err
	}
	return writer.File.Finish("")
}

// sizeOf is the size of a segment's files, other than its manifest.
func sizeOf(m *format.Manifest) (bytes int64) {
	for _, file := range m.Files() {
		bytes += file.Bytes
	}
	return bytes
}
