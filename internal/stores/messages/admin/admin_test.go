package admin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestIntakeAndRegisterCommitDurably(t *testing.T) {
	ctx, db := t.Context(), pgtest.New(t)
	require.NoError(t, dbschema.Messages.Migrate(ctx, db.Pool))
	db.Exec(`CREATE TABLE seen (setting text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN INSERT INTO public.seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
		CREATE TRIGGER note AFTER INSERT OR DELETE ON ebb_messages.interface FOR EACH ROW EXECUTE FUNCTION note();
		CREATE TRIGGER note AFTER INSERT ON ebb_messages.message FOR EACH ROW EXECUTE FUNCTION note()`)
	db.Exec(`ALTER DATABASE ` + postgres.Ident(db.Name) + ` SET synchronous_commit = off`)
	db.Pool.Reset()
	require.Equal(t, "off", db.Text(`SHOW synchronous_commit`))

	require.NoError(t, Register(ctx, db.Pool, "orders", true))
	const line = `{"id": "1", "interface": "orders", "qos": "EO", "payload": "x"}` + "\n"
	sent, err := Send(ctx, db.Pool, strings.NewReader(line+line))
	require.NoError(t, err)
	require.Equal(t, Sent{Accepted: 1, Duplicates: 1}, sent)
	require.NoError(t, Unregister(ctx, db.Pool, "orders"))
	require.Equal(t, []string{"local", "local", "local"}, db.Texts(`TABLE seen`))
}

func TestABadLineIsNamedBeforeTheDatabaseIsAsked(t *testing.T) {
	_, err := Send(t.Context(), nil, strings.NewReader("\n{"))
	require.ErrorContains(t, err, "line 2")
}
