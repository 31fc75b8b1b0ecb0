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

// insert inserts, proves and holds some rows of each table, and counts them in the outcome.
func (s *segment) insert(ctx context.Context, tx pgx.Tx, rows []format.RowSet, outcome *ledger.RestoreOutcome) error {
	for slot, t := range s.tables {
		outcome.Tables = append(outcome.Tables, job.RestoredTable{Table: t.display, Restored: rows[slot].Count()})
	}
	if err := s.putObjectsBack(ctx, tx, rows, outcome); err != nil {
		return err
	}
	if s.entry == nil {
		return s.rehearse(func() error { return s.fillAndProve(ctx, tx, rows, outcome) })
	}
	return s.fillAndProve(ctx, tx, rows, outcome)
}

func (s *segment) fillAndProve(ctx context.Context, tx pgx.Tx, rows []format.RowSet, outcome *ledger.RestoreOutcome) error {
	var enable string
	if s.WithoutTriggers {
		var err error
		if enable, err = disableTriggers(ctx, tx, s.tables); err != nil {
			return err
		}
	}
	dropped, err := s.fill(ctx, tx, rows)
	if err != nil {
		return err
	}
	// Deferred triggers run before the proof, not after it.
	if _, err := tx.Exec(ctx, `SET CONSTRAINTS ALL IMMEDIATE`); err != nil {
		return err
	}
	if dropped > 0 && s.AcceptChanges {
		return fmt.Errorf("a trigger dropped or diverted %d of the restored rows: pass --without-triggers, or restore --into another schema", dropped)
	}
	if err := s.prove(ctx, tx, rows, outcome); err != nil {
		return err
	}
	if enable != "" {
		if _, err := tx.Exec(ctx, enable); err != nil {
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

// fill inserts the rows, and returns how many of them a trigger kept from the table that they were sent to.
func (s *segment) fill(ctx context.Context, tx pgx.Tx, rows []format.RowSet) (dropped int64, err error) {
	for _, sent := range rows {
		dropped += sent.Count()
	}
	order, ok := insertOrder(s.tables)
	if !ok {
		inserted, err := s.insertAtOnce(ctx, tx, rows)
		return dropped - inserted, err
	}
	for _, slot := range order {
		for _, part := range s.parts(slot, rows[slot]) {
			inserted, err := s.copy(ctx, tx, slot, part)
			if err != nil {
				return 0, err
			}
			dropped -= inserted
		}
	}
	return dropped, nil
}

func (s *segment) stored(slot int) []string {
	return s.tables[slot].Stored(s.Tables[slot].ColumnNames())
}

var errCopyEnded = errors.New("the server has ended the COPY")

// copy streams rows into a table. COPY keeps identity values, and fills added columns with their defaults.
func (s *segment) copy(ctx context.Context, tx pgx.Tx, slot int, part part) (inserted int64, err error) {
	columns := s.stored(slot)
	reader, writer := io.Pipe()
	scanned := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(writer, 256<<10)
		err := s.scan(ctx, slot, columns, part.rows, func(_ int, texts [][]byte) error {
			_, err := buffered.Write(appendLine(buffered.AvailableBuffer(), texts))
			return err
		})
		if err == nil {
			err = buffered.Flush()
		}
		writer.CloseWithError(err)
		scanned <- err
	}()
	tag, err := tx.Conn().PgConn().CopyFrom(ctx, reader, fmt.Sprintf("COPY %s (%s) FROM STDIN", part.SQL(), postgres.Idents("", columns)))
	reader.CloseWithError(errCopyEnded)
	if failure := <-scanned; failure != nil && !errors.Is(failure, errCopyEnded) {
		return 0, failure
	}
	return tag.RowsAffected(), err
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
func (s *segment) insertAtOnce(ctx context.Context, tx pgx.Tx, rows []format.RowSet) (inserted int64, err error) {
	var steps, counts []string
	var args []any
	for slot := range s.tables {
		for _, part := range s.parts(slot, rows[slot]) {
			given, err := s.given(ctx, slot, s.stored(slot), part.rows)
			if err != nil {
				return 0, err
			}
			counts = append(counts, fmt.Sprintf("(SELECT count(*) FROM ebb_%d)", len(steps)))
			steps = append(steps, fmt.Sprintf("ebb_%d AS (INSERT INTO %s (%[3]s) OVERRIDING SYSTEM VALUE SELECT %[3]s FROM (%s) AS given RETURNING 1)",
				len(steps), part.SQL(), postgres.Idents("", given.Columns), given.Select(part.Types(given.Columns), &args)))
		}
	}
	if len(steps) > 0 {
		err = tx.QueryRow(ctx, fmt.Sprintf("WITH %s SELECT %s", strings.Join(steps, ", "), strings.Join(counts, " + ")), args...).Scan(&inserted)
	}
	return inserted, err
}
