package archive_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// awkward has hard values for each type. One that starts with "=" is SQL, in which random() is seeded.
var awkward = map[string][]string{
	"boolean":        {"t", "f"},
	"smallint":       {"-32768", "32767", "=random() * 999"},
	"integer":        {"-2147483648", "0", "=random() * 2e9"},
	"bigint":         {"-9223372036854775808", "9223372036854775807", "=random() * 9e18"},
	"real":           {"NaN", "-Infinity", "-0", "1e-45", "3.4028235e38", "=random()"},
	"float8":         {"NaN", "Infinity", "-0", "5e-324", "1.7976931348623157e308", "=exp(random() * 80 - 40)"},
	"numeric":        {"NaN", "Infinity", "1.500", "1e400", "-0.000000000000000000000001", "=random()"},
	"numeric(5,2)":   {"-999.99", "0.01", "=random()"},
	"numeric(18,4)":  {"NaN", "-0.0001", "=random() * 1e13"},
	"numeric(38,10)": {"-9999999999999999999999999999.9999999999", "=random() * 1e20"},
	"money":          {"-92233720368547758.08", "0.01"},
	"text":           {"", "a\tb\nc\r", `\N`, `\.`, `back\slash`, "NULL", " é ", "'\"", "=md5(random()::text)", "EMOJI"},
	"varchar(5)":     {"", "ÿ    "},
	"char(4)":        {"", "a", "é\t"},
	`"char"`:         {"a", `\`},
	"name":           {"", "a b"},
	"bytea":          {"", `\x00ff5c0a`, "=sha256(random()::text::bytea)"},
	"date":           {"infinity", "-infinity", "4713-01-01 BC", "0001-12-31 BC", "0099-02-03", "5874897-12-31", "=date '1900-01-01' + (random() * 1e5)::int"},
	"time":           {"00:00", "24:00", "23:59:59.999999", "01:02:03.04"},
	"timetz":         {"24:00+15:59", "01:02:03.5-03:30"},
	"timestamp":      {"infinity", "-infinity", "0044-03-15 12:00:00.000001 BC", "294276-12-31 23:59:59.999999", "=timestamp '1960-01-01' + random() * interval '99 years'"},
	"timestamptz":    {"infinity", "-infinity", "4713-01-01 00:00+00 BC", "12345-01-01 00:00+05", "=timestamptz '1800-01-01' + random() * interval '400 years'"},
	"interval":       {"-1 year +2 days -03:00:00.000001", "178000000 years", "0"},
	"uuid":           {"00000000-0000-0000-0000-000000000000", "=md5(random()::text)"},
	"json":           {`{"a": 1,  "a": "\n"}`, "null", " 1.0 "},
	"jsonb":          {`{"b": [1.10, null], "a": "\\"}`, "null", `""`},
	"jsonpath":       {`$.a[*] ? (@ > 1)`},
	"inet":           {"10.0.0.1", "10.0.0.1/8", "::1"},
	"cidr":           {"10.0.0.0/8"},
	"macaddr":        {"08:00:2b:01:02:03"},
	"macaddr8":       {"08:00:2b:01:02:03:04:05"},
	"bit(3)":         {"101"},
	"varbit":         {"", "0101"},
	"point":          {"(0.1,NaN)"},
	"line":           {"{1,-1,0.3}"},
	"lseg":           {"[(0,0),(1,1e-9)]"},
	"box":            {"(1,1),(0,0)"},
	"path":           {"[(0,0),(1,1)]", "((0,0),(1,1))"},
	"polygon":        {"((0,0),(1,1),(1,0))"},
	"circle":         {"<(0,0),0.1>"},
	"tsvector":       {"", `a:1A 'b c'`},
	"tsquery":        {"a & !b <-> c:*"},
	"pg_lsn":         {"16/B374D848"},
	"oid":            {"4294967295"},
	"int4range":      {"empty", "(,5]"},
	"tstzrange":      {`["2020-01-01 00:00+02",infinity)`},
	"nummultirange":  {"{}", "{[1.0,2),(3,)}"},
	"integer[]":      {"{}", "{NULL}", "{{1,2},{3,4}}", "[0:1]={1,2}"},
	"text[]":         {`{"", NULL, "NULL", "a\\b", "c,d"}`},
	"bytea[]":        {`{"\\x00"}`},
	"mood":           {"sad", "so so"},
	"positive":       {"1", "=1 + random() * 99"},
	"pair":           {"(,)", `(1,"a ""b""")`},
}

// TestRandomTablesComeBackIdentical deals all types out to a few tables, with and without keys.
func TestRandomTablesComeBackIdentical(t *testing.T) {
	t.Parallel()
	for seed, encoding := range []string{"UTF8", "LATIN1"} {
		t.Run(encoding, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 3))
			db := pgtest.NewWith(t, "ENCODING '"+encoding+"' LOCALE 'C'")
			sql := `SELECT setseed(0.5); CREATE TYPE mood AS ENUM ('sad', 'so so'); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
				CREATE TYPE pair AS (a int, b text);`
			policy := "archive: {url: archive}\npace: {batch_rows: 3}\nrules:\n"
			types := slices.Sorted(maps.Keys(awkward))
			random.Shuffle(len(types), func(i, j int) { types[i], types[j] = types[j], types[i] })
			keys, tables := []string{"id int PRIMARY KEY", "id text PRIMARY KEY", "id int"}, []string{"t0", "t1", "t2"}
			for i, table := range tables {
				sql += randomTable(random, table, keys[i], types[i*len(types)/3:(i+1)*len(types)/3])
				policy += fmt.Sprintf("  - {name: %[1]s, table: %[1]s, age: at, keep: 1d, action: archive}\n", table)
			}
			p := ebbtest.On(t, db, strings.ReplaceAll(sql, "EMOJI", map[string]string{"UTF8": "🌊\u2028", "LATIN1": "ß"}[encoding]), policy)
			before := p.Dump(tables...)
			p.Setenv("PGOPTIONS", "-c DateStyle=German -c TimeZone=Asia/Kathmandu -c IntervalStyle=sql_standard -c extra_float_digits=-3")
			p.Run(0)
			require.Equal(t, [][]string{nil, nil, nil}, p.Dump(tables...))
			p.Exec(`CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'`)
			for _, table := range tables {
				if encoding == "UTF8" {
					// Where a trigger fires, the proof reads every column back.
					p.Exec(`CREATE TRIGGER pass BEFORE INSERT ON ` + table + ` FOR EACH ROW EXECUTE FUNCTION pass()`)
				}
				require.Len(t, search(t, p, table), 50)
				require.Equal(t, [3]int64{50, 0, 0}, counts(restore(t, p, table, "--all")))
				require.Equal(t, [3]int64{0, 50, 0}, counts(restore(t, p, table, "--all", "--dry-run")))
			}
			p.Run(0) // each kind of key is held
			require.Equal(t, before, p.Dump(tables...))
		})
	}
}

func randomTable(random *rand.Rand, name, key string, types []string) string {
	sql := fmt.Sprintf("CREATE TABLE %s (%s, at timestamptz", name, key)
	for i, sqlType := range types {
		sql += fmt.Sprintf(", c%d %s", i, sqlType)
	}
	sql += ");\n"
	for row := range 50 {
		sql += fmt.Sprintf("INSERT INTO %s VALUES (%d, timestamptz '2020-01-01Z' + interval '%d min'", name, row, random.IntN(40))
		for _, sqlType := range types {
			// The first rows go through every value, and the rest are drawn.
			values, choice := awkward[sqlType], row
			if row >= len(values) {
				choice = random.IntN(len(values) + 1)
			}
			value := "NULL"
			if choice < len(values) {
				var isSQL bool
				value, isSQL = strings.CutPrefix(values[choice], "=")
				if !isSQL {
					value = postgres.Literal(value)
				}
			}
			sql += fmt.Sprintf(", (%s)::%s", value, sqlType)
		}
		sql += ");\n"
	}
	return sql
}
