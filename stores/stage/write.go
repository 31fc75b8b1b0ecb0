package stage

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/stores/stage"
	"github.com/ebb/ebb/internal/stores/stage/idoc"
)

// writer stores one file's batches.
type writer struct {
	pool, file   string
	forgetBefore time.Time
	columns      []string
	report       Report
	locked       bool
	// loaded is the number of the pool's latest raw item, and before what it was ahead of the file.
	loaded, before int64
	// accepted has the new documents that are not yet recorded.
	accepted documentList
	// lowestRanks has the lowest rank among each sender's new documents.
	lowestRanks map[idoc.Identity]string
	// trial is set while a document is written whose digest is still to come.
	trial *checkpoint
}

// checkpoint is where a load stood before an excerpt.
type checkpoint struct {
	loaded int64
	report Report
}

func newWriter(p *Pool, file string) *writer {
	w := &writer{
		pool: p.settings.Name, forgetBefore: p.forgetBefore, report: Report{Unused: []UnusedSegment{}},
		file: file, lowestRanks: map[idoc.Identity]string{},
		columns: []string{"pool", "number", "docnum", "segment", "type", "key", "attributes"},
	}
	if slices.ContainsFunc(p.model.Types, func(raw stage.RawType) bool { return raw.Replaces || len(raw.DeletedBy) > 0 }) {
		w.columns = append(w.columns, "effect")
	}
	return w
}

func (w *writer) write(ctx context.Context, tx pgx.Tx, batch []excerpt) error {
	if !w.locked {
		err := tx.QueryRow(ctx, `
			INSERT INTO ebb_stage.pool AS p (name) VALUES ($1)
			ON CONFLICT (name) DO UPDATE SET loaded = p.loaded RETURNING loaded`, w.pool).Scan(&w.loaded)
		if err != nil {
			return err
		}
		w.locked, w.before = true, w.loaded
	}
	// The excerpts of a document on trial are written one at a time, and the others together.
	for len(batch) > 0 {
		var err error
		length := slices.IndexFunc(batch, func(e excerpt) bool { return e.claims && !e.identified() })
		if length < 0 {
			length = len(batch)
		}
		if w.trial != nil || length == 0 {
			length, err = 1, w.writeOnTrial(ctx, tx, batch[0])
		} else {
			err = w.writeIdentified(ctx, tx, batch[:length])
		}
		if err != nil {
			return err
		}
		batch = batch[length:]
	}
	return nil
}

func (e *excerpt) identified() bool { return e.digest != "" }

func (w *writer) writeIdentified(ctx context.Context, tx pgx.Tx, batch []excerpt) error {
	known, err := w.known(ctx, tx, batch)
	if err != nil {
		return err
	}
	last := w.loaded
	for i := range batch {
		e := &batch[i]
		repeated := e.claims && known[e.identity()]
		if e.claims && !repeated {
			known[e.identity()] = true // the file may hold it again
			w.accept(e, last+1, last+int64(len(e.items)))
		}
		w.count(e, repeated)
		last += int64(len(e.items))
	}
	if err := w.record(ctx, tx); err != nil {
		return err
	}
	return w.copyItems(ctx, tx, batch)
}

// writeOnTrial takes a document that is too large to hold as new, and takes its items
// back if its end shows it to be a repeat. No other transaction has seen them.
func (w *writer) writeOnTrial(ctx context.Context, tx pgx.Tx, e excerpt) error {
	if w.trial == nil {
		w.trial = &checkpoint{w.loaded, w.report}
	}
	w.count(&e, false)
	if err := w.copyItems(ctx, tx, []excerpt{e}); err != nil || !e.identified() {
		return err
	}
	before := w.trial
	w.trial, e.claims = nil, true
	known, err := w.known(ctx, tx, []excerpt{e})
	if err != nil {
		return err
	}
	if len(known) == 0 {
		w.accept(&e, before.loaded+1, w.loaded)
		return w.record(ctx, tx)
	}
	before.report.Documents = w.report.Documents
	before.report.RepeatedDocuments++
	before.report.Dropped.RepeatedDocument += w.report.Segments - before.report.Segments
	before.report.Segments = w.report.Segments
	w.loaded, w.report = before.loaded, before.report
	_, err = tx.Exec(ctx, `DELETE FROM ebb_stage.raw_item WHERE pool = $1 AND number > $2`, w.pool, w.loaded)
	return err
}

func (w *writer) copyItems(ctx context.Context, tx pgx.Tx, batch []excerpt) error {
	row := make([]any, 8)
	row[0] = w.pool
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"ebb_stage", "raw_item"}, w.columns, pgx.CopyFromFunc(func() ([]any, error) {
		for len(batch) > 0 && len(batch[0].items) == 0 {
			batch = batch[1:]
		}
		if len(batch) == 0 {
			return nil, nil
		}
		item := batch[0].items[0]
		batch[0].items = batch[0].items[1:]
		w.loaded++
		row[1], row[2], row[3], row[4], row[5], row[6] = w.loaded, batch[0].document.Number, item.mapping.Segment, item.mapping.Canonical, item.key, item.attributes
		row[7] = nil
		if item.effect != merges {
			row[7] = string(item.effect)
		}
		return row[:len(w.columns)], nil
	}))
	return err
}

// count adds an excerpt to the report, and empties it if its document is a repeat.
func (w *writer) count(e *excerpt, repeated bool) {
	if e.opens {
		w.report.Documents++
		if !e.taken {
			w.report.OtherDocuments++
		}
	}
	if repeated {
		w.report.RepeatedDocuments++
		e.items, e.dropped, e.ignoredDeletions = nil, Dropped{RepeatedDocument: e.segments}, 0
	}
	w.report.Segments += e.segments
	w.report.RawItems += int64(len(e.items))
	w.report.IgnoredDeletions += e.ignoredDeletions
	w.report.Dropped.add(e.dropped)
}
