package reshape_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const writerCount = 3

// writers change the table and its shadow alike, each on one connection whose prepared statements outlive every swap.
type writers struct {
	*trial
	conns  []*pgx.Conn
	done   atomic.Int64
	group  *errgroup.Group
	finish context.CancelFunc
}

func (tr *trial) connectWriters(url string) *writers {
	w := &writers{trial: tr}
	for range writerCount {
		conn, err := pgx.Connect(tr.t.Context(), url)
		require.NoError(tr.t, err)
		tr.t.Cleanup(func() { _ = conn.Close(context.Background()) })
		w.conns = append(w.conns, conn)
	}
	return w
}

func (w *writers) start() {
	var ctx context.Context
	ctx, w.finish = context.WithCancel(w.t.Context())
	w.group = new(errgroup.Group)
	for number, conn := range w.conns {
		random := rand.New(rand.NewPCG(w.random.Uint64(), 0))
		w.group.Go(func() error {
			for ; ctx.Err() == nil; time.Sleep(15 * time.Millisecond) {
				if err := pgx.BeginFunc(w.t.Context(), conn, func(tx pgx.Tx) error { return w.write(tx, random, number) }); err != nil {
					w.t.Errorf("a writer failed: %v", err)
					return err
				}
				w.done.Add(1)
			}
			return nil
		})
	}
}

// stop lets some more writes through first, and fails if any write has.
func (w *writers) stop() {
	for until := w.done.Load() + 60; w.done.Load() < until && !w.t.Failed(); {
		time.Sleep(10 * time.Millisecond)
	}
	w.finish()
	require.NoError(w.t, w.group.Wait())
}

// write keeps to the ids of one writer, so that no two wait for each other.
func (w *writers) write(tx pgx.Tx, random *rand.Rand, number int) error {
	id := int64(writerCount*random.IntN((startRows+500)/writerCount) + number)
	exec := func(format string) error {
		_, err := tx.Exec(w.t.Context(), fmt.Sprintf(format, w.name, w.door), id)
		return err
	}
	both := func(format string) error {
		// A row that is new since the first statement must not be changed in the second.
		tag, err := tx.Exec(w.t.Context(), fmt.Sprintf(format, "shadow"), id)
		if err == nil && tag.RowsAffected() > 0 {
			_, err = tx.Exec(w.t.Context(), fmt.Sprintf(format, []string{w.name, w.door}[random.IntN(2)]), id)
		}
		return err
	}
	switch choice := random.IntN(10); {
	case choice < 3:
		return exec(`WITH new AS (INSERT INTO %[2]s (owner) SELECT 1 + ($1::bigint + i) %% 2 FROM generate_series(1, 3) AS i RETURNING id, at, n) INSERT INTO shadow TABLE new`)
	case choice < 4 && !w.byTime:
		return exec(`WITH changed AS (INSERT INTO %[1]s AS item (id) OVERRIDING SYSTEM VALUE SELECT id FROM shadow WHERE id = $1 AND at > now() - interval '1 day'
			ON CONFLICT (id) DO UPDATE SET n = item.n + 1) UPDATE shadow SET n = n + 1 WHERE id = $1 AND at > now() - interval '1 day'`)
	case choice < 7:
		return both(`UPDATE %s SET n = n + 1 WHERE id = $1`)
	case choice < 8:
		return both(`DELETE FROM %s WHERE id = $1 AND id NOT IN (SELECT item FROM notes)`)
	}
	return exec(`INSERT INTO notes (item) SELECT id FROM %[1]s WHERE id = $1 AND id %% 4 = 0 FOR KEY SHARE`)
}
