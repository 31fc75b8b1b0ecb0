package postgres_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestNoServerErrorShowsARowsValue(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE t (name text, n bigint CHECK (n > 0)); INSERT INTO t VALUES ('alice', 4711);
		CREATE FUNCTION raises(name text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN RAISE insufficient_privilege USING MESSAGE = name || E'\n' || name; END $$;
		CREATE FUNCTION builds(name text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'SELECT ' || name; END $$`)
	var all []error
	for sql, says := range map[string]string{
		"SELECT name::int FROM t":                "invalid input syntax for type integer: (a row's value)",
		"SELECT (n || '0000000')::int FROM t":    "value (a row's value) is out of range for type integer",
		"SELECT make_date(n::int, 2, 30) FROM t": "date field value out of range: (a row's value)",
		"SELECT raises(name) FROM t":             "function raises(text) line 1 at RAISE gave an error",
		"SELECT builds(name) FROM t":             "function builds(text) line 1 at EXECUTE gave an error",
		"SELECT name::regclass FROM t":           "relation (a name, which may be a row's value) does not exist",
		"SELECT current_setting(name) FROM t":    "parameter (a name,",
		"TABLE nowhere":                          `relation "nowhere" does not exist`,
		"UPDATE t SET n = -n":                    `violates check constraint "t_n_check"`,
		"SELECT nope FROM t":                     `column "nope" does not exist`,
	} {
		_, err := db.Pool.Exec(t.Context(), sql)
		require.ErrorContains(t, postgres.Discreet(err), says)
		require.ErrorIs(t, postgres.Discreet(err), err)
		all = append(all, fmt.Errorf("a batch: %w", err))
	}
	require.NotRegexp(t, "alice|4711", postgres.Discreet(errors.Join(all...)).Error())
}
