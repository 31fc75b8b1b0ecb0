package stores_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/messagescommand"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/stores/calls"
	"github.com/ebb/ebb/stores/messages"
)

func TestDemoAndExamples(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"messages", "calls"} {
		_, err := stores.Load("../../examples/" + name + "/ebb.yaml")
		require.NoError(t, err)
	}
	s := newMessages(t, messagescommand.MessagesPolicy)
	require.NoError(t, messagescommand.Traffic(ctx, s.Pool, func(string) {}))
	causes := s.causes()
	for _, cause := range []string{"due", "error", "not_restartable", "blacklisted", "holding", "adapter_waiting", "young"} {
		require.Positive(t, causes[cause], cause)
	}
}

func TestTheManualsGrantsSuffice(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	require.NoError(t, dbschema.Calls.Migrate(ctx, s.Pool))
	s.Exec(`CREATE TABLE work (call text)`)
	role, _ := s.Role(`GRANT USAGE ON SCHEMA ebb_messages, ebb_calls TO %s`, `GRANT INSERT ON work TO %s`,
		`GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ebb_messages TO %s`,
		`GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA ebb_calls TO %s`,
		`ALTER DEFAULT PRIVILEGES IN SCHEMA ebb_calls GRANT SELECT, INSERT ON TABLES TO %s`)
	s.rotate(responses, "first")
	s.must(func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `SET LOCAL ROLE `+role)
		require.NoError(t, err)
		_, err = calls.Do(ctx, tx, calls.Call{Client: "shop", ID: "a"}, working("a"))
		require.NoError(t, err)
		_, err = messages.Accept(ctx, tx, inOrder("q", "a"))
		require.NoError(t, err)
		deliveries, err := messages.Claim(ctx, tx, messages.Wanted{Limit: 1, For: time.Minute})
		require.NoError(t, err)
		return messages.Complete(ctx, tx, deliveries[0].Lease)
	})
	require.Equal(t, []string{"a delivered"}, s.states())
}
