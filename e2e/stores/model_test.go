package stores_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/internal/stores/messages/admin"
	"github.com/ebb/ebb/stores/messages"
)

const (
	modelLease  = time.Hour
	modelPolicy = "archive: {url: ./archive}\nstores:\n  messages: {keep_async: 2d, keep_history: 7d, keep_duplicates: 1d}\n"
)

// modelled is what the store must know of one message.
type modelled struct {
	messages.Message
	state                string
	archived, unreleased bool
	crashes              int
	claimedAt            time.Time
	finalAt, goneAt      time.Time
	forgotten            bool
	// leases has every lease that was ever given, the present one last.
	leases []messages.Lease
}

func (m *modelled) final() bool { return !m.finalAt.IsZero() }

// model plays random steps on a store, and predicts the outcome of each.
type model struct {
	*store
	random     *rand.Rand
	all        []*modelled
	registered bool
	seen       map[string]int
}

func TestModel(t *testing.T) {
	t.Parallel()
	m := &model{store: newMessages(t, modelPolicy), random: rand.New(rand.NewPCG(1, 6)), seen: map[string]int{}}
	m.setClock(time.Now().Add(-100 * day))
	m.Worker()
	steps := []func(){m.send, m.send, m.send, m.claim, m.claim, m.finish, m.finish, m.finish, m.finish, m.operate, m.operate}
	all := append(slices.Clone(steps), m.repeat, m.acknowledge, m.flipRegister)
	for range 4 {
		for range 250 {
			if m.random.IntN(10) == 0 {
				m.advance(time.Duration(m.random.Int64N(int64(8 * time.Hour))))
			}
			all[m.random.IntN(len(all))]()
		}
		// Traffic goes on during the run, but none that changes what is due.
		run := m.Start(append([]string{"run", "--as-of", m.now.Format(time.RFC3339Nano)},
			onlyRules("delete", "delete-sync", "delete-sync-errors", "archive", "archive-sync", "history", "duplicates", "queues")...)...)
		for range 100 {
			steps[m.random.IntN(len(steps))]()
		}
		run.Wait(0)
		m.checkHousekeeping()
	}
	for _, event := range []string{"duplicate", "lapse", "blacklisted", "stale lease", "restart", "edit", "cancel", "unreleased", "gone", "forgotten"} {
		require.Positive(t, m.seen[event], "this seed never plays: %s", event)
	}
	m.checkArchive()
}

func (m *model) pick(wanted func(*modelled) bool) *modelled {
	fitting := slices.DeleteFunc(slices.Clone(m.all), func(x *modelled) bool { return !wanted(x) })
	if len(fitting) == 0 {
		return nil
	}
	return fitting[m.random.IntN(len(fitting))]
}

func (m *model) send() {
	n := len(m.all)
	x := &modelled{state: "waiting", Message: messages.Message{
		ID: fmt.Sprint("m", n), Interface: []string{"plain", "legal"}[m.random.IntN(2)], Payload: fmt.Append(nil, "body ", n),
		QoS: []messages.QoS{messages.BE, messages.EO, messages.EOIO, messages.EOIO}[m.random.IntN(4)], AwaitAck: m.random.IntN(4) == 0,
	}}
	if x.QoS == messages.EOIO {
		x.Queue = fmt.Sprint("q", m.random.IntN(3)+n/100)
	}
	receipt := m.accept(x.Message)
	require.False(m.t, receipt.Duplicate)
	x.unreleased, x.archived = x.AwaitAck, x.QoS != messages.BE && x.Interface == "legal" && m.registered
	if x.QoS == messages.BE {
		x.state, x.leases = "delivering", []messages.Lease{receipt.Lease}
	}
	m.all = append(m.all, x)
}

func (m *model) repeat() {
	if x := m.pick(func(x *modelled) bool { return x.QoS != messages.BE && !x.forgotten }); x != nil {
		require.True(m.t, m.accept(x.Message).Duplicate, x.ID)
		m.seen["duplicate"]++
	}
}

func (m *model) flipRegister() {
	m.registered = !m.registered
	require.NoError(m.t, admin.Register(ctx, m.Pool, "legal", m.registered))
}

func (m *model) leased(x *modelled) bool {
	return x.state == "delivering" && x.QoS != messages.BE && m.now.Before(x.claimedAt.Add(modelLease))
}

func (m *model) claim() {
	const limit = 4
	var deliverable []*modelled
	open := map[string]bool{}
	for _, x := range m.all {
		if x.state == "delivering" && x.QoS != messages.BE && !m.leased(x) {
			x.crashes++
			x.state = []string{1: "waiting", 2: "blacklisted"}[x.crashes]
			m.seen[[]string{1: "lapse", 2: "blacklisted"}[x.crashes]]++
		}
		if x.state == "waiting" && !open[x.Queue] {
			deliverable = append(deliverable, x)
		}
		open[x.Queue] = open[x.Queue] || x.Queue != "" && !x.final()
	}
	deliverable = deliverable[:min(limit, len(deliverable))]
	if crashed := slices.IndexFunc(deliverable, func(x *modelled) bool { return x.crashes > 0 }); crashed >= 0 {
		deliverable = deliverable[:max(1, crashed)]
	}
	got := m.claimSome(limit, modelLease)
	require.Len(m.t, got, len(deliverable))
	for i, x := range deliverable {
		require.Equal(m.t, x.ID+" "+string(x.Payload), got[i].ID+" "+string(got[i].Payload))
		x.state, x.claimedAt, x.leases = "delivering", m.now, append(x.leases, got[i].Lease)
	}
}

func (m *model) end(x *modelled, state string) {
	x.state, x.finalAt, x.unreleased = state, m.now, x.unreleased && state == "delivered"
}

func (m *model) finish() {
	if x := m.pick(func(x *modelled) bool { return len(x.leases) > 1 || len(x.leases) == 1 && x.final() }); x != nil {
		require.ErrorIs(m.t, m.try(func(tx pgx.Tx) error { return messages.Complete(ctx, tx, x.leases[0]) }), messages.ErrLeaseLost)
		m.seen["stale lease"]++
	}
	// Every tenth message kills its first two consumers.
	x := m.pick(func(x *modelled) bool {
		return x.state == "delivering" && (x.ID[len(x.ID)-1] != '9' || len(x.leases) > 2)
	})
	if x == nil {
		return
	}
	lease, luck := x.leases[len(x.leases)-1], m.random.IntN(10)
	m.must(func(tx pgx.Tx) error {
		switch {
		case luck == 0:
			x.Payload = append(x.Payload, " mapped"...)
			return messages.Record(ctx, tx, lease, "map", x.Payload)
		case luck > 2:
			m.end(x, "delivered")
			return messages.Complete(ctx, tx, lease)
		case x.QoS == messages.BE:
			m.end(x, "failed")
			x.archived = x.Interface == "legal" && m.registered
		default:
			x.state = []string{1: "error", 2: "not_restartable"}[luck]
		}
		return messages.Fail(ctx, tx, lease, messages.Failure{Reason: "no\x00\xff", NotRestartable: luck == 2})
	})
}

func (m *model) operate() {
	troubled := m.random.IntN(3) > 0
	x := m.pick(func(x *modelled) bool {
		return !x.final() && x.QoS != messages.BE && troubled == (x.state != "waiting" && x.state != "delivering")
	})
	if x == nil {
		return
	}
	step := []string{"restart", "edit", "cancel"}[m.random.IntN(3)]
	err := m.try(func(tx pgx.Tx) error {
		switch step {
		case "restart":
			return messages.Restart(ctx, tx, x.ID)
		case "edit":
			return messages.Edit(ctx, tx, x.ID, []byte("edited "+x.ID))
		}
		return messages.Cancel(ctx, tx, x.ID, "")
	})
	switch {
	case m.leased(x):
		require.ErrorIs(m.t, err, messages.ErrLeased)
		return
	case step == "restart" && x.state != "error" && x.state != "blacklisted", step == "edit" && x.state == "delivering":
		require.ErrorIs(m.t, err, messages.ErrWrongState)
		return
	case step == "restart":
		x.state, x.crashes = "waiting", 0
	case step == "edit":
		x.Payload, x.archived = []byte("edited "+x.ID), true
	default:
		m.end(x, "cancelled")
		x.archived = true
	}
	require.NoError(m.t, err)
	m.seen[step]++
}

func (m *model) acknowledge() {
	if x := m.pick(func(x *modelled) bool { return x.unreleased }); x != nil {
		x.unreleased = m.random.IntN(2) == 0
		m.must(func(tx pgx.Tx) error { return messages.Acknowledge(ctx, tx, x.ID, !x.unreleased) })
	}
}

func (m *model) checkHousekeeping() {
	var present, remembered, queues []string
	for _, x := range m.all {
		keep := 2 * day
		if x.QoS == messages.BE {
			keep = map[bool]time.Duration{true: 0, false: day}[x.state == "delivered"]
		}
		switch old := x.final() && x.finalAt.Add(keep).Before(m.now); {
		case old && x.unreleased:
			m.seen["unreleased"]++
		case old && x.goneAt.IsZero():
			x.goneAt = m.now
			m.seen["gone"]++
		}
		x.forgotten = !x.goneAt.IsZero() && x.goneAt.Add(7*day).Before(m.now)
		if x.forgotten {
			m.seen["forgotten"]++
		} else {
			remembered = append(remembered, x.ID)
		}
		if x.goneAt.IsZero() {
			present = append(present, fmt.Sprint(x.ID, " ", x.state, " ", x.archived, " ", string(x.Payload)))
		}
		if x.Queue != "" && !x.final() {
			queues = append(queues, x.Queue)
		}
	}
	require.Equal(m.t, present, m.Texts(`
		SELECT concat_ws(' ', id, replace(state::text, 'holding', 'waiting'), (action = 'ARCH')::text, encode(ebb_messages.payload(key), 'escape'))
		FROM ebb_messages.message ORDER BY key`))
	require.Equal(m.t, remembered, m.Texts(`SELECT DISTINCT ON (message_key) message_id FROM ebb_messages.history ORDER BY message_key`))
	require.Subset(m.t, m.Texts(`SELECT queue FROM ebb_messages.sequence_state WHERE NOT empty`), queues)
	require.Zero(m.t, m.Int(`SELECT count(*) FROM (SELECT message_key FROM ebb_messages.version UNION ALL SELECT message_key FROM ebb_messages.audit) child
		WHERE message_key <> 0 AND message_key NOT IN (SELECT key FROM ebb_messages.message)`))
}

func (m *model) checkArchive() {
	p, err := stores.Load(m.Path("ebb.yaml"))
	require.NoError(m.t, err)
	archived := map[string]bool{}
	for _, x := range m.all {
		if x.goneAt.IsZero() || !x.archived {
			continue
		}
		archived[x.ID] = true
		shown, err := admin.ShowArchived(ctx, m.Pool, p, x.ID)
		require.NoError(m.t, err)
		require.Equal(m.t, x.state+string(x.Payload), shown.State+string(shown.Bytes()))
		require.True(m.t, x.finalAt.Equal(shown.FinalAt))
	}
	require.NotEmpty(m.t, archived)
	require.Equal(m.t, slices.Sorted(maps.Keys(archived)), m.Archived("ebb_messages.message", "id"))
	m.RequireTidyArchive()
}
