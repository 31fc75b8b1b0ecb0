package stage_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/cli/stagecommand"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/stores/stage"
)

func TestFilter(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", keepAll, products+`
  - segment: E1MARDM
    attributes: {plant: E1MARCM.WERKS, store: LGORT, client: EDI_DC40.MANDT}
    message_types: MATMAS
    canonical: store
    key: [plant, store]
`)
	store, unit := segment("E1MARDM", "LGORT=01"), segment("E1MARMM", "MEINH=PCE")
	p.write("in.xml", file(
		document(1,
			material("001", "a"), material("001", "a"),
			segment("E1MARAM", "MATNR=001", "MATKL=a", "MEINS=unmapped", unit),
			material("001", "a"),
			material("002", `"b\&#9;'`), material("001", "a"),
			segment("E1MARAM", "MATKL=no key"),
			segment("E1WRAP", segment("E1MARCM", "WERKS=10", store, store), segment("E1MARCM", "WERKS=20", store, unit))),
		strings.Replace(document(2, segment("E1KNA1M")), "MATMAS", "DEBMAS", 1),
		document(3, material("003", "")), document(4, material("003", ""))))

	loaded := ebbtest.Decode[stagecommand.StageLoad](t, p.Ebb(0, "stage", "load", "--pool", "p", "--json", "in.xml"))
	require.Equal(t, []string{
		`["001"] {"group": "a", "material": "001"}`,
		`["002"] {"group": "\"b\\\t'", "material": "002"}`,
		`["001"] {"group": "a", "material": "001"}`,
		`["10","01"] {"plant": "10", "store": "01", "client": "100"}`,
		`["20","01"] {"plant": "20", "store": "01", "client": "100"}`,
		`["003"] {"group": "", "material": "003"}`,
		`["003"] {"group": "", "material": "003"}`,
	}, p.Texts(`SELECT concat(key, ' ', attributes) FROM ebb_stage.raw_item ORDER BY number`))
	require.Equal(t, stage.Report{
		Documents: 4, OtherDocuments: 1, Segments: 18, RawItems: 7,
		Dropped: stage.Dropped{MessageType: 1, Segment: 5, Duplicate: 4, NoKey: 1},
		Unused:  []stage.UnusedSegment{{MessageType: "MATMAS", Segment: "E1MARMM", Count: 2}, {MessageType: "DEBMAS", Segment: "E1KNA1M", Count: 1}},
	}, loaded.Report)

	p.write("orphan.xml", file(document(5, store)))
	require.Contains(t, p.Ebb(1, "stage", "load", "--pool", "p", "orphan.xml").Stderr, "orphan.xml:2: this E1MARDM is not inside a segment E1MARCM")

	// A document that gave no item loads once the model takes it.
	p.write("unit.xml", file(document(6, unit)))
	require.Contains(t, p.Ebb(0, "stage", "load", "--pool", "p", "unit.xml").Stdout, "loaded 0 raw items")
	p.write("stage.yaml", "types: [{segment: E1MARMM, attributes: {unit: MEINH}, canonical: unit, key: unit}]")
	require.Contains(t, p.Ebb(0, "stage", "load", "--pool", "p", "unit.xml").Stdout, "loaded 1 raw item")
}

func TestFileLoadsWholeAndDocumentOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", keepAll, products)
	// The fault comes after the first batch has been written.
	var many []string
	for i := range 21_000 {
		many = append(many, material(strconv.Itoa(i), "x"))
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, file(document(1, material("a", "x")), document(3, material("c", "x"))))
	require.NoError(t, errors.Join(err, w.Close()))
	first := document(1, material("a", "x"))
	p.write("in/1.xml", file(first, first, strings.Replace(first, "ERP100", "ERP200", 1), strings.Replace(first, ">100<", ">200<", 1)))
	p.write("in/2.XML", "<MATMAS05>"+document(2, many...))
	p.write("in/later/3.xml.gz", packed.String())
	p.write("in/notes.txt", "not XML")

	result := p.Ebb(1, "stage", "load", "--pool", "p", "--json", "in")
	require.Contains(t, result.Stderr, "in/2.XML:21002: the file is cut off")
	require.Contains(t, result.Stderr, "skipped 1")
	require.EqualValues(t, 2, ebbtest.Decode[stagecommand.StageLoad](t, result).RepeatedDocuments)
	const items = `SELECT concat(number, key) FROM ebb_stage.raw_item WHERE pool = $1 ORDER BY number`
	require.Equal(t, []string{`1["a"]`, `2["a"]`, `3["a"]`, `4["c"]`}, p.Texts(items, "p"))

	// The refused document is not known, and of two loads at once only one takes it.
	p.write("mended.xml", file(document(2, material("b", "x"))))
	gate := p.Gate("INSERT", "ebb_stage.raw_item", "NEW.pool = 'p'")
	winner := p.Start("stage", "load", "--pool", "p", "mended.xml")
	gate.Await()
	loser := p.Start("stage", "load", "--pool", "p", "mended.xml")
	p.WaitFor(`SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
	p.Ebb(0, "stage", "load", "--pool", "other", "mended.xml")
	gate.Open()
	require.Contains(t, winner.Wait(0).Stdout, "loaded 1 raw item")
	require.Contains(t, loser.Wait(0).Stdout, "in 1 document loaded before")
	require.Equal(t, []string{`1["a"]`, `2["a"]`, `3["a"]`, `4["c"]`, `5["b"]`}, p.Texts(items, "p"))
	require.Equal(t, []string{`1["b"]`}, p.Texts(items, "other"))

	// A repeat is dropped to its end, also where it spans batches.
	p.write("long.xml", file(document(3, many...), document(3, many...), document(4, material("d", "x"))))
	p.Ebb(0, "stage", "load", "--pool", "other", "long.xml")
	require.Equal(t, []string{`21001["20999"]`, `21002["d"]`}, p.Texts(items, "other")[21_000:])
}

func TestRefusalsTouchNothing(t *testing.T) {
	t.Parallel()
	p := &project{Project: ebbtest.New(t, "", "rules: [{name: r, table: t, keep: forever}]"), t: t}
	p.write("in.xml", file(document(1, material("a", "x"))))
	refused := func(text string, args ...string) {
		t.Helper()
		require.Contains(t, p.Ebb(2, append([]string{"stage"}, args...)...).Stderr, text)
	}
	refused("the policy has no staging pools", "load", "--pool", "p", "in.xml")
	p.WritePolicy(keepAll)
	p.write("stage.yaml", strings.Replace(products, "[material]", "[matnr]", 1))
	refused("stage.yaml:7: key names unknown attribute", "load", "--pool", "p", "in.xml")
	p.write("stage.yaml", products)
	refused("run ebb migrate --store stage", "load", "--pool", "p", "in.xml")
	p.Ebb(0, "migrate", "--store", "stage")
	refused("cannot read missing.xml", "load", "--pool", "p", "in.xml", "missing.xml")
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb_stage.document`))

	p.Setenv("TEMPORAL_ADDRESS", "")
	p.Ebb(0, "stage", "load", "--pool", "main", "in.xml")
	require.NoDirExists(t, p.Path("state"), "a plain load needs no Temporal")
	refused(`did you mean "main"?`, "compose", "--pool", "mian")
	refused(`pool "main" has no target`, "publish", "--pool", "main")
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb_stage.action`))
}

func TestExample(t *testing.T) {
	t.Parallel()
	p := newExample(t, "stage")
	p.Ebb(0, "stage", "load", "--pool", "main", "idocs")
	require.Equal(t, []string{"compose SUCCESS 6/0"}, p.act(0, "compose", "main", "--with-worker"))
	require.Equal(t, []string{"publish products SUCCESS 2/0", "publish texts SUCCESS 3/0"}, p.act(0, "publish", "main", "--with-worker"))
	require.Equal(t, []string{"000000000000001001 011 0.250", "000000000000001002 020 1.100"},
		p.Texts(`SELECT concat_ws(' ', material, product_group, weight) FROM product ORDER BY 1`))
	require.Equal(t, "Maulschlüssel 13 mm", p.Text(`SELECT text FROM product_text WHERE language = 'DE'`))
}
