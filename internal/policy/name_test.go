package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

var goodNames = []string{
	"orders", "Shop.ORDERS", `"Shop"."Order Items"`, `"a.b"`, `"a""b".c`, ` a . b `, "ÄRGER_1$", `"1"`, `""""`,
	strings.Repeat("n", 63),
}

func TestNamesAreReadAsPostgreSQLReadsThem(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	for _, text := range goodNames {
		var want []string
		require.NoError(t, db.Pool.QueryRow(t.Context(), "select parse_ident($1)", text).Scan(&want))
		name, err := ParseTableName(text, line(3))
		require.NoError(t, err)
		want = append([]string{""}, want...)
		require.Equal(t, TableName{Schema: want[len(want)-2], Name: want[len(want)-1], At: line(3)}, name)
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"", ".", "a.", ".a", "a..b", "a.b.c", `""`, `"a`, `"a"b`, `a"b"`, "a b", "a-b", "1a", "a;", "\"a\x00\"", "\xff",
		strings.Repeat("n", 64), strings.Repeat("é", 32),
	} {
		_, err := ParseTableName(text, line(3))
		requireMistake(t, err, "ebb.yaml:3: ")
	}
}

func FuzzTableName(f *testing.F) {
	for _, text := range goodNames {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name, err := ParseTableName(text, Position{})
		if err != nil {
			require.IsType(t, &Error{}, err)
			return
		}
		again, err := ParseTableName(name.String(), Position{})
		require.NoError(t, err)
		require.Equal(t, name, again)
	})
}
