package erase

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func TestMain(m *testing.M) {
	_ = os.Setenv(secret.Variable, secret.New()) // the name is valid
	pgtest.Main(m)
}

type scene struct {
	*pgtest.DB
	t      *testing.T
	policy *policy.Policy
	keeper *upkeep.Keeper
}

func newScene(t *testing.T, sql, appearances string) (s scene) {
	t.Parallel()
	s = scene{DB: pgtest.New(t), t: t}
	s.Exec(sql)
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), s.Pool))
	var err error
	s.policy, err = policy.Parse("ebb.yaml", fmt.Appendf(nil, "archive: {url: %q}\nsubjects: {person: [%s]}", t.TempDir(), appearances))
	require.NoError(t, err)
	s.keeper, err = upkeep.NewKeeper(t.Context(), s.Pool, s.policy)
	require.NoError(t, err)
	return s
}

func (s scene) reindex() {
	_, err := s.keeper.Reindex(s.t.Context(), false)
	require.NoError(s.t, err)
}

func (s scene) try(ids ...string) (job.ErasureReport, error) {
	ctx, book := s.t.Context(), ledger.New(s.Pool)
	request, err := Prepare(ctx, s.Pool, s.policy, "person", ids)
	require.NoError(s.t, err)
	token, _, err := request.Record(ctx, book, "a test")
	require.NoError(s.t, err)
	failure := Kind.Do(ctx, attempt.Job{Pool: s.Pool, Policy: s.policy, Token: token})
	entry, err := book.ErasureBook.Erasure(ctx, token)
	require.NoError(s.t, err)
	return entry.Report, failure
}

func (s scene) erase(ids ...string) job.ErasureReport {
	report, err := s.try(ids...)
	require.NoError(s.t, err)
	return report
}

// archived lists the rows in every data file, as DuckDB reads them.
func (s scene) archived() []string {
	return pgtest.DuckDB(s.t, fmt.Sprintf("SELECT * FROM '%s/*/*/*.parquet' ORDER BY 1", s.policy.Archive.URL))
}

const (
	ordersSQL = "CREATE TABLE orders (id bigint PRIMARY KEY, note text)"
	byNote    = "{table: orders, by: note, erase: delete}"
)

func TestBoundsGoFromManifestsAndTheIndex(t *testing.T) {
	s := newScene(t, ordersSQL, "{table: orders, by: id, erase: delete}")
	for day := range int64(search.IndexFrom + 1) {
		archivetest.Write(t, s.policy, int(day), map[int64]string{day * 10: "", day*10 + 1: ""})
	}
	s.reindex()
	require.Equal(t, 2, s.erase("11", "20", "21").Segments)
	var bounds [][2]int64
	for _, m := range format.ReadIndex(t.Context(), s.keeper.Reader.Store, "orders") {
		bounds = append(bounds, m.Tables[0].Bounds["id"])
	}
	require.Len(t, bounds, search.IndexFrom)
	require.Contains(t, bounds, [2]int64{10, 10})
	require.NotContains(t, bounds, [2]int64{20, 21})
	require.Len(t, s.archived(), 2*(search.IndexFrom+1)-3)
}

func TestIDIsFoundAsEachTableSpellsIt(t *testing.T) {
	const id, shouted = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"
	s := newScene(t, ordersSQL+"; CREATE TABLE people (id uuid); CREATE TABLE codes (code varchar(36)); INSERT INTO orders VALUES (3, '"+id+"')",
		byNote+", {table: people, by: id, erase: delete}, {table: codes, by: code, erase: delete}")
	archivetest.Write(t, s.policy, 1, map[int64]string{1: id, 2: "other"})
	s.reindex()
	require.Empty(t, s.erase(shouted).Unmatched)
	require.Equal(t, []string{"2|other"}, s.archived())
	require.Zero(t, s.Int("SELECT count(*) FROM orders"))

	// A cast would cut this down to someone else's.
	_, err := Prepare(t.Context(), s.Pool, s.policy, "person", []string{id, "{" + id + "}"})
	require.ErrorContains(t, err, "ID number 2 is not a value of type character varying(36)")
}

func TestWhatCannotBeJudgedWaits(t *testing.T) {
	s := newScene(t, "CREATE TABLE sales (id bigint PRIMARY KEY, note text)", "{table: sales, by: note, erase: delete}")
	archivetest.Write(t, s.policy, 1, map[int64]string{1: "ada", 2: "bob"})
	s.reindex()
	require.Contains(t, fmt.Sprint(s.erase("ada").Waits), "public.orders is gone, and may be public.sales")

	s.Exec("ALTER TABLE sales RENAME TO orders; ALTER TABLE orders RENAME note TO buyer")
	at := &s.policy.Subjects[0].Appearances[0]
	at.Table.Name, at.ByColumn.Name = "orders", "buyer"
	require.Contains(t, fmt.Sprint(s.erase("ada").Waits), `without a column "buyer"`)

	s.Exec("ALTER TABLE orders RENAME buyer TO note")
	at.ByColumn.Name = "note"
	unknown := archivetest.Write(t, s.policy, 2, map[int64]string{3: "ada"})
	require.Contains(t, fmt.Sprint(s.erase("ada").Waits), "run ebb archive reindex")
	require.Equal(t, []string{"2|bob", "3|ada"}, s.archived())

	s.reindex()
	file := filepath.Join(s.policy.Archive.URL, unknown.Tables[0].Path)
	require.NoError(t, os.Rename(file, file+".parquet"))
	waits := fmt.Sprint(s.erase("ada").Waits)
	require.Contains(t, waits, "is missing")
	require.Contains(t, waits, "belongs to no segment")

	require.NoError(t, os.Rename(file+".parquet", file))
	require.Equal(t, job.StatusCompleted, s.erase("ada").Status)
	require.Equal(t, []string{"2|bob"}, s.archived())
}

func TestSegmentThatTurnsUpLaterIsErasedFromAndNewRowsStay(t *testing.T) {
	s := newScene(t, ordersSQL, byNote)
	require.Equal(t, []int{1}, s.erase("ada").Unmatched)
	s.Exec("INSERT INTO orders VALUES (9, 'ada')")
	archivetest.Write(t, s.policy, 1, map[int64]string{1: "ada", 2: "bob"})
	s.reindex()
	open, err := Due(t.Context(), s.Pool, s.policy)
	require.NoError(t, err)
	require.Len(t, open, 1)
	require.NoError(t, Kind.Do(t.Context(), attempt.Job{Pool: s.Pool, Policy: s.policy, Token: open[0].Token}))
	require.Equal(t, []string{"2|bob"}, s.archived())
	require.EqualValues(t, 1, s.Int("SELECT count(*) FROM orders"))

	// An archive that comes back from a backup lacks the request.
	require.NoError(t, os.RemoveAll(filepath.Join(s.policy.Archive.URL, "_erasures")))
	open, err = Due(t.Context(), s.Pool, s.policy)
	require.NoError(t, err)
	require.Len(t, open, 1)
}

func TestRetainedAndBusyRowsStayAndATriggersWordsAreNotRepeated(t *testing.T) {
	s := newScene(t, ordersSQL+"; INSERT INTO orders VALUES (1, 'ada'), (2, 'ada'), (3, 'ada'), (4, 'bob')",
		byNote+", {table: orders, by: {sql: \"CASE WHEN id % 10 = 1 THEN note END\"}, erase: retain, reason: law}")
	archivetest.Write(t, s.policy, 1, map[int64]string{11: "ada", 12: "ada"})
	s.reindex()
	holder := s.Begin()
	_, err := holder.Exec(t.Context(), "SELECT FROM orders WHERE id = 2 FOR UPDATE")
	require.NoError(t, err)
	require.Equal(t, []job.ErasedTable{{
		Table: "public.orders", Reason: "law", Live: job.ErasedRows{Deleted: 1, Retained: 1, Deferred: 1}, Archived: job.ErasedRows{Deleted: 1, Retained: 1},
	}}, s.erase("ada").Tables)
	require.NoError(t, holder.Rollback(t.Context()))
	require.Equal(t, []string{"11|ada"}, s.archived())

	s.Exec(`CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not %', OLD.note; END $$;
		CREATE TRIGGER tell AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION tell()`)
	report, err := s.try("ada")
	require.ErrorContains(t, err, "erase from public.orders: ERROR: PL/pgSQL function tell()")
	require.Equal(t, job.StatusFailed, report.Status)
	require.NotContains(t, fmt.Sprint(err, report), "ada")
	require.Equal(t, []string{"1", "2", "4"}, s.Texts("SELECT id FROM orders ORDER BY 1"))
}

func TestRetainedRowThatRefersToAnErasedOneIsNamedWithItsRemedy(t *testing.T) {
	s := newScene(t, ordersSQL+`; CREATE TABLE journal (order_id bigint REFERENCES orders ON DELETE CASCADE, note text);
		INSERT INTO orders VALUES (1, 'ada'); INSERT INTO journal VALUES (1, 'ada')`, byNote+", {table: journal, by: note, erase: retain, reason: law}")
	require.Contains(t, fmt.Sprint(s.erase("ada").Waits), "the subject retains them, so have it redact")
	require.EqualValues(t, 1, s.Int("SELECT count(*) FROM journal JOIN orders ON id = order_id"))
}
