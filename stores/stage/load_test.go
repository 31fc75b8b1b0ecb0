package stage_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/stores/stage/queue"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/stores/stage"
)

const prices = "segment: E1, canonical: line, key: [id], attributes: {id: ID, price: PRICE, note: NOTE}"

// site is one pool with one type, which it publishes to a table that is named like a built-in type.
type site struct {
	*pgtest.DB
	t    *testing.T
	dir  string
	pool *stage.Pool
}

func newSite(t *testing.T, keyType, rawType string) *site {
	t.Parallel()
	s := &site{DB: pgtest.New(t), t: t, dir: t.TempDir()}
	require.NoError(t, dbschema.Stage.Migrate(t.Context(), s.Pool))
	s.Exec(`CREATE TABLE line (id ` + keyType + ` PRIMARY KEY, price text, note text, version bigint)`)
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "ebb.yaml"), []byte("stores: {stage: {model: stage.yaml}}"), 0o600))
	s.model(rawType)
	return s
}

func (s *site) model(rawType string) {
	file := filepath.Join(s.dir, "stage.yaml")
	err := os.WriteFile(file, []byte("types: [{"+rawType+"}]\ntargets: {db: {table: line}}\npools: {p: {compose: on_load, publish: on_compose}}"), 0o600)
	require.NoError(s.t, err)
	s.pool, err = stage.Open(file, "p")
	require.NoError(s.t, err)
}

// element writes a segment from fields like "ID=a PRICE=1".
func element(name, fields string, children ...string) string {
	text := "<" + name + ` SEGMENT="1">`
	for field := range strings.FieldsSeq(fields) {
		key, value, _ := strings.Cut(field, "=")
		text += fmt.Sprintf("<%s>%s</%[1]s>", key, value)
	}
	return text + strings.Join(children, "") + "</" + name + ">"
}

// document takes its number, perhaps followed by more of the control record, and the fields of each segment.
func document(control string, segments ...string) string {
	text := "<IDOC>" + element("EDI_DC40", "DOCNUM="+control)
	for _, fields := range segments {
		text += element("E1", fields)
	}
	return text + "</IDOC>"
}

func (s *site) try(pool *stage.Pool, documents ...string) (report stage.Report, err error) {
	err = pgx.BeginFunc(s.t.Context(), s.Pool, func(tx pgx.Tx) (err error) {
		report, err = pool.Load(s.t.Context(), tx, "in.xml", strings.NewReader("<T>"+strings.Join(documents, "")+"</T>"))
		return err
	})
	return report, err
}

func (s *site) load(documents ...string) stage.Report {
	s.t.Helper()
	report, err := s.try(s.pool, documents...)
	require.NoError(s.t, err)
	return report
}

func (s *site) refuses(why string, documents ...string) {
	s.t.Helper()
	_, err := s.try(s.pool, documents...)
	require.ErrorContains(s.t, err, why)
}

func (s *site) publishes(rows ...string) {
	s.t.Helper()
	for _, target := range []string{"", "db"} {
		require.NoError(s.t, queue.Lane{Pool: "p", Target: target}.Work(s.t.Context(), s.Pool, filepath.Join(s.dir, "ebb.yaml")))
	}
	require.Empty(s.t, s.Texts(`SELECT error FROM ebb_stage.action WHERE state = 'FAILURE'`))
	require.ElementsMatch(s.t, rows, s.Texts(`SELECT concat_ws(' ', id, price, note) FROM line`))
}

func TestAnyOrderOfLoadingGivesTheSameRows(t *testing.T) {
	s := newSite(t, "text", prices+", deleted_by: MSGFN")
	changes := []string{"PRICE=8 NOTE=old", "MSGFN=003", "PRICE=10", "PRICE=11", "PRICE=/"}
	random := rand.New(rand.NewPCG(1, 2))
	var want []string
	for round := range 12 {
		var file []string
		for i, at := range random.Perm(len(changes)) {
			file = append(file, document(fmt.Sprintf("%d SNDPRN=%d", 8+at, round), fmt.Sprintf("ID=%d %s", round, changes[at])))
			if i == len(changes)-1 || random.IntN(2) == 0 {
				s.load(file...)
				file = nil
				require.NoError(t, queue.Lane{Pool: "p"}.Work(t.Context(), s.Pool, filepath.Join(s.dir, "ebb.yaml")))
			}
		}
		want = append(want, fmt.Sprint(round, " 11"))
	}
	s.publishes(want...)
}

func TestALateDocumentAddsItsFieldsAndUndoesNoOtherSender(t *testing.T) {
	s := newSite(t, "text", prices)
	s.load(document("5", "ID=a PRICE=5"), document("2 SNDPRN=other", "ID=a PRICE=other2"))
	s.load(document("1 SNDPRN=other", "ID=a PRICE=other1"))
	require.Equal(t, []string{"in.xml"}, s.load(document("4", "ID=a PRICE=4 NOTE=kept")).MisorderedFiles)
	s.publishes("a other2 kept")
}

func TestALateDocumentIsRefusedOnceItsSuccessorsAreCleanedUp(t *testing.T) {
	s := newSite(t, "text", prices)
	s.load(document("5", "ID=a PRICE=5"))
	s.publishes("a 5")
	s.Exec(`DELETE FROM ebb_stage.raw_item`)
	s.refuses("document 4 comes after later ones", document("4", "ID=a PRICE=4"))
	s.load(document("3", "ID=b PRICE=3"))
	s.publishes("a 5", "b 3")

	_, err := s.try(s.pool.Again(time.Now()), document("4", "ID=a PRICE=4"))
	require.NoError(t, err)
	s.publishes("a 4", "b 3")
}

func TestNumbersMayStartAgain(t *testing.T) {
	s := newSite(t, "text", prices)
	first := document("1", "ID=a PRICE=old1")
	s.load(first, document("9", "ID=a PRICE=old9"), document("9 SNDPRN=dated CREDAT=20240101", "ID=b PRICE=old"))
	s.load(document("1", "ID=a PRICE=new1"))
	s.load(document("2", "ID=a PRICE=new2"), document("3 SNDPRN=dated CREDAT=20240102", "ID=b PRICE=new"))
	require.EqualValues(t, 2, s.load(first, document("2 STATUS=03", "ID=a PRICE=new2")).RepeatedDocuments)
	s.publishes("a new2", "b new")
}

func TestADocumentOfAnEarlierReleaseIsKnownByItsNumber(t *testing.T) {
	s := newSite(t, "text", prices)
	s.Exec(`INSERT INTO ebb_stage.document SELECT 'p', '', '', '', unnest('{0,7}'::text[]), '2024-01-01'`)
	s.load(document("7 CREDAT=20240101", "ID=repeat"), document("7 CREDAT=20240601", "ID=new"), document("0", "ID=unnumbered"))
	s.publishes("new", "unnumbered")
}

func TestTheModelMustDecideOnDeletions(t *testing.T) {
	s := newSite(t, "text", prices)
	beneath := func(parent, mark string) string {
		return "<IDOC>" + element("EDI_DC40_U", "DOCNUM=1") + element(parent, mark, element("E1", "ID=a")) + "</IDOC>"
	}
	s.refuses("deleted_by: E1.MSGFN", document("1", "ID=a", "ID=a MSGFN=003"))
	s.refuses("deleted_by: E0.MSGFN", beneath("E0", "MSGFN=003"))
	s.refuses("deleted_by: E1EDP01.ACTION", beneath("E1EDP01", "ACTION=003"))
	s.load(beneath("E1EDK01", "ACTION=003"))
	s.model(prices + ", deleted_by: none")
	require.EqualValues(t, 1, s.load(document("2", "ID=a MSGFN=003 PRICE=2")).IgnoredDeletions)
	s.publishes("a 2")
}

func TestAKeyMayBePartlyEmptyOnlyWhereTheModelSays(t *testing.T) {
	twoParts := strings.Replace(prices, "[id]", "[id, note]", 1)
	s := newSite(t, "text", twoParts)
	for _, fields := range []string{"ID=a", "ID=a NOTE=", "ID=a NOTE=/", "ID=a NOTE=&#32;"} {
		s.refuses("may_be_empty: [note]", document("1", fields))
	}
	s.model(twoParts + ", may_be_empty: note")
	s.refuses("may_be_empty: [id]", document("1", "NOTE=n"))
	require.EqualValues(t, 1, s.load(document("1", "ID=a")).RawItems)
}

func TestItemsThatCollideInTheTableFail(t *testing.T) {
	s := newSite(t, "int", prices+", deleted_by: MSGFN")
	// This row's version is that of another row's item.
	s.Exec(`INSERT INTO line VALUES (7, 'by hand', NULL, 1)`)
	s.load(document("1", "ID=01 PRICE=first", "ID=1 PRICE=second", "ID=02 PRICE=2", "ID=03 PRICE=3"))
	s.publishes("1 first", "2 2", "3 3", "7 by hand")
	s.load(document("2", "ID=2 PRICE=/", "ID=3 MSGFN=003", "ID=01 NOTE=own", "ID=7 PRICE=7"))
	s.publishes("1 first own", "2 2", "3 3", "7 7")
	require.Equal(t, []string{`["1"]`, `["2"]`, `["3"]`}, s.Texts(`SELECT key FROM ebb_stage.failure WHERE error LIKE '%spelled differently%' ORDER BY 1`))
}

func TestALateDocumentIsRefusedOnceItsSuccessorsAreForgotten(t *testing.T) {
	s := newSite(t, "text", prices)
	s.load(document("5", "ID=a PRICE=5"))
	s.publishes("a 5")
	s.load(document("6", "ID=pending PRICE=6"), document("7", "ID=c PRICE=7"))
	s.Exec(`DELETE FROM ebb_stage.raw_item WHERE number = 1; DELETE FROM ebb_stage.document WHERE first_item < 3`)
	s.refuses("document 4 comes after later ones", document("4", "ID=a PRICE=4"))
	s.refuses("document 4 comes after later ones", document("4", "ID=pending PRICE=4"))
	s.load(document("3", "ID=b PRICE=3"), document("8", "ID=a NOTE=8"), document("1 SNDPRN=other", "ID=c NOTE=other"))
	s.publishes("a 5 8", "b 3", "c 7 other", "pending 6")

	_, err := s.try(s.pool.Again(time.Now()), document("1", "ID=a PRICE=1"))
	require.NoError(t, err)
	s.load(document("2", "ID=a NOTE=2"))
	s.publishes("a 1 2", "b 3", "c 7 other", "pending 6")
}

func TestAReusedNumberLeavesTheDaysInOrder(t *testing.T) {
	s := newSite(t, "text", prices)
	s.load(document("10 CREDAT=20240105", "ID=a PRICE=10"), document("11 CREDAT=20240105", "ID=b PRICE=first"))
	s.load(document("12 CREDAT=20240106", "ID=c PRICE=12"))
	s.load(document("11 CREDAT=20240105", "ID=b PRICE=second", "ID=c PRICE=11"))
	s.load(document("3 CREDAT=20240101", "ID=a PRICE=3 NOTE=kept", "ID=b PRICE=3"))
	s.publishes("a 10 kept", "b second", "c 12")
}

func TestAChangeThatATriggerDropsFails(t *testing.T) {
	s := newSite(t, "text", prices+", deleted_by: MSGFN")
	s.load(document("1", "ID=null PRICE=1", "ID=old PRICE=1"))
	s.publishes("null 1", "old 1")
	s.Exec(`INSERT INTO line VALUES ('stays', NULL, NULL, NULL), ('newer', NULL, NULL, 1000);
		CREATE FUNCTION drop_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			RETURN CASE WHEN NEW.id = 'old' THEN coalesce(OLD, NEW) WHEN NEW.id = 'fine' OR TG_OP = 'INSERT' AND NEW.id <> 'new' THEN NEW END;
		END $$;
		CREATE TRIGGER drop_change BEFORE INSERT OR UPDATE OR DELETE ON line FOR EACH ROW EXECUTE FUNCTION drop_change()`)
	s.load(document("2", "ID=new", "ID=null PRICE=2", "ID=old PRICE=2", "ID=stays MSGFN=003", "ID=absent MSGFN=003", "ID=newer PRICE=2", "ID=fine"))
	s.publishes("null 1", "old 1", "stays", "newer", "fine")
	require.Equal(t, []string{`["new"]`, `["null"]`, `["old"]`, `["stays"]`},
		s.Texts(`SELECT key FROM ebb_stage.failure WHERE error LIKE '%ignored the change%' ORDER BY 1`))
}
