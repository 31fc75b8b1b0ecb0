package campaign

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
)

// Faults overlap, so the trial's own statements meet crashes, locks and renamed tables too. These take the place of pgtest's, and try again.

// connect opens the trial's own connections, which go to whichever server is the primary.
func (tr *trial) connect() {
	config, err := pgxpool.ParseConfig(tr.URL)
	require.NoError(tr.t, err)
	config.MaxConns = 20
	config.ConnConfig.RuntimeParams["lock_timeout"] = "700ms"
	config.ConnConfig.DialFunc = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, *tr.primary.Load())
	}
	tr.pool, err = pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(tr.t, err)
	tr.t.Cleanup(tr.pool.Close)
}

// attempt runs statements once. It takes no context: an abandoned statement could still commit while the checker reads.
func (tr *trial) attempt(sql string, args ...any) error {
	tr.application.RLock()
	defer tr.application.RUnlock()
	_, err := tr.pool.Exec(context.Background(), sql, args...)
	return err
}

func (tr *trial) persist(sql string, try func() error) {
	tr.t.Helper()
	var err error
	within(time.Minute, func() bool {
		err = try()
		return err == nil || postgres.Code(err) == pgerrcode.SyntaxError
	})
	require.NoError(tr.t, err, sql)
}

// Exec is for statements that do no harm if they are repeated.
func (tr *trial) Exec(sql string, args ...any) {
	tr.t.Helper()
	tr.persist(sql, func() error { return tr.attempt(sql, args...) })
}

func column[Value any](tr *trial, sql string, read pgx.RowToFunc[Value], args []any) (values []Value) {
	tr.t.Helper()
	tr.persist(sql, func() (err error) {
		tr.application.RLock()
		defer tr.application.RUnlock()
		rows, _ := tr.pool.Query(context.Background(), sql, args...)
		values, err = pgx.CollectRows(rows, read)
		return err
	})
	return values
}

func (tr *trial) Int(sql string, args ...any) int64 {
	tr.t.Helper()
	values := column(tr, sql, pgx.RowTo[int64], args)
	require.Len(tr.t, values, 1, sql)
	return values[0]
}

func (tr *trial) Texts(sql string, args ...any) []string {
	tr.t.Helper()
	asText := func(row pgx.CollectableRow) (string, error) { return string(row.RawValues()[0]), nil }
	return column(tr, sql, asText, append([]any{pgx.QueryResultFormats{pgx.TextFormatCode}}, args...))
}

func (tr *trial) Text(sql string, args ...any) string {
	tr.t.Helper()
	values := tr.Texts(sql, args...)
	require.Len(tr.t, values, 1, sql)
	return values[0]
}

func (tr *trial) Sorted(sql string) []string {
	tr.t.Helper()
	return slices.Sorted(slices.Values(tr.Texts(sql)))
}

// exists takes what follows FROM.
func (tr *trial) exists(from string, args ...any) bool {
	tr.t.Helper()
	return tr.Text(`SELECT EXISTS (SELECT FROM `+from+`)`, args...) == "t"
}

// migrate reports whether the statements got their locks and committed.
func (tr *trial) migrate(sql string) bool {
	err := tr.attempt(sql)
	if err == nil {
		tr.note(strings.Join(strings.Fields(sql), " "))
	}
	return err == nil
}
