package stage

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/stores/stage"
	"github.com/ebb/ebb/internal/stores/stage/idoc"
)

const (
	insertDocuments = `INSERT INTO ebb_stage.document AS d (pool, sender_port, sender_partner, client, docnum) `
	givenDocuments  = ` $1::text, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[]) `
	returnDocuments = ` RETURNING sender_port, sender_partner, client, docnum`

	registerNew   = insertDocuments + `SELECT` + givenDocuments + `ON CONFLICT DO NOTHING` + returnDocuments
	registerAgain = insertDocuments + `SELECT DISTINCT` + givenDocuments + `
		ON CONFLICT (pool, docnum, client, sender_partner, sender_port)
		DO UPDATE SET loaded_at = greatest(now(), $6) WHERE d.loaded_at < $6` + returnDocuments
)

// writer stores one file's batches.
type writer struct {
	pool         string
	forgetBefore time.Time
	columns      []string
	report       Report
	locked       bool
	// loaded is the number of the pool's latest raw item.
	loaded int64
	// repeated is true while the latest document is one that the pool knew.
	repeated bool
	// trial is set while an unnumbered document is written whose digest is still to come.
	trial *checkpoint
}

// checkpoint is where a load stood before an excerpt.
type checkpoint struct {
	loaded int64
	report Report
}

func newWriter(p *Pool, file string) *writer {
	w := &writer{
		pool: p.settings.Name, forgetBefore: p.forgetBefore, report: Report{Unused: []UnusedSegment{}, file: file},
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
		w.locked = true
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

func (e *excerpt) identified() bool { return e.digest != "" || !e.document.Unnumbered() }

func (e *excerpt) identity() idoc.Identity {
	id := e.document.Identity
	if e.digest != "" {
		id.Number += "/" + e.digest
	}
	return id
}

func (w *writer) writeIdentified(ctx context.Context, tx pgx.Tx, batch []excerpt) error {
	unknown, err := w.register(ctx, tx, batch)
	if err != nil {
		return err
	}
	for i := range batch {
		w.count(&batch[i], unknown)
	}
	return w.copyItems(ctx, tx, batch)
}

// writeOnTrial takes an unnumbered document that is too large to hold as new, and takes its items
// back if its end shows it to be a repeat. No other transaction has seen them.
func (w *writer) writeOnTrial(ctx context.Context, tx pgx.Tx, e excerpt) error {
	if w.trial == nil {
		w.trial = &checkpoint{w.loaded, w.report}
	}
	e.claims = false
	w.count(&e, nil)
	if err := w.copyItems(ctx, tx, []excerpt{e}); err != nil || !e.identified() {
		return err
	}
	before := w.trial
	w.trial, e.claims = nil, true
	unknown, err := w.register(ctx, tx, []excerpt{e})
	if err != nil || len(unknown) > 0 {
		return err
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

// register records the documents whose first item is in this batch, and returns those that the pool did not know.
func (w *writer) register(ctx context.Context, tx pgx.Tx, batch []excerpt) (map[idoc.Identity]bool, error) {
	var ports, partners, clients, numbers []string
	for _, e := range batch {
		if e.claims {
			ports, partners = append(ports, e.document.SenderPort), append(partners, e.document.SenderPartner)
			clients, numbers = append(clients, e.document.Client), append(numbers, e.identity().Number)
		}
	}
	sql, args := registerNew, []any{w.pool, ports, partners, clients, numbers}
	if !w.forgetBefore.IsZero() {
		sql, args = registerAgain, append(args, w.forgetBefore)
	}
	rows, _ := tx.Query(ctx, sql, args...)
	unknown := make(map[idoc.Identity]bool, len(numbers))
	var id idoc.Identity
	_, err := pgx.ForEachRow(rows, []any{&id.SenderPort, &id.SenderPartner, &id.Client, &id.Number}, func() error {
		unknown[id] = true
		return nil
	})
	return unknown, err
}

// count adds an excerpt to the report, and empties it if its document is a repeat.
func (w *writer) count(e *excerpt, unknown map[idoc.Identity]bool) {
	if e.opens {
		w.report.Documents++
		w.repeated = false
		if !e.taken {
			w.report.OtherDocuments++
		}
	}
	if e.claims {
		id := e.identity()
		w.repeated = !unknown[id]
		delete(unknown, id) // the file may hold it again
		if w.repeated {
			w.report.RepeatedDocuments++
		} else if !e.document.Unnumbered() {
			of := series(*e.document)
			of.Number = ""
			w.report.addNumber(of, id.Number)
		}
	}
	if w.repeated {
		e.items, e.dropped, e.ignoredDeletions = nil, Dropped{RepeatedDocument: e.segments}, 0
	}
	w.report.Segments += e.segments
	w.report.RawItems += int64(len(e.items))
	w.report.IgnoredDeletions += e.ignoredDeletions
	w.report.Dropped.add(e.dropped)
}
