package stage

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/stores/stage/idoc"
)

var rawItemColumns = []string{"pool", "number", "docnum", "segment", "type", "key", "attributes"}

// writer stores one file's batches.
type writer struct {
	pool   string
	report Report
	locked bool
	// loaded is the number of the pool's latest raw item.
	loaded int64
	// repeated is true while the latest document is one that the pool knew.
	repeated bool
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
	unknown, err := w.register(ctx, tx, batch)
	if err != nil {
		return err
	}
	for i := range batch {
		w.count(&batch[i], unknown)
	}
	row := make([]any, len(rawItemColumns))
	row[0] = w.pool
	_, err = tx.CopyFrom(ctx, pgx.Identifier{"ebb_stage", "raw_item"}, rawItemColumns, pgx.CopyFromFunc(func() ([]any, error) {
		for len(batch) > 0 && len(batch[0].items) == 0 {
			batch = batch[1:]
		}
		if len(batch) == 0 {
			return nil, nil
		}
		item := batch[0].items[0]
		batch[0].items = batch[0].items[1:]
		w.loaded++
		row[1], row[2], row[3], row[4], row[5], row[6] = w.loaded, batch[0].document.Number, item.rawType.Segment, item.rawType.Canonical, item.key, item.attributes
		return row, nil
	}))
	return err
}

// register records the documents whose first item is in this batch, and returns those that the pool did not know.
func (w *writer) register(ctx context.Context, tx pgx.Tx, batch []excerpt) (map[idoc.Identity]bool, error) {
	var ports, partners, clients, numbers []string
	for _, e := range batch {
		if e.claims {
			ports, partners = append(ports, e.document.SenderPort), append(partners, e.document.SenderPartner)
			clients, numbers = append(clients, e.document.Client), append(numbers, e.document.Number)
		}
	}
	rows, _ := tx.Query(ctx, `
		INSERT INTO ebb_stage.document (pool, sender_port, sender_partner, client, docnum)
		SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[])
		ON CONFLICT DO NOTHING RETURNING sender_port, sender_partner, client, docnum`, w.pool, ports, partners, clients, numbers)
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
		w.repeated = !unknown[e.document.Identity]
		if w.repeated {
			w.report.RepeatedDocuments++
		}
		delete(unknown, e.document.Identity) // the file may hold it again
	}
	if w.repeated {
		e.items, e.dropped = nil, Dropped{RepeatedDocument: e.segments}
	}
	w.report.Segments += e.segments
	w.report.RawItems += int64(len(e.items))
	w.report.Dropped.add(e.dropped)
}
