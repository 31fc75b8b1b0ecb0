package stores_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/stores/messages"
)

const (
	day            = 24 * time.Hour
	messagesPolicy = "archive: {url: ./archive}\nstores:\n  messages: {}\n"
)

func newMessages(t *testing.T, policy string) *store { return newStore(t, dbschema.Messages, policy) }

func eo(id string) messages.Message {
	return messages.Message{ID: id, Interface: "plain", QoS: messages.EO, Payload: []byte("body " + id)}
}

func inOrder(queue, id string) messages.Message {
	return messages.Message{ID: id, Interface: "plain", QoS: messages.EOIO, Queue: queue}
}

func (s *store) accept(m messages.Message) (receipt messages.Receipt) {
	s.must(func(tx pgx.Tx) (err error) { receipt, err = messages.Accept(ctx, tx, m); return err })
	return receipt
}

func (s *store) claimSome(limit int, lease time.Duration) (deliveries []messages.Delivery) {
	s.must(func(tx pgx.Tx) (err error) {
		deliveries, err = messages.Claim(ctx, tx, messages.Wanted{Limit: limit, For: lease})
		return err
	})
	return deliveries
}

func (s *store) complete(ids ...string) {
	for _, id := range ids {
		s.completeLease(messages.ByHand(id))
	}
}

func (s *store) completeLease(lease messages.Lease) {
	s.must(func(tx pgx.Tx) error { return messages.Complete(ctx, tx, lease) })
}

func (s *store) states() []string {
	return s.Texts(`SELECT id || ' ' || state FROM ebb_messages.message ORDER BY key`)
}

func TestDuplicates(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	for _, commits := range []bool{true, false} {
		m, first := eo(fmt.Sprint("race ", commits)), s.Begin()
		_, err := messages.Accept(ctx, first, m)
		require.NoError(t, err)
		second := make(chan messages.Receipt)
		go func() { second <- s.accept(m) }()
		s.awaitLockWait()
		if commits {
			require.NoError(t, first.Commit(ctx))
		} else {
			require.NoError(t, first.Rollback(ctx))
		}
		require.Equal(t, commits, (<-second).Duplicate)
	}

	over := func(id, transportID string) bool {
		m := eo(id)
		m.TransportID = transportID
		return s.accept(m).Duplicate
	}
	require.False(t, over("a", "jms-1"))
	require.True(t, over("b", "jms-1"))
	require.True(t, over("a", "jms-2"))
	require.False(t, over("b", "jms-2"), "a duplicate uses up neither of its IDs")
	require.False(t, over("jms-1", "a"), "the two kinds of ID do not mix")
	s.Exec(`DELETE FROM ebb_messages.dup_check`)
	require.True(t, over("a", ""), "history knows it")

	sync := messages.Message{ID: "call", Interface: "plain", QoS: messages.BE}
	for range 2 {
		require.False(t, s.accept(sync).Duplicate)
	}
	s.complete("call", "call")
	sync.ID = "a"
	require.True(t, s.accept(sync).Duplicate)
	require.EqualValues(t, 7, s.Int(`SELECT count(*) FROM ebb_messages.message`))
}

func TestConcurrentConsumersKeepOrder(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	s.Exec(`CREATE TABLE effect (n serial, id text, queue text)`)
	const senders, each = 3, 80
	group, ctx := errgroup.WithContext(ctx)
	for sender := range senders {
		group.Go(func() (err error) {
			for n := 0; n < each && err == nil; n++ {
				m := inOrder(fmt.Sprint(n%3), fmt.Sprint(sender, "-", n))
				if n%4 == 0 {
					m = eo(m.ID)
				}
				err = s.try(func(tx pgx.Tx) error { _, err := messages.Accept(ctx, tx, m); return err })
			}
			return err
		})
	}
	var done atomic.Int64
	deadline := time.Now().Add(time.Minute)
	for range 4 {
		group.Go(func() error {
			for done.Load() < senders*each && ctx.Err() == nil && time.Now().Before(deadline) {
				for _, d := range s.claimSome(3, time.Hour) {
					done.Add(1)
					err := s.try(func(tx pgx.Tx) error {
						if _, err := tx.Exec(ctx, `INSERT INTO effect (id, queue) VALUES ($1, $2)`, d.ID, d.Queue); err != nil {
							return err
						}
						return messages.Complete(ctx, tx, d.Lease)
					})
					if err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.Equal(t, s.Sorted(`SELECT id FROM ebb_messages.message`), s.Sorted(`SELECT id FROM effect`))
	require.Equal(t, s.Texts(`SELECT id FROM ebb_messages.message WHERE queue <> '' ORDER BY queue, key`),
		s.Texts(`SELECT id FROM effect WHERE queue <> '' ORDER BY queue COLLATE "C", n`))
}

func TestStaleSnapshotCannotStrandAQueue(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	s.accept(inOrder("q", "first"))
	stale := s.Begin()
	_, err := stale.Exec(ctx, `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	require.NoError(t, err)
	s.accept(inOrder("q", "second"))
	require.Equal(t, pgerrcode.SerializationFailure, postgres.Code(messages.Complete(ctx, stale, messages.ByHand("first"))))
}

func TestLeasesStampsAndIDMap(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	s.setClock(time.Now())
	s.accept(eo("a"))
	s.accept(messages.Message{ID: "b", Interface: "other", QoS: messages.EO, Attributes: map[string]string{"k": "v"}})
	var other []messages.Delivery
	s.must(func(tx pgx.Tx) (err error) {
		other, err = messages.Claim(ctx, tx, messages.Wanted{Interface: "other", Limit: 5, For: time.Minute})
		return err
	})
	require.Len(t, other, 1)
	require.Equal(t, map[string]string{"k": "v"}, other[0].Attributes)
	renew := func(tx pgx.Tx) error { return messages.Renew(ctx, tx, other[0].Lease, time.Hour) }
	s.must(renew)
	s.must(func(tx pgx.Tx) error { return messages.Cancel(ctx, tx, "a", "") })
	s.advance(time.Hour - time.Second)
	require.Empty(t, s.claimSome(5, time.Minute))
	s.advance(time.Second)
	require.Equal(t, 2, s.claimSome(5, time.Minute)[0].Attempt)
	require.ErrorIs(t, s.try(renew), messages.ErrLeaseLost)

	for _, action := range []string{"DEL", "INIT"} {
		_, err := s.Pool.Exec(ctx, `UPDATE ebb_messages.message SET action = '`+action+`' WHERE id = 'a'`)
		require.ErrorContains(t, err, "a message stamped ARCH cannot become "+action)
	}

	tx, external := s.Begin(), messages.ExternalID{Adapter: "edi", ID: "77"}
	require.NoError(t, messages.MapID(ctx, tx, external, "a", time.Hour))
	require.NoError(t, messages.MapID(ctx, tx, external, "a", time.Second))
	s.advance(time.Minute)
	require.ErrorIs(t, messages.MapID(ctx, tx, external, "b", time.Hour), messages.ErrMapped)
	id, err := messages.LookUpID(ctx, tx, external)
	require.NoError(t, err)
	require.Equal(t, "a", id)
	s.advance(time.Hour)
	_, err = messages.LookUpID(ctx, tx, external)
	require.ErrorIs(t, err, messages.ErrNotFound)
	require.NoError(t, messages.MapID(ctx, tx, external, "b", time.Hour))
}

func TestManualDrawsTheStateMachine(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	manual, err := os.ReadFile("../../docs/reference/messages.md")
	require.NoError(t, err)
	var drawn []string
	for _, arrow := range regexp.MustCompile(`(?m)^ +(\w+ --> \w+: \w+)$`).FindAllSubmatch(manual, -1) {
		drawn = append(drawn, string(arrow[1]))
	}
	slices.Sort(drawn)
	require.Equal(t, s.Sorted(`
		SELECT format('%s --> %s: %s', state, next, step)
		FROM unnest(enum_range(NULL::ebb_messages.state)) state,
			unnest('{promote,claim,record,lapse,blacklist,complete,fail,abort,restart,retry,edit,cancel}'::text[]) step,
			ebb_messages.next_state(state, step, false) next
		WHERE next <> state`), drawn)
}
