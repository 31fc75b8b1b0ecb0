package stores_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/stores"
	messagerules "github.com/ebb/ebb/internal/stores/messages"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/stores/messages"
)

func deletedByTable(report job.Report) map[string]int64 {
	deleted := map[string]int64{}
	for _, rule := range report.Rules {
		for _, table := range rule.Tables {
			deleted[table.Table[len("ebb_messages."):]] += table.Deleted
		}
	}
	return deleted
}

// onlyRules spares a test the time that the store's other rules would take.
func onlyRules(names ...string) (flags []string) {
	for _, name := range names {
		flags = append(flags, "--rule", "messages-"+name)
	}
	return flags
}

func (s *store) rowCounts() map[string]int64 {
	counts := map[string]int64{}
	for _, table := range s.Texts(`SELECT tablename FROM pg_tables WHERE schemaname = 'ebb_messages' AND tablename NOT IN ('schema_version', 'interface')`) {
		counts[table] = s.Int(`SELECT count(*) FROM ebb_messages.` + table)
	}
	return counts
}

func TestEveryTableIsKeptSmall(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	s.setClock(time.Now().Add(-90 * day))
	s.accept(eo("poison"))
	s.accept(eo("cancelled poison"))
	for range 4 {
		s.claimSome(2, time.Minute)
		s.advance(time.Hour)
	}
	s.accept(inOrder("idle", "done"))
	s.accept(inOrder("stuck", "open"))
	s.accept(eo("done"))
	s.complete("done")
	s.must(func(tx pgx.Tx) error {
		require.NoError(t, messages.Cancel(ctx, tx, "cancelled poison", ""))
		require.NoError(t, messages.Audit(ctx, tx, "open", "stays with its message"))
		require.NoError(t, messages.Audit(ctx, tx, "unknown", "an orphan"))
		require.NoError(t, messages.Acknowledge(ctx, tx, "unknown", true))
		require.NoError(t, messages.MapID(ctx, tx, messages.ExternalID{Adapter: "edi", ID: "lasting"}, "done", 100*day))
		return messages.MapID(ctx, tx, messages.ExternalID{Adapter: "edi", ID: "brief"}, "done", day)
	})
	// As if a switch had written it ahead of a swap that never came.
	s.Exec(`INSERT INTO ebb_messages.pending_removal SELECT key, accepted_at FROM ebb_messages.message WHERE id = 'open'`)
	s.Worker()
	require.Equal(t, map[string]int64{"id_map": 1}, deletedByTable(s.Run(0, "--rule", messagerules.IDMapRule)))

	s.setClock(time.Now().Add(-29 * day))
	before, report := s.rowCounts(), s.Run(0)
	after, deleted := s.rowCounts(), deletedByTable(report)
	before["removal"] += 2
	for table := range before {
		require.Contains(t, deleted, table)
		require.Equal(t, before[table]-after[table], deleted[table], table)
	}
	require.Equal(t, map[string]int64{
		"message": 2, "version": 2, "audit": 3, "history": before["history"], "removal": 2, "pending_removal": 1, "log": 0, "log_stat": 0,
		"dup_check": 0, "sequence_state": 1, "sequence_number": 0, "blacklist": 1, "acknowledgement": 0, "id_map": 1,
	}, after)
	require.Equal(t, []string{"poison blacklisted", "open waiting"}, s.states())
	require.True(t, s.accept(eo("done")).Duplicate, "history is 90 days old, but its message went 29 days ago")

	s.Exec(`UPDATE ebb_messages.removal SET removed_at = removed_at - interval '25 hours'`)
	s.Run(0, "--rule", "messages-history")
	require.Equal(t, []string{"open", "poison"}, s.Sorted(`SELECT DISTINCT message_id FROM ebb_messages.history`))
	require.False(t, s.accept(eo("done")).Duplicate)
}

func TestClearingAQueueBesideIntake(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	s.setClock(time.Now().Add(-10 * day))
	for _, queue := range []string{"cleared", "spared"} {
		s.accept(inOrder(queue, queue+" 0"))
		s.complete(queue + " 0")
	}
	gate := s.Gate("DELETE", "ebb_messages.sequence_state", "true")
	// One intake is open when the batch starts, and another starts while the batch is open.
	early := s.Begin()
	_, err := messages.Accept(ctx, early, inOrder("spared", "spared 1"))
	require.NoError(t, err)
	run := s.StartRun("--rule", "messages-queues")
	gate.Await()
	require.NoError(t, early.Commit(ctx))
	late := make(chan messages.Receipt)
	go func() { late <- s.accept(inOrder("cleared", "cleared 1")) }()
	s.awaitLockWait()
	gate.Open()
	<-late
	run.Wait(0)

	s.accept(inOrder("cleared", "cleared 2"))
	s.accept(inOrder("spared", "spared 2"))
	require.Equal(t, []string{"1", "1", "2", "1", "2", "3"}, s.Texts(`SELECT number FROM ebb_messages.message ORDER BY key`))
	for n := 1; n <= 2; n++ {
		var ids []string
		for _, d := range s.claimSome(10, time.Hour) {
			ids = append(ids, d.ID)
			s.must(func(tx pgx.Tx) error { return messages.Complete(ctx, tx, d.Lease) })
		}
		require.ElementsMatch(t, []string{fmt.Sprint("cleared ", n), fmt.Sprint("spared ", n)}, ids)
	}
}

func TestStoreSettingsThatAreRefused(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"messages: {keep_history: 167h}": "keep_history of 167h is under 7 days",
		"messages: {keep_history: 0}":    "under 7 days",
		"messages: {keep_asinc: 1d}":     `did you mean "keep_async"`,
		"messages: {search: {ID: id}}":   "can always be searched by ID",
		"calls: {}":                      "calls has no clients",
		"calls: {clients: {Shop: {keep_responses: 1h, keep_ids: 1h}}}":     "cannot name a client",
		"calls: {clients: {shop: {keep_responses: 1h}}}":                   "has no keep_ids",
		"calls: {clients: {shop: {keep_responses: 0, keep_ids: 1h}}}":      "must be above 0",
		"calls: {clients: {shop: {keep_responses: 1h, keep_ids: 1month}}}": "not in months",
	} {
		_, err := stores.Parse("ebb.yaml", []byte("archive: {url: ./archive}\nstores:\n  "+settings))
		require.ErrorContains(t, err, "ebb.yaml:3", settings)
		require.ErrorContains(t, err, want, settings)
	}
	_, err := stores.Parse("ebb.yaml", []byte("stores: {messages: {keep_history: 1w, keep_async: forever, keep_log: forever}}"))
	require.NoError(t, err)
}
