package stores_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/stores/messages"
)

func psql(t *testing.T, db *pgtest.DB, file string) {
	out, err := exec.CommandContext(t.Context(), pgtest.Program(t, "psql"), "-Xq", "-vON_ERROR_STOP=1", "-f", file, db.URL).CombinedOutput()
	require.NoError(t, err, string(out))
}

func TestTheConsumerInPsql(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	for _, want := range [][]string{{"(pay-1,12.50)"}, {"(pay-1,12.50)", "(pay-2,3.20)"}, {"(pay-1,12.50)", "(pay-2,3.20)"}} {
		psql(t, s.DB, "../../examples/messages/consumer.sql")
		require.Equal(t, want, s.Sorted(`SELECT booking::text FROM booking`))
	}
	require.Equal(t, []string{"pay-1 delivered", "pay-2 delivered"}, s.states())
}

func TestSQLFunctionsCheckTheirArguments(t *testing.T) {
	t.Parallel()
	s := newMessages(t, messagesPolicy)
	s.Exec(`SELECT ebb_messages.accept('a', '', 'i', 'EO', '', 'x', 'null'), ebb_messages.accept('b', '', 'i', 'EOIO', 'q', 'x'),
		ebb_messages.accept('c', NULL, 'i', 'EOIO', 'q', NULL)`)
	for call, want := range map[string]string{
		`accept('', NULL, 'i', 'EO', NULL, '')`:                                              "invalid id",
		`accept(NULL, NULL, 'i', 'EO', NULL, '')`:                                            "invalid id",
		`accept(repeat('é', 128), NULL, 'i', 'EO', NULL, '')`:                                "invalid id",
		`accept('x', E'a\n', 'i', 'EO', NULL, '')`:                                           "invalid transport_id",
		`accept('x', NULL, U&'i\0085', 'EO', NULL, '')`:                                      "invalid interface",
		`accept('x', NULL, 'i', NULL, NULL, '')`:                                             "invalid qos",
		`accept('x', NULL, 'i', 'EOIO', NULL, '')`:                                           "invalid queue",
		`accept('x', NULL, 'i', 'EOIO', '', '')`:                                             "invalid queue",
		`accept('x', NULL, 'i', 'BE', 'q', '')`:                                              "only EOIO keeps order",
		`accept('x', NULL, 'i', 'EO', NULL, repeat('x', 16777217)::bytea)`:                   "limit of 16 MiB",
		`accept('x', NULL, 'i', 'EO', NULL, '', '{"n": 7}')`:                                 "put numbers in quotes",
		`accept('x', NULL, 'i', 'EO', NULL, '', '["a"]')`:                                    "a JSON object",
		`accept('x', NULL, 'i', 'EO', NULL, '', jsonb_build_object('n', repeat('x', 8190)))`: "at most 8 KiB",
		`claim('', NULL, '1 min')`:                                                           "invalid limit",
		`receive('', 1, NULL)`:                                                               "length of lease",
		`renew(1, 1, '0')`:                                                                   "length of lease",
		`advance(1, 'claim', NULL, '')`:                                                      "length of lease",
		`advance(1, 'finish', NULL, '')`:                                                     "invalid step",
		`advance(1, 'edit', NULL, '')`:                                                       "invalid payload",
		`record(1, 1, '')`:                                                                   "name of step",
		`complete(1, NULL)`:                                                                  "invalid lease",
	} {
		_, err := s.Pool.Exec(ctx, `SELECT ebb_messages.`+call)
		require.ErrorContains(t, err, want, call)
		require.Equal(t, pgerrcode.InvalidParameterValue, postgres.Code(err), call)
	}
	require.Equal(t, "wrong state", s.Text(`SELECT refusal FROM ebb_messages.advance(ebb_messages.key_of('c'), 'promote', NULL, NULL)`))
	require.Equal(t, []string{"a waiting", "b waiting", "c holding"}, s.states())

	// What Go allows at the limits, SQL allows too.
	s.must(func(tx pgx.Tx) error {
		_, err := messages.Accept(ctx, tx, messages.Message{
			ID: strings.Repeat("€", 85), Interface: "limits", QoS: messages.BE, Attributes: map[string]string{"n": strings.Repeat(`"`, 8189)},
		})
		return err
	})

	s.setClock(time.Now())
	const receive = `SELECT concat_ws(' ', id, attempt, step, encode(payload, 'escape')) FROM ebb_messages.receive(NULL, 5, '1 min')`
	require.Equal(t, []string{"a 1 accept x", "b 1 accept x"}, s.Texts(receive))
	s.Exec(`SELECT ebb_messages.record(1, 1, 'map', 'y'), ebb_messages.fail(2, 1, NULL, false)`)
	require.Equal(t, "true false", s.Text(`SELECT ebb_messages.renew(1, 1, '1 hour') || ' ' || ebb_messages.renew(1, 2, '1 day')`))
	s.advance(time.Hour - time.Second)
	require.Empty(t, s.Texts(receive))
	s.advance(time.Second)
	require.Equal(t, []string{"a 2 map y"}, s.Texts(receive))
	_, err := s.Pool.Exec(ctx, `SELECT ebb_messages.complete(1, 1)`)
	require.Equal(t, pgerrcode.ObjectNotInPrerequisiteState, postgres.Code(err))
	require.Equal(t, []string{"a delivering", "b not_restartable", "c holding"}, s.states()[:3])
}
