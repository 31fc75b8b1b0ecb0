package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// Contents is a pick's data files, each checked in full against the manifest.
type Contents struct {
	*Pick
	reader *Reader
	files  []*format.DataFile
}

// Load fetches a pick's files. If one has a Fault, nothing of the segment is offered.
func (r *Reader) Load(ctx context.Context, pick *Pick) (*Contents, error) {
	c := &Contents{Pick: pick, reader: r}
	for _, table := range pick.storedTables() {
		file, err := format.OpenChecked(ctx, r.Store, table)
		if err != nil {
			c.Close()
			return nil, r.explainMissing(ctx, pick.Segment, err)
		}
		c.files = append(c.files, file)
	}
	return c, nil
}

// IsOvertaken reports whether a job may have replaced or expired a segment since it was listed, so that reading anew is worth it.
func IsOvertaken(err error) bool { return isMissing(err) || errors.Is(err, ledger.ErrSegmentMoved) }

func isMissing(err error) bool {
	fault, ok := errors.AsType[*format.Fault](err)
	return ok && fault.Kind == format.FaultMissing
}

// explainMissing tells a file that a run has just replaced or expired from one that is lost.
func (r *Reader) explainMissing(ctx context.Context, s *Segment, err error) error {
	if !isMissing(err) || s.Entry == nil {
		return err
	}
	if now, unread := r.book.Inventory.Segment(ctx, s.Segment); errors.Is(unread, ledger.ErrNoSegment) || now.State == ledger.SegmentDiscarded {
		return fmt.Errorf("segment %s: %w: run again", s.Segment, ledger.ErrSegmentMoved)
	}
	return err
}

// Close lets go of the files.
func (c *Contents) Close() {
	for _, file := range c.files {
		file.Close()
	}
}

// Scan shows some columns of some of a table's rows as text, with nil for NULL. The texts are
// only valid during the call.
func (c *Contents) Scan(ctx context.Context, slot int, places []int, rows format.RowSet, see func(n int, texts [][]byte) error) error {
	if c.conversions == nil {
		return c.files[slot].ScanText(ctx, places, rows, see)
	}
	converted := make([][]byte, len(places))
	return c.files[slot].ScanText(ctx, places, rows, func(n int, texts [][]byte) error {
		for i, text := range texts {
			converted[i] = text
			if convert := c.conversions[[2]int{slot, places[i]}]; convert != nil && text != nil {
				converted[i] = convert(text)
			}
		}
		return see(n, converted)
	})
}

// Read returns some of a table's rows whole, each under its number.
func (c *Contents) Read(ctx context.Context, slot int, rows format.RowSet) ([][][]byte, error) {
	table := c.Tables[slot]
	places, _ := table.Places(table.ColumnNames()...)
	read := make([][][]byte, rows.Last(0, int(table.Rows))+1)
	err := c.Scan(ctx, slot, places, rows, func(n int, texts [][]byte) error {
		if err := c.reader.allowance.spend(texts); err != nil {
			return err
		}
		line := append([]byte{}, bytes.Join(texts, nil)...)
		read[n] = make([][]byte, len(texts))
		for i, text := range texts {
			if text != nil {
				read[n][i], line = line[:len(text):len(text)], line[len(text):]
			}
		}
		return nil
	})
	return read, err
}

// Whole returns all of the segment's rows, table by table, if the pick has all of its units.
func (c *Contents) Whole(ctx context.Context) ([]format.RowSet, error) {
	roots, err := c.reader.roots(ctx, c.Segment)
	if err != nil || roots.Without(c.Roots).Count() > 0 {
		return nil, err
	}
	rows := make([]format.RowSet, len(c.Tables))
	for slot := range rows {
		rows[slot] = c.Offered(slot)
	}
	return rows, nil
}

// Place is a row of a segment.
type Place struct{ Slot, Row int }
