package stores_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/policy"
	rotation "github.com/ebb/ebb/internal/stores/calls"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/stores/calls"
)

const callsPolicy = "stores:\n  calls:\n    clients:\n      shop: {keep_responses: 2h, keep_ids: 6h}\n"

var (
	responses = policy.Pair{Client: "shop", Kind: "responses", Period: 2 * time.Hour}
	ids       = policy.Pair{Client: "shop", Kind: "ids", Period: 6 * time.Hour}
)

func newCalls(t *testing.T) *store {
	s := newStore(t, dbschema.Calls, callsPolicy)
	s.Exec(`CREATE TABLE work (call text)`)
	s.must(func(tx pgx.Tx) error { return calls.Register(ctx, tx, "shop") })
	return s
}

func working(id string) calls.Handler {
	return func(ctx context.Context, tx pgx.Tx) ([]byte, error) {
		_, err := tx.Exec(ctx, `INSERT INTO work VALUES ($1)`, id)
		return []byte("answer " + id), err
	}
}

func (s *store) call(id string) (result calls.Result, err error) {
	err = s.try(func(tx pgx.Tx) error {
		result, err = calls.Do(ctx, tx, calls.Call{Client: "shop", ID: id}, working(id))
		return err
	})
	return result, err
}

func (s *store) rotate(pair policy.Pair, by string) bool {
	outcome, err := rotation.Rotate(ctx, s.Pool, pair, by)
	require.NoError(s.t, err)
	return outcome.Rotated
}

func TestCallRunsOnce(t *testing.T) {
	t.Parallel()
	s := newCalls(t)
	tx := s.Begin()
	do := func(call calls.Call, handler calls.Handler) (calls.Result, error) {
		return calls.Do(ctx, tx, call, handler)
	}
	call := calls.Call{Client: "shop", ID: "a'; --", Request: []byte("one")}

	broken := errors.New("broken")
	_, err := do(call, func(ctx context.Context, tx pgx.Tx) ([]byte, error) {
		_, err := working("undone")(ctx, tx)
		return nil, errors.Join(err, broken)
	})
	require.ErrorIs(t, err, broken)
	for _, repeated := range []bool{false, true} {
		result, err := do(call, working("a"))
		require.NoError(t, err)
		require.Equal(t, calls.Result{Response: []byte("answer a"), Repeated: repeated}, result)

		result, err = do(calls.Call{Client: "shop", ID: "empty"}, func(context.Context, pgx.Tx) ([]byte, error) { return nil, nil })
		require.NoError(t, err, "an empty response is not a lost one")
		require.Equal(t, repeated, result.Repeated)
	}
	for want, call := range map[error]calls.Call{
		calls.ErrDifferentRequest: {Client: "shop", ID: call.ID, Request: []byte("two")},
		calls.ErrUnknownClient:    {Client: "other", ID: "b"},
		calls.ErrBadID:            {Client: "shop", ID: strings.Repeat("x", calls.MaxIDBytes+1)},
	} {
		_, err = do(call, working("refused"))
		require.ErrorIs(t, err, want)
	}
	require.NoError(t, calls.Register(ctx, tx, "other-1"))
	_, err = do(calls.Call{Client: "other-1", ID: call.ID}, working("other"))
	require.NoError(t, err)
	require.NoError(t, tx.Commit(ctx))
	require.Equal(t, []string{"a", "other"}, s.Sorted(`TABLE work`))

	err = pgx.BeginTxFunc(ctx, s.Pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		_, err := calls.Do(ctx, tx, call, working("stale"))
		return err
	})
	require.ErrorContains(t, err, "READ COMMITTED")
}

func TestResponseLivesBetweenOnePeriodAndTwo(t *testing.T) {
	t.Parallel()
	s := newCalls(t)
	s.setClock(time.Now())
	random := rand.New(rand.NewPCG(6, 1))
	born := map[string]time.Time{}
	seen := map[string]int{}
	for step := range 56 {
		// Jobs ask far more often than they may, and each is retried.
		for _, pair := range []policy.Pair{responses, ids} {
			onTurn := time.Duration(step)*30*time.Minute%pair.Period == 0
			require.Equal(t, onTurn, s.rotate(pair, fmt.Sprint("job ", step)))
			require.Equal(t, onTurn, s.rotate(pair, fmt.Sprint("job ", step)))
			require.False(t, s.rotate(pair, "catch-up"))
		}
		into := time.Duration(random.IntN(2)) * (30*time.Minute - time.Microsecond)
		s.advance(into)
		for id, at := range born {
			age := s.now.Sub(at)
			switch result, err := s.call(id); {
			case result.Repeated:
				require.Less(t, age, 2*responses.Period)
				require.Equal(t, "answer "+id, string(result.Response))
				seen["repeated"]++
			case err != nil:
				require.ErrorIs(t, err, calls.ErrResponseGone)
				require.GreaterOrEqual(t, age, responses.Period)
				require.Less(t, age, 2*ids.Period)
				seen["gone"]++
			default:
				require.GreaterOrEqual(t, age, ids.Period)
				delete(born, id)
				seen["forgotten"]++
			}
		}
		_, err := s.call(fmt.Sprint(step))
		require.NoError(t, err)
		born[fmt.Sprint(step)] = s.now
		s.advance(30*time.Minute - into)
	}
	require.Len(t, seen, 3)
}

func TestRotationBesideLiveCalls(t *testing.T) {
	t.Parallel()
	s := newCalls(t)
	s.setClock(time.Now())

	// Both pairs rotate twice while a handler runs and a repeat waits for it.
	var repeat errgroup.Group
	s.must(func(tx pgx.Tx) error {
		_, err := calls.Do(ctx, tx, calls.Call{Client: "shop", ID: "slow"}, func(ctx context.Context, tx pgx.Tx) ([]byte, error) {
			repeat.Go(func() error { _, err := s.call("slow"); return err })
			s.awaitLockWait()
			for _, by := range []string{"first", "second"} {
				s.advance(ids.Period)
				require.True(t, s.rotate(responses, by) && s.rotate(ids, by))
			}
			return working("slow")(ctx, tx)
		})
		return err
	})
	require.NoError(t, repeat.Wait())

	// A rotation waits for a call that has written, or that call's period would start before its commit.
	tx := s.Begin()
	_, err := calls.Do(ctx, tx, calls.Call{Client: "shop", ID: "open"}, working("open"))
	require.NoError(t, err)
	s.advance(responses.Period)
	var rotating errgroup.Group
	rotating.Go(func() error { _, err := rotation.Rotate(ctx, s.Pool, responses, "third"); return err })
	s.awaitLockWait()
	s.advance(time.Hour)
	require.NoError(t, tx.Commit(ctx))
	require.NoError(t, rotating.Wait())
	s.advance(responses.Period - time.Second)
	require.False(t, s.rotate(responses, "too soon"))

	var callers errgroup.Group
	var made atomic.Int64
	for range 4 {
		callers.Go(func() error {
			for n := made.Add(1); n < 400; n = made.Add(1) {
				if _, err := s.call(fmt.Sprint(n / 4)); err != nil && !errors.Is(err, calls.ErrResponseGone) {
					made.Store(400)
					return err
				}
			}
			return nil
		})
	}
	for turn := 0; made.Load() < 400; turn++ {
		s.advance(responses.Period)
		require.True(t, s.rotate(responses, fmt.Sprint(turn)))
	}
	require.NoError(t, callers.Wait())
	require.Equal(t, "102 102", s.Text(`SELECT count(*) || ' ' || count(DISTINCT call) FROM work`))
}

func TestCallsCommands(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, "", callsPolicy+"      unwise: {keep_responses: 1d, keep_ids: 1h}\n")
	require.Contains(t, p.Ebb(2, "calls", "status").Stderr, "run ebb migrate --store calls")
	p.Ebb(0, "migrate", "--store", "calls")
	text := p.Ebb(0, "calls", "status").Stdout
	require.Contains(t, text, "client shop has no tables yet")
	require.Contains(t, text, "ebb.yaml:5: client unwise keeps IDs for less time")
	require.Contains(t, p.Ebb(2, "calls", "rotate", "--client", "shoe").Stderr, `no client "shoe"`)

	p.Worker()
	require.Empty(t, p.Plan().Rules)
	require.Equal(t, job.StatusCompleted, p.Run(0).Status)
	rotated := func(args ...string) (all []bool) {
		for _, pair := range ebbtest.Decode[job.RotateReport](t, p.Ebb(0, append([]string{"calls", "rotate", "--json"}, args...)...)).Pairs {
			all = append(all, pair.Rotated)
		}
		return all
	}
	require.Equal(t, []bool{true, true, true, true}, rotated())

	// The responses' job fires a moment early, and the IDs' hours early.
	turn := p.Text(`UPDATE ebb_calls.pair SET rotated_at = now() - interval '1:59:57' WHERE client = 'shop' AND kind = 'responses'
		RETURNING rotated_at + interval '2 hours'`)
	require.Equal(t, []bool{true, false}, rotated("--client", "shop"))
	status := ebbtest.Decode[rotation.Status](t, p.Ebb(0, "calls", "status", "--json"))
	require.Equal(t, "ebb_calls.shop_responses_0", status.Pairs[0].Active.Name)
	require.Equal(t, "ebb_calls.shop_ids_1", status.Pairs[1].Active.Name)
	require.Equal(t, "t", p.Text(`SELECT $1::timestamptz >= $2::text::timestamptz`, status.Pairs[0].RotatedAt, turn))
}
