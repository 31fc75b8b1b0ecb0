package stores_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/stores/messages/admin"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/stores/messages"
)

func TestRetriesBackOffAndKeepTheOrder(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	s.setClock(time.Now())
	s.messages(0, "interface", "add", "plain", "--archive")
	s.messages(2, "interface", "retry", "plain", "--after", "2h")
	require.Contains(t, s.messages(0, "interface", "retry", "plain", "--times", "3", "--after", "1min", "--at-most", "3min").Stdout, "ARCH")
	s.messages(0, "interface", "add", "plain")
	for _, m := range []messages.Message{inOrder("q", "head"), inOrder("q", "tail"), eo("hopeless"), {ID: "other", Interface: "other", QoS: messages.EO}} {
		s.accept(m)
	}
	failAll := func() (ids []string) {
		for _, d := range s.claimSome(9, time.Minute) {
			s.must(func(tx pgx.Tx) error {
				return messages.Fail(ctx, tx, d.Lease, messages.Failure{NotRestartable: d.ID == "hopeless"})
			})
			ids = append(ids, d.ID)
		}
		return ids
	}
	require.Equal(t, []string{"head", "hopeless", "other"}, failAll())
	require.EqualValues(t, 1, s.causes()["retrying"])
	s.must(func(tx pgx.Tx) error { return messages.Edit(ctx, tx, "head", nil) })
	for _, wait := range []time.Duration{time.Minute, 2 * time.Minute, 3 * time.Minute} {
		s.advance(wait - time.Second)
		require.Empty(t, failAll())
		s.advance(time.Second)
		require.Equal(t, []string{"head"}, failAll())
	}
	s.advance(day)
	require.Empty(t, failAll())

	for _, args := range [][]string{{}, {"head", "--errors"}, {"head", "--interface", "plain"}} {
		s.messages(2, append([]string{"restart"}, args...)...)
	}
	require.Equal(t, "restarted 1\n", s.messages(0, "restart", "--errors", "--interface", "plain").Stdout)
	require.Equal(t, []string{"head waiting", "tail holding", "hopeless not_restartable", "other error"}, s.states())
	failAll()
	s.advance(time.Minute)
	require.Equal(t, []string{"head"}, failAll(), "a restart begins the count anew")
	s.messages(0, "cancel", "head")
	s.advance(day)
	require.Equal(t, []string{"tail"}, failAll())
}

func TestAConsumerInTheShell(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	s.setClock(time.Now())
	const one = `{"id": "x", "interface": "i", "qos": "EO"}`
	for input, want := range map[string]string{
		"[" + one:                "element 2: the array is malformed",
		"[" + one + ",]":         "element 2: the array is malformed",
		"[" + one + "] " + one:   "element 2: the array is malformed",
		"[" + one + `, {"a":1}]`: `element 2: unknown field "a"`,
		"\r\n\n oops":            "line 3: it is not one JSON object",
	} {
		_, err := admin.Send(ctx, s.Pool, strings.NewReader(input))
		require.ErrorContains(t, err, want)
	}
	sent := s.StartWithInput("\uFEFF\r\n"+`[
		{"id": "a", "interface": "i", "qos": "EO", "payload": "text", "attributes": {"customer": "o'1", "shop": "1"}},
		{"id": "b", "interface": "i", "qos": "EO", "payload": "", "attributes": {"customer": "o'1", "shop": "2"}},
		{"id": "c", "interface": "i", "qos": "EO", "payload": null},
		{"id": "d", "interface": "i", "qos": "EO"}
	]`, "messages", "send").Wait(0)
	require.Contains(t, sent.Stderr, "element 3 has no payload (2 in all)")

	s.messages(2, "claim", "--interface", "")
	require.JSONEq(t, `{"messages": []}`, s.messages(0, "claim", "--json", "--interface", "other").Stdout)
	require.JSONEq(t, `{"messages": [{"id": "a", "attempt": 1, "interface": "i", "step": "accept", "payload": "text",
		"attributes": {"customer": "o'1", "shop": "1"}}]}`, s.messages(0, "claim", "--json", "--for", "5s").Stdout)
	s.advance(5 * time.Second)
	s.messages(0, "claim")
	require.Contains(t, s.messages(1, "complete", "a", "--attempt", "1").Stderr, "the lease is lost")
	s.must(func(tx pgx.Tx) error { return messages.Renew(ctx, tx, messages.OfAttempt("a", 2), time.Hour) })
	s.messages(0, "complete", "a", "--attempt", "2")
	s.messages(0, "claim")
	s.messages(0, "fail", "b", "--attempt", "1")
	require.Equal(t, []string{"a delivered", "b error", "c waiting", "d waiting"}, s.states())

	for flags, want := range map[string]string{
		"": "bcd", "--all": "abcd", "--state delivered": "a", "--attribute customer=o'1": "ab", "--attribute customer=o'1 --attribute shop=2": "b",
	} {
		var ids string
		for _, m := range ebbtest.Decode[admin.Listing](t, s.messages(0, strings.Fields("list --json "+flags)...)).Messages {
			ids += m.ID
		}
		require.Equal(t, want, ids, flags)
	}
}

func TestDoctorComparesDuplicateChecksWithMessages(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	s.Exec(`INSERT INTO ebb_messages.dup_check SELECT now(), false, n FROM generate_series(1, 2000) n; ANALYZE`)
	for _, c := range []struct {
		keep, large string
		want        int
	}{{"30d", "1000", 1}, {"30d", "5000", 0}, {"7d", "1000", 0}, {"1y", "1000", 1}} {
		s.WritePolicy("stores: {messages: {keep_async: 3d, keep_duplicates: " + c.keep + "}}")
		var found int
		// The exit status is 1 because there is no worker.
		for _, f := range ebbtest.Decode[struct{ Findings []doctor.Finding }](t, s.Ebb(1, "doctor", "--json", "--large", c.large)).Findings {
			if f.Check == "control-period" && f.Subject == "rule messages-duplicates" {
				found++
			}
		}
		require.Equal(t, c.want, found, c)
	}
}
