package stores_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/stores/messages/admin"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/stores/messages"
)

func (s *store) messages(status int, args ...string) ebbtest.Result {
	s.t.Helper()
	return s.Ebb(status, append([]string{"messages"}, args...)...)
}

// causes returns what ebb messages status counts, and requires it to account for every message.
func (s *store) causes() map[string]int64 {
	status := ebbtest.Decode[admin.Status](s.t, s.messages(0, "status", "--json"))
	causes, total := map[string]int64{"due": status.Due}, status.Due
	for _, blocker := range status.Blockers {
		causes[blocker.Cause], total = blocker.Messages, total+blocker.Messages
	}
	require.Equal(s.t, s.Int(`SELECT count(*) FROM ebb_messages.message`), total)
	return causes
}

func TestSendTakesAllOrNothing(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, "", messagesPolicy)
	for _, command := range [][]string{{"plan"}, {"messages", "send"}} {
		require.Contains(t, p.Ebb(2, command...).Stderr, "run ebb migrate --store messages")
	}
	p.Ebb(0, "migrate", "--store", "messages")
	const head = `{"id": "a", "interface": "i", "qos": "EO"`
	for line, want := range map[string]string{
		head:                         "not one JSON object",
		head + `} {}`:                "not one JSON object",
		`null`:                       "not one JSON object",
		head + `, "paylod": ""}`:     `unknown field "paylod"`,
		head + `, "id": 7}`:          "id cannot be a JSON number",
		head + `, "id": "a\u0000"}`:  "invalid id",
		head + `, "qos": "eo"}`:      "invalid qos",
		head + `, "qos": "EOIO"}`:    "invalid queue",
		head + `, "queue": "q"}`:     "EO keeps no order",
		head + ", \"id\": \"\xff\"}": "not UTF-8",
		`{"id": "a", "qos": "BE"}`:   "invalid interface",
		head + `, "payload": "` + strings.Repeat("x", messages.MaxPayloadBytes+1) + `"}`: "limit of 16 MiB",
	} {
		_, err := admin.Send(ctx, p.Pool, strings.NewReader(head+"}\n\n"+line))
		require.ErrorContains(t, err, "line 3: ")
		require.ErrorContains(t, err, want)
	}
	var input strings.Builder
	for n := range 600 {
		fmt.Fprintf(&input, `{"id": "%d", "interface": "i", "qos": "EOIO", "queue": "q", "payload": {"n": %[1]d}}`+"\r\n", n%590)
	}
	require.Contains(t, p.StartWithInput(input.String()+"oops", "messages", "send").Wait(2).Stderr, "line 601")
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb_messages.dup_check`))
	require.JSONEq(t, `{"accepted": 590, "duplicates": 10}`, p.StartWithInput(input.String(), "messages", "send", "--json").Wait(0).Stdout)
	require.Equal(t, `{"n": 589}`, p.Ebb(0, "messages", "show", "589", "--raw").Stdout)
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb_messages.message WHERE number <> id::int + 1`))
}

func TestEachRemedyClearsItsCause(t *testing.T) {
	t.Parallel()
	s := newMessages(t, "stores: {messages: {}}")
	s.setClock(time.Now().Add(-20 * day))
	s.messages(0, "interface", "add", "legal", "--archive")
	s.StartWithInput(`
		{"id": "legal", "interface": "legal", "qos": "EO", "payload": "caf\u00e9 \u001b[2J", "attributes": {"customer": "c7"}}
		{"id": "plain", "interface": "i", "qos": "EO"}
		{"id": "held", "interface": "i", "qos": "EO"}
		{"id": "head", "interface": "i", "qos": "EOIO", "queue": "q", "payload": "wrong"}
		{"id": "tail", "interface": "i", "qos": "EOIO", "queue": "q"}
		{"id": "hopeless", "interface": "i", "qos": "EO"}
		{"id": "unwanted", "interface": "i", "qos": "EO"}
		{"id": "call", "interface": "i", "qos": "BE"}
		{"id": "silent", "interface": "i", "qos": "EO", "await_ack": true}
		{"id": "answered", "interface": "i", "qos": "EO", "await_ack": true}
		{"id": "rejected", "interface": "i", "qos": "EO", "await_ack": true}`, "messages", "send").Wait(0)
	s.messages(0, "interface", "remove", "legal")
	require.Contains(t, s.messages(1, "complete", "plain", "tail").Stderr, "an earlier message of its queue must end first")
	s.advance(3 * time.Second)
	s.messages(0, "complete", "legal", "plain", "held", "silent", "answered", "rejected")
	s.messages(0, "fail", "head", "--reason", "no such customer")
	s.messages(0, "fail", "hopeless", "--not-restartable")
	s.messages(1, "restart", "hopeless")
	s.messages(0, "acknowledge", "rejected", "--negative")
	s.Exec(`INSERT INTO ebb_messages.acknowledgement VALUES ('answered', true);
		CREATE TABLE mine (key bigint REFERENCES ebb_messages.message);
		INSERT INTO mine SELECT key FROM ebb_messages.message WHERE id = 'held'`)
	require.EqualValues(t, 2, s.causes()["young"])
	require.Contains(t, s.messages(0, "finalize").Stdout, "no message has been stuck")

	s.advance(2 * day)
	require.Equal(t, map[string]int64{
		"due": 1, "referenced": 1, "no_archive": 1, "error": 1, "holding": 1, "not_restartable": 1, "waiting": 1, "unanswered": 1,
		"adapter_waiting": 1, "adapter_unsettled": 1, "adapter_rejected": 1,
	}, s.causes())
	require.Contains(t, s.messages(0, "list", "--state", "error").Stdout, "no such customer")
	s.Worker()
	s.Run(0, "--rule", "messages-delete")
	require.Contains(t, s.messages(1, "show", "plain").Stderr, "not in the database")

	s.WritePolicy("archive: {url: ./archive}\nstores: {messages: {search: {customer: \"attributes->>'customer'\"}}}")
	require.Contains(t, s.messages(0, "refresh-adapters").Stdout, "settled 1")
	before := s.states()
	require.EqualValues(t, 4, ebbtest.Decode[admin.Finalization](t, s.messages(0, "finalize", "--json")).Total)
	require.Equal(t, before, s.states())
	require.Contains(t, s.messages(0, "finalize", "--apply").Stdout, "finalized 4")
	require.Contains(t, s.messages(0, "cancel", "--not-restartable").Stdout, "cancelled 1")
	s.StartWithInput("right\xff", "messages", "edit", "head").Wait(0)
	s.messages(0, "restart", "head")
	s.messages(0, "complete", "head", "tail")
	s.Exec(`DROP TABLE mine`)
	s.advance(2 * day)
	require.Equal(t, map[string]int64{"due": 10}, s.causes())

	s.Run(0, onlyRules("delete", "archive", "archive-sync")...)
	require.Empty(t, s.states())
	require.Equal(t, []string{"call", "head", "hopeless", "legal", "rejected", "silent", "unwanted"}, s.Archived("ebb_messages.message", "id"))
	require.Contains(t, s.messages(0, "show", "legal").Stdout, "\ncafé \uFFFD[2J\n")
	head := ebbtest.Decode[admin.Shown](t, s.messages(0, "show", "head", "--json"))
	require.Equal(t, []string{"archive", "wrong", "right\xff", "fail: no such customer"},
		[]string{head.Source, string(head.Versions[0].Bytes()), string(head.Bytes()), head.Audit[0].Entry})
	require.Contains(t, s.messages(1, "show", "plain").Stderr, "history says that it was delivered")
	require.Contains(t, s.messages(1, "show", "never").Stderr, "not in the database or the archive")

	// A restored message is found again, and its history no longer counts down.
	s.Ebb(0, "restore", "--rule", "messages-archive", "--match", "customer=c7")
	require.Contains(t, s.messages(0, "show", "legal").Stdout, "legal, in the database")
	require.Zero(t, s.Int(`SELECT count(*) FROM ebb_messages.removal JOIN ebb_messages.message ON key = message_key`))
	require.Equal(t, map[string]int64{"due": 0, "held": 1}, s.causes())

	stats := ebbtest.Decode[struct{ Periods []admin.Volume }](t, s.messages(0, "stats", "--json", "--interface", "legal")).Periods
	require.Equal(t, []float64{1, 1, 3}, []float64{float64(stats[0].Accepted), float64(stats[len(stats)-1].Delivered), stats[len(stats)-1].MedianSeconds})
}

func TestCancelInBatches(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	s.setClock(time.Now().Add(-10 * day))
	failed := func(all ...messages.Message) {
		s.must(func(tx pgx.Tx) error {
			_, err := messages.AcceptAll(ctx, tx, all)
			for _, m := range all {
				require.NoError(t, messages.Fail(ctx, tx, messages.ByHand(m.ID), messages.Failure{}))
			}
			return err
		})
	}
	many := []messages.Message{inOrder("q", "head"), eo("locked"), {ID: "other", Interface: "o'ther", QoS: messages.EO}}
	for n := range 450 {
		many = append(many, eo(fmt.Sprint(n)))
	}
	failed(many...)
	s.advance(day)
	failed(eo("later"))

	for _, args := range [][]string{{}, {"a", "--errors"}, {"a", "--interface", "plain"}, {"--errors", "--interface", ""}} {
		s.messages(2, append([]string{"cancel"}, args...)...)
	}
	busy := s.Begin()
	_, err := messages.Accept(ctx, busy, inOrder("q", "tail"))
	require.NoError(t, err)
	require.NoError(t, messages.Edit(ctx, busy, "locked", nil))
	cancel := []string{"cancel", "--errors", "--interface", "plain", "--to", s.now.Format(time.RFC3339Nano), "--with-worker", "--json"}
	require.Equal(t, job.CancelReport{Cancelled: 450, Busy: 2}, ebbtest.Decode[job.CancelReport](t, s.messages(3, cancel...)))
	require.NoError(t, busy.Commit(ctx))
	require.Equal(t, job.CancelReport{Cancelled: 2}, ebbtest.Decode[job.CancelReport](t, s.messages(0, cancel...)))
	require.Equal(t, []string{"other error", "later error", "tail waiting"},
		s.Texts(`SELECT id || ' ' || state FROM ebb_messages.message WHERE (state, action) <> ('cancelled', 'ARCH') ORDER BY key`))
}
