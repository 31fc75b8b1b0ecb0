package draft

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// fill waits until the statistics know of the rows, which they do at the latest when their connection has ended.
func fill(t *testing.T, db *pgtest.DB, sql, lastTable string) {
	conn, err := pgx.Connect(t.Context(), db.URL)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), sql)
	require.NoError(t, errors.Join(err, conn.Close(t.Context())))
	db.WaitFor(`SELECT pg_stat_get_tuples_inserted($1::regclass) > 0`, lastTable)
}

func TestAnAgeIsOfferedOnlyOnEvidenceThatRowsEnd(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	const id, at = "id serial PRIMARY KEY, ", "created_at timestamptz DEFAULT now()"
	const stamps = at + ", updated_at timestamptz DEFAULT now()"
	tables := []struct{ name, columns, age string }{
		{"follows", id + "account_id int, target_id int, uri text, " + stamps + ", UNIQUE (account_id, target_id)", ""},
		{"blocks", id + "account_id int, target_id int, " + at, ""},
		{"account_stats", id + "account_id int UNIQUE, posts int, " + at, ""},
		{"dag_code", "fileloc_hash serial PRIMARY KEY, source_code text, last_updated timestamptz DEFAULT now()", ""},
		{"notes", id + "body text, " + stamps, ""},
		{"devices", id + "name text, last_seen timestamptz DEFAULT now()", ""},
		{"last_logins", "user_id serial PRIMARY KEY, " + at, ""},
		{"referred_events", id + "body text, " + at, ""},
		{"edited", id + "body text, " + at, ""},
		{"thinned", id + "body text, " + at, ""},
		{"empty", id + "body text, " + at, ""},
		{"uploads", id + "body text, " + at, "created_at"},
		{"action_logs", id + "account_id int, target_id int, " + stamps, "created_at"},
		{"grants", id + at + " UNIQUE, revoked_at timestamptz", "revoked_at"},
		{"invites", id + "code text UNIQUE, expires_at timestamptz, " + stamps, "expires_at"},
		{"sessions", id + "last_seen timestamptz DEFAULT now(), " + at, "last_seen"},
	}
	var sql string
	for _, table := range tables {
		db.Exec("CREATE TABLE " + table.name + " (" + table.columns + ")")
		if table.name != "empty" {
			sql += "INSERT INTO " + table.name + " DEFAULT VALUES;"
		}
	}
	db.Exec(`ALTER TABLE notes ADD event int REFERENCES referred_events`)
	fill(t, db, sql+`UPDATE edited SET body = 'new'; DELETE FROM thinned; UPDATE grants SET revoked_at = now(); UPDATE invites SET expires_at = now()`, "sessions")

	draft, err := Policy(t.Context(), db.Pool, 99)
	require.NoError(t, err)
	p, err := policy.Parse("ebb.yaml", []byte(draft.Policy))
	require.NoError(t, err, draft.Policy)
	for _, table := range tables {
		rule := p.Rule(strings.ReplaceAll(table.name, "_", "-"))
		require.True(t, rule.Keep.Forever)
		if table.age == "" {
			require.False(t, rule.HasAge(), table.name)
			require.Equal(t, 1, strings.Count(draft.Policy, "public."+table.name), "%s takes one line", table.name)
		} else {
			require.True(t, rule.HasAge(), table.name)
			require.Equal(t, table.age, rule.Age.Column.Name, table.name)
		}
	}
}

func TestADraftIsNeverLargerThanAPolicyMayBe(t *testing.T) {
	const rules = "rules: [{name: a, table: a, keep: forever}]\n"
	padding := strings.Repeat("# a comment\n", 30_000)
	text, err := loadable(rules, rules+padding)
	require.NoError(t, err)
	require.Contains(t, text, "subjects for ebb erase are left out")
	_, err = loadable(rules+padding, rules+padding)
	require.ErrorContains(t, err, "--tables")
}
