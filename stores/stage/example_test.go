package stage_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/stores/stage"
)

func TestMain(m *testing.M) { pgtest.MainWithExamples(m, false) }

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// A document that was loaded before gives no items again. The model takes one segment type, E1MARAM.
func ExamplePool_Load() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("EBB_DATABASE_URL"))
	check(err)
	defer pool.Close()
	check(dbschema.Stage.Migrate(ctx, pool))
	staging, err := stage.Open("testdata/example.yaml", "main")
	check(err)

	const file = `<MATMAS05><IDOC>
		<EDI_DC40 SEGMENT="1"><MANDT>100</MANDT><DOCNUM>1</DOCNUM><MESTYP>MATMAS</MESTYP><SNDPOR>SAPERP</SNDPOR><SNDPRN>ERP100</SNDPRN></EDI_DC40>
		<E1MARAM SEGMENT="1"><MATNR>4711</MATNR></E1MARAM>
	</IDOC></MATMAS05>`
	for range 2 {
		check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			report, err := staging.Load(ctx, tx, "materials.xml", strings.NewReader(file))
			fmt.Printf("raw items: %d, repeated documents: %d\n", report.RawItems, report.RepeatedDocuments)
			return err
		}))
	}
	// Output:
	// raw items: 1, repeated documents: 0
	// raw items: 0, repeated documents: 1
}
