package stage

import (
	"context"
	"errors"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/stores/stage/idoc"
	"github.com/ebb/ebb/internal/stores/stage/queue"
)

// A batch ends at either bound. Up to three are in memory: one read, one waiting and one written.
const (
	batchRows  = 20_000
	batchBytes = 4 << 20
)

// Load streams one file of IDoc XML, which may be packed with gzip, into the pool. Name is what
// errors call it. After an error nothing of the file is loaded, and tx is still usable.
//
// A sender's documents merge in the order of their numbers, in whatever order they are loaded.
// Other loads into the pool wait until tx ends, which keeps its items in order.
func (p *Pool) Load(ctx context.Context, tx pgx.Tx, name string, file io.Reader) (Report, error) {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	f := newFilter(name, p.model)
	batches := make(chan []excerpt, 1)
	var readErr error
	go func() {
		defer close(batches)
		readErr = f.read(reading, idoc.NewReader(name, file, p.model.Fields()), batches)
	}()

	w := newWriter(p, name)
	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		for {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case batch, more := <-batches:
				if !more && readErr != nil {
					return readErr
				}
				if !more {
					return p.finish(ctx, tx, w, f)
				}
				if err := w.write(ctx, tx, batch); err != nil {
					return err
				}
			}
		}
	})
	if err != nil {
		return Report{}, err
	}
	return w.report, nil
}

// read sends the whole file in batches, so that parsing goes on while PostgreSQL writes.
func (f *filter) read(ctx context.Context, reader *idoc.Reader, batches chan<- []excerpt) error {
	var batch []excerpt
	var rows, size int
	send := func() error {
		select {
		case batches <- batch:
			batch, rows, size = nil, 0, 0
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for {
		part, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return send()
		}
		if err != nil {
			return err
		}
		current := excerpt{document: part.Document, taken: len(f.readers) > 0}
		if part.Document != f.document {
			current = f.begin(part.Document)
		}
		for _, segment := range part.Segments {
			added, err := f.sift(segment, &current)
			if err != nil {
				return err
			}
			// Each item repeats its ancestors' fields, so a small part can give a large batch.
			size += added
			if size >= batchBytes {
				batch, current = append(batch, current), excerpt{document: current.document, taken: current.taken}
				if err := send(); err != nil {
					return err
				}
			}
		}
		current.digest = part.Digest
		batch = append(batch, current)
		rows += 1 + len(current.items)
		if rows >= batchRows {
			if err := send(); err != nil {
				return err
			}
		}
	}
}

func (p *Pool) finish(ctx context.Context, tx pgx.Tx, w *writer, f *filter) error {
	if err := w.restoreOrder(ctx, tx); err != nil {
		return err
	}
	occurred := map[string]bool{}
	for _, m := range f.mappings {
		m.noteFields(occurred)
	}
	w.report.addFields(occurred)
	var messageTypes, segments []string
	var sent, used []int64
	for kind, use := range f.uses {
		messageTypes, segments = append(messageTypes, kind.messageType), append(segments, kind.segment)
		sent, used = append(sent, use.sent), append(used, use.used)
		if use.used == 0 && !p.model.Names(kind.messageType, kind.segment) {
			w.report.Unused = append(w.report.Unused, UnusedSegment{kind.messageType, kind.segment, use.sent})
		}
	}
	w.report.sortUnused()
	_, err := tx.Exec(ctx, `
		WITH counted AS (UPDATE ebb_stage.pool SET loaded = $2 WHERE name = $1)
		INSERT INTO ebb_stage.segment_use AS u SELECT $1, * FROM unnest($3::text[], $4::text[], $5::bigint[], $6::bigint[])
		ON CONFLICT (pool, message_type, segment) DO UPDATE SET sent = u.sent + excluded.sent, used = u.used + excluded.used`,
		w.pool, w.loaded, messageTypes, segments, sent, used)
	if err == nil && p.settings.Compose.AtOnce && w.report.RawItems > 0 {
		w.report.Action, err = queue.Lane{Pool: w.pool}.Add(ctx, tx, queue.Compose, queue.OnLoad)
	}
	return err
}
