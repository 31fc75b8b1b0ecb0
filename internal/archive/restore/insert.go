package restore

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// insert inserts and holds some rows of each table, and counts them in the outcome.
func (s *segment) insert(ctx context.Context, tx pgx.Tx, rows []format.RowSet, outcome *ledger.RestoreOutcome) error {
	for slot, t := range s.tables {
		outcome.Tables = append(outcome.Tables, job.RestoredTable{Table: t.display, Restored: rows[slot].Count()})
	}
	if s.entry == nil {
		return nil
	}
	order, ok := insertOrder(s.tables)
	if !ok {
		if err := s.insertAtOnce(ctx, tx, rows); err != nil {
			return err
		}
		order = nil
	}
	for _, slot := range order {
		if err := s.copy(ctx, tx, slot, rows[slot]); err != nil {
			return err
		}
	}
	for slot := range s.tables {
		if rows[slot].Count() == 0 {
			continue
		}
		if err := s.holdRows(ctx, tx, slot, rows[slot]); err != nil {
			return err
		}
	}
	return nil
}

func (s *segment) stored(slot int) []string {
	return s.tables[slot].Stored(s.Tables[slot].ColumnNames())
}

var errCopyEnded = errors.New("the server has ended the COPY")

// copy streams rows into a table. COPY keeps identity values, and fills added columns with their defaults.
func (s *segment) copy(ctx context.Context, tx pgx.Tx, slot int, rows format.RowSet) error {
	if rows.Count() == 0 {
		return nil
	}
	columns := s.stored(slot)
	reader, writer := io.Pipe()
	scanned := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(writer, 256<<10)
		err := s.scan(ctx, slot, columns, rows, func(_ int, texts [][]byte) error {
			_, err := buffered.Write(appendLine(buffered.AvailableBuffer(), texts))
			return err
		})
		if err == nil {
			err = buffered.Flush()
		}
		writer.CloseWithError(err)
		scanned <- err
	}()
	tag, err := tx.Conn().PgConn().CopyFrom(ctx, reader, fmt.Sprintf("COPY %s (%s) FROM STDIN", s.tables[slot].SQL(), postgres.Idents("", columns)))
	reader.CloseWithError(errCopyEnded)
	if failure := <-scanned; failure != nil && !errors.Is(failure, errCopyEnded) {
		return failure
	}
	if err != nil {
		return err
	}
	return s.tables[slot].tookAll(tag.RowsAffected(), rows)
}

func (t *target) tookAll(inserted int64, rows format.RowSet) error {
	if lost := rows.Count() - inserted; lost != 0 {
		return fmt.Errorf("a trigger on %s dropped %d of the restored rows: disable it, or restore --into another schema", t.display, lost)
	}
	return nil
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// appendLine writes a row in COPY's text format.
func appendLine(line []byte, texts [][]byte) []byte {
	for _, text := range texts {
		if text == nil {
			line = append(line, `\N`...)
		}
		start := 0
		for i, b := range text {
			if copyEscapes[b] != 0 {
				line, start = append(append(line, text[start:i]...), '\\', copyEscapes[b]), i+1
			}
		}
		line = append(append(line, text[start:]...), '\t')
	}
	line[len(line)-1] = '\n'
	return line
}

// insertAtOnce fills tables that refer to each other. It uses one statement, because foreign keys are checked when a statement ends.
func (s *segment) insertAtOnce(ctx context.Context, tx pgx.Tx, rows []format.RowSet) error {
	var steps, counts []string
	var args []any
	for slot, t := range s.tables {
		given, err := s.given(ctx, slot, s.stored(slot), rows[slot])
		if err != nil {
			return err
		}
		steps = append(steps, fmt.Sprintf("ebb_%d AS (INSERT INTO %s (%[3]s) OVERRIDING SYSTEM VALUE SELECT %[3]s FROM (%s) AS given RETURNING 1)",
			slot, t.SQL(), postgres.Idents("", given.Columns), given.Select(t.Types(given.Columns), &args)))
		counts = append(counts, fmt.Sprintf("(SELECT count(*) FROM ebb_%d)", slot))
	}
	var inserted []int64
	err := tx.QueryRow(ctx, fmt.Sprintf("WITH %s SELECT ARRAY[%s]", strings.Join(steps, ", "), strings.Join(counts, ", ")), args...).Scan(&inserted)
	for slot := 0; err == nil && slot < len(rows); slot++ {
		err = s.tables[slot].tookAll(inserted[slot], rows[slot])
	}
	return err
}
