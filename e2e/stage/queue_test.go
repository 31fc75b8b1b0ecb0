package stage_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/ebb/ebb/internal/cli/stagecommand"
	"github.com/ebb/ebb/internal/stores/stage/queue"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/stores/stage"
)

func TestThreeCompositionsInOrderAcrossAKill(t *testing.T) {
	t.Parallel()
	p := newProject(t, productTable, keepAll, "max_composition_size: 100000"+products+"targets: {db: {table: product, batch_size: 10000, timeout: 5min}}")
	// The last 50,000 change the first 50,000, so the order of the actions shows in the items.
	segments := make([]string, 250_000)
	for i := range segments {
		segments[i] = fmt.Sprintf(`<E1MARAM SEGMENT="1"><MATNR>%06d</MATNR><MATKL>%d</MATKL></E1MARAM>`, i%200_000, i)
	}
	require.EqualValues(t, 250_000, p.load("p", segments...).RawItems)

	second := p.Gate("INSERT", "ebb_stage.item", `NEW.key = '["150000"]'`)
	publishing := p.Gate("INSERT", "product", `NEW.material = '035000'`)
	worker := p.Worker()
	compose := p.Start("stage", "compose", "--pool", "p", "--json")
	second.Await()
	publish := p.Start("stage", "publish", "--pool", "p", "--json")
	publishing.Await()
	p.act(0, "compose", "p", "--no-wait")
	p.act(0, "compose", "p", "--no-wait")
	require.Equal(t, []string{"compose SUCCESS 100000/0", "compose RUNNING 100000/0", "publish db RUNNING 30000/0", "compose PENDING 0/0"},
		describe(p.status("p").Actions))

	worker.Kill()
	second.Open()
	publishing.Open()
	p.Worker()
	require.Equal(t, []string{"compose SUCCESS 100000/0", "compose SUCCESS 100000/0", "compose SUCCESS 50000/0"},
		describe(ebbtest.Decode[stagecommand.StageActions](t, compose.Wait(0)).Actions))
	require.Equal(t, []string{"publish db SUCCESS 100000/0"}, describe(ebbtest.Decode[stagecommand.StageActions](t, publish.Wait(0)).Actions))

	require.Equal(t, "250000 250000", p.Text(`SELECT concat(count(*), ' ', count(DISTINCT (attributes->>'group')::int)) FROM ebb_stage.item`))
	require.Equal(t, "200000 50000", p.Text(`SELECT concat(count(*), ' ', min((attributes->>'group')::int)) FROM ebb_stage.item WHERE superseded_at IS NULL`))
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb_stage.action a JOIN ebb_stage.action b USING (kind) WHERE a.id < b.id AND a.finished_at > b.started_at`))
	require.Equal(t, "100000 99999", p.Text(`SELECT concat(count(*), ' ', max("group"::int)) FROM product`), "the pool as the first action left it")
}

// An attempt that Temporal has given up on may still be alive beside its successor.
func TestOvertakenAttemptChangesNothing(t *testing.T) {
	t.Parallel()
	arrived, release := make(chan struct{}), make(chan struct{})
	shop := newEndpoint(t, func(call int, _ batch) reply {
		if call == 1 {
			close(arrived)
			return reply{after: release, status: http.StatusBadRequest}
		}
		return reply{}
	})
	p := newProject(t, "", keepAll, products+fmt.Sprintf("targets: {shop: {url: '%s', batch_size: 1, timeout: 1h}}", shop.URL))
	p.load("p", material("a", "1"), material("b", "1"))
	work := func(target string) <-chan error {
		ended := make(chan error, 1)
		go func() {
			ended <- queue.Lane{Pool: "p", Target: target}.Work(t.Context(), p.Pool, p.Path("ebb.yaml"))
		}()
		return ended
	}
	p.act(0, "compose", "p", "--no-wait")
	composing := p.Gate("INSERT", "ebb_stage.item", "true")
	first := work("")
	composing.Await()
	second := work("")
	p.WaitFor(`SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
	composing.Open()
	require.NoError(t, errors.Join(<-first, <-second))
	require.EqualValues(t, 2, p.Int(`SELECT count(*) FROM ebb_stage.item`))

	p.act(0, "publish", "p", "--no-wait")
	overtaken := work("shop")
	<-arrived
	// The successor has sent the first item, and dies before it records the second.
	recording := p.Gate("UPDATE", "ebb_stage.publication", "NEW.published = 2")
	successor := work("shop")
	recording.Await()
	p.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE '%marked AS%' AND state = 'active' AND pid <> pg_backend_pid()`)
	require.Error(t, <-successor)
	recording.Open()
	close(release)
	require.NoError(t, <-overtaken)
	require.NoError(t, <-work("shop"))
	require.Equal(t, []string{"compose SUCCESS 2/0", "publish shop SUCCESS 2/0"}, describe(p.status("p").Actions))
}

func TestTriggers(t *testing.T) {
	t.Parallel()
	p := newProject(t, productTable, keepAll, products+`
  - {segment: E1MARA1, attributes: {material: E1MARAM.MATNR, group: GROUP}, canonical: product, key: material}
targets: {db: {table: product}}
pools:
  at_once: {compose: on_load, publish: on_compose}
  timed: {compose: 1s, publish: 1s}
  by_hand: {compose: manual}
`)
	p.Worker()
	p.load("by_hand", material("hand", "1"))
	loaded := p.load("at_once", material("a", "1"), segment("E1MARAM", "MATNR=a", segment("E1MARA1", "GROUP=2")), material("b", "1"))
	require.Equal(t, []string{"compose SUCCESS 4/0", "publish db SUCCESS 2/0"}, describe(loaded.Actions))
	require.Equal(t, []string{"a=2", "b=1"}, p.Texts(productRows))

	// An application loads in its own transaction, and talks to no Temporal.
	pool, err := stage.Open(p.Path("stage.yaml"), "at_once")
	require.NoError(t, err)
	require.NoError(t, pgx.BeginFunc(t.Context(), p.Pool, func(tx pgx.Tx) error {
		_, err := pool.Load(t.Context(), tx, "bad", strings.NewReader("<T>"+document(50, material("lost", "1"))))
		require.ErrorContains(t, err, "bad:3: the file is cut off")
		_, err = pool.Load(t.Context(), tx, "good", strings.NewReader(file(document(50, material("a", "/"), material("b", "3")))))
		return err
	}))
	p.WaitFor(`SELECT "group" = '3' FROM product WHERE material = 'b'`)

	for _, group := range []string{"1", "2"} {
		require.Empty(t, p.load("timed", material("t", group)).Actions)
		p.WaitFor(`SELECT "group" = $1 FROM product WHERE material = 't'`, group)
	}
	require.Equal(t, []string{"a=2", "b=3", "t=2"}, p.Texts(productRows))
	require.Equal(t, []string{"compose auto", "publish auto", "compose auto", "publish auto"},
		p.Texts(`SELECT concat(kind, ' ', trigger) FROM ebb_stage.action WHERE pool = 'timed' ORDER BY id`), "no action without work")
	require.EqualValues(t, 1, p.status("by_hand").RawItems.Pending)
}

func TestStuckTargetHoldsUpNoOtherAcrossContinueAsNew(t *testing.T) {
	t.Parallel()
	stuck := newEndpoint(t, func(call int, _ batch) reply {
		if call == 1 {
			return reply{hangs: true}
		}
		return reply{}
	})
	p := newProject(t, productTable, keepAll, products+fmt.Sprintf(`
targets:
  stuck: {url: %s, timeout: 1h}
  db: {table: product}
pools:
  p: {compose: on_load}
  other: {compose: on_load, publish: on_compose, targets: db}
`, stuck.URL))
	p.Worker()
	p.load("p", material("a", "1"))
	p.act(0, "publish", "p", "--no-wait")
	require.Eventually(t, func() bool { return len(stuck.calls()) == 1 }, time.Minute, 10*time.Millisecond)
	p.load("p", material("b", "1"))
	p.act(0, "publish", "p", "--no-wait")
	p.load("other", material("c", "1"))
	p.WaitFor(`SELECT count(*) = 2 FROM ebb_stage.action WHERE pool = 'p' AND target = 'db' AND state = 'SUCCESS'`)
	require.Equal(t, []string{"a=1", "b=1", "c=1"}, p.Texts(productRows))
	const stuckStates = `SELECT concat(state, ' ', count) FROM ebb_stage.action WHERE target = 'stuck' ORDER BY id`
	require.Equal(t, []string{"RUNNING 0", "PENDING 0"}, p.Texts(stuckStates))

	c := pgtest.TemporalClient(t, "")
	id := job.StageQueue{Pool: "p"}.WorkflowID(p.Queue, job.PublicationQueue)
	open, err := c.DescribeWorkflow(t.Context(), id, "")
	require.NoError(t, err)
	run := open.RawResponse.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	for open.RawResponse.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		for range 50 {
			_ = c.SignalWorkflow(t.Context(), id, run, job.WakeSignal, nil) // fails once the run has ended
		}
		open, err = c.DescribeWorkflow(t.Context(), id, run)
		require.NoError(t, err)
		require.Less(t, open.RawResponse.GetWorkflowExecutionInfo().GetHistoryLength(), int64(10_000))
	}
	require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW, open.RawResponse.GetWorkflowExecutionInfo().GetStatus())
	p.WaitFor(`SELECT bool_and(finished_at IS NOT NULL) FROM ebb_stage.action`)
	require.Equal(t, []string{"SUCCESS 1", "SUCCESS 1"}, p.Texts(stuckStates))
	require.Equal(t, []string{"a", "a", "b"}, stuck.materials())
}

func TestLocalTemporalCarriesOnAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", keepAll, "max_composition_size: 2"+products)
	p.Setenv("TEMPORAL_ADDRESS", "")
	var segments []string
	for i := range 5 {
		segments = append(segments, material("a", strconv.Itoa(i)))
	}
	p.load("p", segments...)
	gate := p.Gate("INSERT", "ebb_stage.item", `NEW.attributes->>'group' = '3'`)
	compose := p.Start("stage", "compose", "--pool", "p")
	gate.Await()
	compose.Signal(os.Interrupt)
	require.Contains(t, compose.Wait(3).Stderr, "the actions stay queued")
	gate.Open()
	require.Equal(t, []string{"compose SUCCESS 1/0"}, p.act(0, "compose", "p"))
	require.Equal(t, []string{"1 f", "3 f", "4 t"}, p.Texts(`SELECT concat(attributes->>'group', ' ', superseded_at IS NULL) FROM ebb_stage.item ORDER BY version`))
}
