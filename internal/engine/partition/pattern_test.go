package partition

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var idKey = Key{"id", keyTypes[pgtype.Int8OID]}

func TestBoundaries(t *testing.T) {
	for _, c := range []struct {
		kind                     uint32
		every, value, from, upTo string
	}{
		{pgtype.TimestamptzOID, "1mo", "2027-01-31 23:59:59.999999+00", "2027-01-01 00:00:00+00", "2027-02-01 00:00:00+00"},
		{pgtype.TimestampOID, "3mo", "2027-04-01 00:00:00", "2027-04-01 00:00:00", "2027-07-01 00:00:00"},
		{pgtype.TimestampOID, "6h", "1969-12-31 19:00:00", "1969-12-31 18:00:00", "1970-01-01 00:00:00"},
		{pgtype.DateOID, "1w", "2027-01-01", "2026-12-28", "2027-01-04"},
		{pgtype.DateOID, "1y", "infinity", "9999-01-01", "MAXVALUE"},
		{pgtype.Int8OID, "1_000", "-1", "-1000", "0"},
		{pgtype.Int8OID, "1,000", "9223372036854775806", "9223372036854775000", "MAXVALUE"},
		{pgtype.Int4OID, "1000000000", "2000000000", "2000000000", "MAXVALUE"},
	} {
		key := Key{"k", keyTypes[c.kind]}
		every, err := policy.ParseEvery(c.every)
		require.NoError(t, err)
		require.NoError(t, key.Fits(every))
		value, err := key.Parse(c.value)
		require.NoError(t, err)
		around := key.Around(every, value)
		require.Equal(t, []string{c.from, c.upTo}, []string{key.Text(around.From), key.Text(around.To)})
	}
	for _, text := range []string{"", "0", "-5", "1m", "5min", "1,5", "99999999999999999999"} {
		_, err := policy.ParseEvery(text)
		require.Error(t, err, text)
	}
}

func TestANewPartitionIsLikeItsSiblingAndHasNoGrants(t *testing.T) {
	for name, c := range map[string]struct{ setUp, identity string }{
		"full":            {"ALTER TABLE first REPLICA IDENTITY FULL", "f"},
		"the table's key": {"ALTER TABLE %s ADD UNIQUE (id, n); ALTER TABLE first REPLICA IDENTITY USING INDEX first_id_n_key", "i (id, n)"},
		"its own index":   {"CREATE UNIQUE INDEX own ON first (n); ALTER TABLE first REPLICA IDENTITY USING INDEX own", "i (n)"},
		"its own key":     {"ALTER TABLE first ADD PRIMARY KEY (n)", "d (n)"},
	} {
		t.Run(name, func(t *testing.T) {
			db := pgtest.New(t)
			owner, _ := db.Role("GRANT CREATE ON SCHEMA public TO %s")
			reader, _ := db.Role()
			stranger, _ := db.Role()
			parent := catalog.Relation{Schema: "public", Name: `$ebb$'"` + strings.Repeat("é", 28)}
			db.Exec(strings.ReplaceAll(`
				CREATE TABLE %s (id bigint GENERATED ALWAYS AS IDENTITY, n int NOT NULL, twice int GENERATED ALWAYS AS (2 * n) STORED, note text) PARTITION BY RANGE (id);
				CREATE TABLE first PARTITION OF %s FOR VALUES FROM (MINVALUE) TO (1) WITH (fillfactor = 70, toast.autovacuum_enabled = off);
				ALTER TABLE %s OWNER TO `+owner+`, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
				GRANT SELECT ON %s, first TO `+reader+`; GRANT DELETE ON first TO `+reader+`;
				ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, `+stranger+`;`+c.setUp, "%s", parent.SQL()))
			var made New
			require.NoError(t, postgres.Write(t.Context(), db.Pool, 0, func(tx pgx.Tx) error {
				pattern, err := ReadPattern(t.Context(), tx, parent, idKey)
				require.NoError(t, err)
				taken, err := pattern.Name(t.Context(), tx, Range{1, MaxValue})
				require.NoError(t, err)
				made, err = pattern.Make(t.Context(), tx, Range{1, MaxValue})
				require.NoError(t, err)
				require.NotEqual(t, taken.Name, made.Name)
				_, err = tx.Exec(t.Context(), strings.Join(append(made.Create, made.Attach...), ";"))
				return err
			}))
			require.LessOrEqual(t, len(made.Name), 63)
			db.Exec("INSERT INTO " + parent.SQL() + " (n) VALUES (4)")
			require.EqualValues(t, 8, db.Int("SELECT twice FROM "+made.SQL()))
			of := func(what string) string {
				return db.Text("SELECT "+what+" FROM pg_class c WHERE oid = $1::text::regclass", made.SQL())
			}
			require.Equal(t, owner+" {fillfactor=70} {autovacuum_enabled=off} t t",
				of("concat_ws(' ', relowner::regrole, reloptions, (SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid), relrowsecurity, relforcerowsecurity)"))
			require.Equal(t, "0", of("(SELECT count(*) FROM aclexplode(relacl) WHERE grantee <> relowner)"), "a REVOKE on the table would miss its grants")
			require.Equal(t, c.identity, of(`concat(relreplident, (SELECT substring(pg_get_indexdef(indexrelid) FROM ' \(.*') FROM pg_index WHERE indrelid = c.oid AND (indisreplident OR indisprimary)))`))
		})
	}
}

func TestAVoucherRejectsNoRowAndSparesTheScan(t *testing.T) {
	db := pgtest.New(t)
	for oid, kind := range keyTypes {
		key, value := Key{"k", kind}, "'2099'"
		if key.IsTime() {
			value = "'2099-01-01'"
		}
		db.Exec("CREATE DOMAIN d AS " + kind.typeName)
		for _, typeName := range []string{kind.typeName, "d"} {
			db.Exec("CREATE TABLE t (k " + typeName + ") PARTITION BY RANGE (k); CREATE TABLE old (LIKE t)")
			voucher, low := Voucher{catalog.Relation{OID: oid, Schema: "public", Name: "old"}, key}, Range{MinValue, 0}
			db.Exec(strings.Join(voucher.Add(), ";"))
			db.Exec(voucher.Validate())
			db.Exec("INSERT INTO old VALUES (" + value + ")")
			// In each case, a scan would find the row that does not fit.
			db.Exec(voucher.Vouch(low) + "; ALTER TABLE t ATTACH PARTITION old " + key.Bound(low) + "; ALTER TABLE t DETACH PARTITION old")
			db.Exec(voucher.vouchDefault() + "; ALTER TABLE t ATTACH PARTITION old DEFAULT; CREATE TABLE new (LIKE t); ALTER TABLE t ATTACH PARTITION new " + key.Bound(Range{0, MaxValue}))
			db.Exec("ALTER TABLE t DETACH PARTITION old; ALTER TABLE t ATTACH PARTITION old DEFAULT;" + voucher.Drop())
			require.Zero(t, db.Int(`SELECT count(*) FROM pg_constraint WHERE conrelid = 'old'::regclass`))
			db.Exec("DROP TABLE t")
		}
		db.Exec("DROP DOMAIN d")
	}
}

func TestAPatternMayComeFromAPlainTable(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE events (id bigint PRIMARY KEY) WITH (fillfactor = 70); ALTER TABLE events REPLICA IDENTITY USING INDEX events_pkey;
		CREATE TABLE scaffold (LIKE events INCLUDING ALL) PARTITION BY RANGE (id)`)
	pattern, err := ReadPatternLike(t.Context(), db.Pool, catalog.Relation{Schema: "public", Name: "scaffold"}, catalog.Relation{Schema: "public", Name: "events"}, idKey)
	require.NoError(t, err)
	made, err := pattern.Make(t.Context(), db.Pool, Range{10, 20})
	require.NoError(t, err)
	db.Exec(strings.Join(append(made.Create, made.Attach...), ";"))
	require.Equal(t, "{fillfactor=70} t", db.Text(`SELECT concat_ws(' ', reloptions, indisreplident) FROM pg_class c JOIN pg_index ON indrelid = c.oid WHERE relname = 'events_p10'`))
}
