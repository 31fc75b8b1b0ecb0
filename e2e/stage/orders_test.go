package stage_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/cli/stagecommand"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

const rawItems = `SELECT concat(key, ' ', attributes) FROM ebb_stage.raw_item ORDER BY number`

func TestOrdersExample(t *testing.T) {
	t.Parallel()
	p := newExample(t, "orders")
	require.NotContains(t, p.Ebb(0, "stage", "load", "--pool", "main", "--with-worker", "idocs").Stderr, "warning")
	require.Equal(t, []string{"(4500000001,2024-02-28,C100,EUR)", "(4500000002,2024-02-29,C200,CHF)"},
		p.Texts(`SELECT (number, ordered_on, customer, currency)::text FROM sales_order ORDER BY number`))
	require.Equal(t, []string{"(4500000001,AG,C100,Kiel)", "(4500000001,WE,C102,)", "(4500000002,AG,C200,Chur)"},
		p.Texts(`SELECT (order_number, role, partner, city)::text FROM order_partner ORDER BY order_number, role`))
	require.Equal(t, []string{
		"(4500000001,10,WRENCH-13,C102,20.000,90.00,2024-03-18)",
		"(4500000001,30,REBATE,C101,,-12.50,)",
		"(4500000002,10,HAMMER-500,,1.000,15.90,2024-03-08)",
	}, p.Texts(`SELECT (order_number, position, material, ship_to, quantity, net_value, due_on)::text FROM order_line ORDER BY order_number, position`))
}

func TestAFieldComesFromNoOtherLineOrDocument(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", keepAll, `types: [{segment: E1EDP19, canonical: line, key: [po, pos],
  attributes: {po: E1EDK01.BELNR, pos: E1EDP01.POSEX, due: E1EDP20.EDATU}}]`)
	header, last := segment("E1EDK01", "BELNR=45"), segment("E1EDP19")
	p.load("p", header, segment("E1EDP01", "POSEX=1", segment("E1EDP20", "EDATU=soon"), last), segment("E1EDP01", "POSEX=2", last))
	require.Equal(t, []string{`["45","1"] {"po": "45", "due": "soon", "pos": "1"}`, `["45","2"] {"po": "45", "pos": "2"}`}, p.Texts(rawItems))

	p.write("in.xml", file(document(8, header), document(9, segment("E1EDP01", "POSEX=3", last))))
	require.Contains(t, p.Ebb(1, "stage", "load", "--pool", "p", "in.xml").Stderr, "from which its key takes po, and follows none")
}

func TestSpellings(t *testing.T) {
	t.Parallel()
	p := newProject(t, `CREATE DOMAIN amount AS numeric;
		CREATE TABLE typed (id date PRIMARY KEY, n amount, at timestamp, clock time, flag boolean, note text, version bigint)`, keepAll, `
types: [{segment: S, canonical: typed, key: id, attributes: {id: ID, n: N, at: AT, clock: CLOCK, flag: FLAG, note: N}}]
targets: {db: {table: typed}}`)
	p.load("p",
		segment("S", "ID=20240101", "N= 1.5- ", "AT=20240229133000", "CLOCK=000000", "FLAG=X"),
		segment("S", "ID=20240102", "N= ", "AT=00000000", "CLOCK=", "FLAG="),
		segment("S", "ID=2024-01-03", "N=-2", "AT=2024-02-29 10:00", "FLAG=false"),
		segment("S", "ID=01.02.2024", "AT=13.02.24 10:00"), segment("S", "ID=2024.02.03", "AT=00.00.0000"),
		segment("S", "ID=20240104", "N=-1-"), segment("S", "ID=20240105", "AT=20240230"), segment("S", "ID=00000000"))
	p.Worker()
	p.act(0, "compose", "p")
	require.Equal(t, []string{"publish db COMPLETE_WITH_ERRORS 8/3"}, p.act(1, "publish", "p"))
	require.Equal(t, []string{
		`(2024-01-01,-1.5,"2024-02-29 13:30:00",00:00:00,t," 1.5- ")`, `(2024-01-02,,,,f," ")`, `(2024-01-03,-2,"2024-02-29 10:00:00",,f,-2)`,
		`(2024-02-01,,"2024-02-13 10:00:00",,,)`, `(2024-02-03,,,,,)`,
	}, p.Texts(`SELECT (id, n, at, clock, flag, note)::text FROM typed ORDER BY id`))
}

func TestDeletions(t *testing.T) {
	t.Parallel()
	shop := newEndpoint(t, func(int, batch) reply { return reply{} })
	rest := "targets: {db: {table: product}, shop: {url: '" + shop.URL + "'}}\npools: {p: {compose: on_load}}"
	p := newProject(t, productTable, keepAll, products+"    deleted_by: none\n"+rest)
	p.Worker()
	deletion := func(number string) string { return segment("E1MARAM", "MSGFN=003", "MATNR="+number) }
	loaded := p.load("p", material("a", "1"), material("b", "1"), material("c", "1"), material("newer", "1"), material("kept", "1"), deletion("kept"))
	require.EqualValues(t, 1, loaded.IgnoredDeletions)
	p.act(0, "publish", "p")
	p.Exec(`UPDATE product SET version = 1000 WHERE material = 'newer'`)

	p.write("stage.yaml", products+"    deleted_by: MSGFN\n"+rest)
	loaded = p.load("p", deletion("a"), deletion("b"), segment("E1MARAM", "MATNR=b"), material("d", "1"), deletion("d"), deletion("newer"))
	require.Zero(t, loaded.IgnoredDeletions)
	p.act(0, "publish", "p")
	require.Equal(t, []string{"b=", "c=1", "kept=1", "newer=1"}, p.Texts(productRows))
	var sent []string
	for _, item := range shop.calls()[1].Items {
		sent = append(sent, item.Attributes.Material+item.Attributes.Group+" "+strconv.FormatBool(item.Deleted))
	}
	require.Equal(t, []string{"a true", "b false", "d true", "newer true"}, sent)

	// A deletion that the table refused is not sent again once the item is back.
	p.Exec(`CREATE TABLE stock (material text REFERENCES product); INSERT INTO stock VALUES ('c')`)
	p.load("p", deletion("c"), material("a", "2"))
	p.act(1, "publish", "p", "--target", "db")
	p.Exec(`DROP TABLE stock`)
	p.load("p", material("c", "3"))
	p.act(0, "publish", "p", "--target", "db", "--failed")
	require.Equal(t, []string{"a=2", "b=", "c=1", "kept=1", "newer=1"}, p.Texts(productRows))

	// A process that another has passed must not commit its batch, which could bring a deleted row back.
	p.load("p", material("late", "1"))
	gate := p.Gate("INSERT", "product", "NEW.material = 'late'")
	publish := p.Start("stage", "publish", "--pool", "p", "--target", "db")
	gate.Await()
	p.Exec(`UPDATE ebb_stage.action SET position = until WHERE finished_at IS NULL`)
	gate.Open()
	publish.Wait(0)
	require.Zero(t, p.Int(`SELECT count(*) FROM product WHERE material = 'late'`))

	// Where the key does not single out a row, none goes.
	p.Exec(`ALTER TABLE product DROP CONSTRAINT product_pkey; INSERT INTO product VALUES ('a', 'other', 1)`)
	p.load("p", deletion("a"))
	require.Contains(t, p.Ebb(1, "stage", "publish", "--pool", "p", "--target", "db").Stdout, "a unique index on (material)")
	require.EqualValues(t, 2, p.Int(`SELECT count(*) FROM product WHERE material = 'a'`))
}

func TestAnotherPoolsOlderItemDoesNotBringADeletedRowBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, productTable, keepAll, products+"    deleted_by: MSGFN\ntargets: {db: {table: product}}\npools: {p: {compose: on_load}, q: {compose: on_load}}")
	p.Worker()
	deletion := func(number string) string { return segment("E1MARAM", "MSGFN=003", "MATNR="+number) }
	p.load("q", material("older", "1"), material("unsent", "1"))
	p.load("p", deletion("older"), deletion("newer"))
	p.act(0, "publish", "p")
	p.load("p", deletion("unsent"))
	p.load("q", material("newer", "1"))
	p.act(0, "publish", "q")
	require.Equal(t, []string{"newer=1", "unsent=1"}, p.Texts(productRows))
}

func TestUnnumberedDocumentsAreKnownByTheirContent(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", keepAll, products)
	// This one is too long to hold until its end.
	many := make([]string, 10_100)
	for i := range many {
		many[i] = material(strconv.Itoa(i), "x")
	}
	a, b, long := document(0, material("a", "1")), document(0, material("b", "1")), document(0, many...)
	unmapped := document(0, segment("E1MARAM", "MATNR=a", "MATKL=1", "MEINS=PCE"))
	p.write("1.xml", file(a, b, long, strings.ReplaceAll(a, "><", ">\r\n  <"), unmapped))
	p.write("2.xml", file(b, long, document(0, material("c", "1"))))
	loaded := ebbtest.Decode[stagecommand.StageLoad](t, p.Ebb(0, "stage", "load", "--pool", "p", "--json", "1.xml", "2.xml"))
	require.Equal(t, []int64{8, 3, 10_104}, []int64{loaded.Documents, loaded.RepeatedDocuments, loaded.RawItems})
	require.Equal(t, []string{`1["a"]`, `2["b"]`, `10103["a"]`, `10104["c"]`},
		p.Texts(`SELECT concat(number, key) FROM ebb_stage.raw_item WHERE key !~ '[0-9]' ORDER BY number`))
	require.EqualValues(t, 10_104, p.Int(`SELECT count(*) FROM ebb_stage.raw_item`))
}

func TestWarningsAndLoadingAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", keepAll, strings.Replace(products, "MATKL", "MATLK", 1))
	p.write("in/9.xml", file(document(9, material("a", "old"))))
	p.write("in/10.xml", file(document(10, segment("E1MARAM", "MATNR=a", "MATKL=new"))))
	said := p.Ebb(0, "stage", "load", "--pool", "p", "in").Stderr
	require.Contains(t, said, "never occurred (E1MARAM.MATLK)")

	p.write("stage.yaml", products)
	p.Ebb(0, "stage", "load", "--pool", "p", "in")
	require.Len(t, p.Texts(rawItems), 2)
	p.write("copy.xml", file(document(9, material("a", "old"))))
	said = p.Ebb(0, "stage", "load", "--pool", "p", "--again", "in/9.xml", "in/10.xml", "copy.xml").Stderr
	require.NotContains(t, said, "never occurred")
	require.Equal(t, []string{`["a"] {"group": "old", "material": "a"}`, `["a"] {"group": "new", "material": "a"}`}, p.Texts(rawItems)[2:])

	p.write("flat.txt", "\uFEFFEDI_DC40  1000000000000000009740 3012  MATMAS05\r\nE2MARAM009  100\r\n")
	require.Contains(t, p.Ebb(1, "stage", "load", "--pool", "p", "flat.txt").Stderr, "flat.txt:1: this is a flat-file IDoc")
}

// newExample makes a project from a folder of examples.
func newExample(t *testing.T, name string) *project {
	dir := "../../examples/" + name + "/"
	read := func(name string) string {
		data, err := os.ReadFile(dir + name)
		require.NoError(t, err)
		return string(data)
	}
	p := newProject(t, read("schema.sql"), read("ebb.yaml"), read("stage.yaml"))
	require.NoError(t, os.CopyFS(p.Path("idocs"), os.DirFS(dir+"idocs")))
	return p
}
