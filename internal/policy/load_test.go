package policy

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func parseText(text string) (*Policy, error) { return Parse("ebb.yaml", []byte(text)) }

func mustParse(t *testing.T, text string) *Policy {
	t.Helper()
	policy, err := parseText(text)
	require.NoError(t, err)
	return policy
}

func line(number int) Position { return Position{File: "ebb.yaml", Line: number} }

const everyKey = `archive:
  url: s3://acme/ebb/
  keep: 10y
pace:
  workers: 4
  max_replica_lag: 30s
rules:
  - name: disputed
    table: shop.orders
    where: disputed
    keep: forever
  - name: orders
    table: shop.orders
    age: finished_at
    time_zone: Europe/Berlin
    keep: 90d
    where: state in ('done', 'cancelled') -- final
    unless: false
    action: archive
    after: [log]
    max_rows: 1_000
    children:
      - table: '"Items"'
        children:
          - table: notes
            join: {item: ID}
    tombstone: {table: gone, columns: {order_id: id}}
    search: {coupon: "details->>'coupon'"}
    partitions: drop
    maintain: [vacuum, reindex]
    pace: {batch_rows: 500, rows_per_second: 20, max_wal_per_second: 50MB}
  - name: log
    table: log
    age: {sql: clock + 1}
    age_unit: ms
    keep: {sql: ttl, min: 36h}
    action: delete
    branch: control
`

func TestEveryKeyIsRead(t *testing.T) {
	t.Parallel()
	policy := mustParse(t, everyKey)
	filePace := Pace{Workers: 4, BatchRows: 10_000, MaxReplicaLag: 30 * time.Second}
	require.Equal(t, Archive{URL: "s3://acme/ebb", Keep: &Period{Months: 120}, At: line(2)}, policy.Archive)
	require.Equal(t, []Rule{{
		Name:   "disputed",
		Table:  TableName{"shop", "orders", line(9)},
		Where:  &Fragment{"disputed", line(10)},
		Keep:   Keep{Forever: true},
		Branch: BranchData,
		Pace:   filePace,
		At:     line(8),
	}, {
		Name:    "orders",
		Table:   TableName{"shop", "orders", line(13)},
		Age:     Age{Column: &ColumnName{"finished_at", line(14)}, TimeZone: "Europe/Berlin"},
		Keep:    Keep{Period: Period{Days: 90}},
		Where:   &Fragment{"state in ('done', 'cancelled')", line(17)},
		Unless:  &Fragment{"false", line(18)},
		Action:  ActionArchive,
		Branch:  BranchData,
		After:   []string{"log"},
		MaxRows: new(int64(1000)),
		Children: []Child{{
			Table: TableName{"", "Items", line(23)},
			Children: []Child{{
				Table: TableName{"", "notes", line(25)},
				Join:  []ColumnPair{{ColumnName{"item", line(26)}, ColumnName{"id", line(26)}}},
			}},
		}},
		Tombstone: &Tombstone{
			Table:   TableName{"", "gone", line(27)},
			Columns: []ColumnPair{{ColumnName{"order_id", line(27)}, ColumnName{"id", line(27)}}},
		},
		Search:         []SearchField{{"coupon", Fragment{"details->>'coupon'", line(28)}}},
		DropPartitions: true,
		Maintain:       Maintain{Vacuum: true, Reindex: true},
		Pace:           Pace{Workers: 4, BatchRows: 500, RowsPerSecond: 20, MaxWALPerSecond: 50 << 20, MaxReplicaLag: 30 * time.Second},
		At:             line(12),
	}, {
		Name:   "log",
		Table:  TableName{"", "log", line(33)},
		Age:    Age{Expression: &Fragment{"clock + 1", line(34)}, Unit: time.Millisecond},
		Keep:   Keep{Period: Period{Rest: 36 * time.Hour}, PerRow: &Fragment{"ttl", line(36)}},
		Action: ActionDelete,
		Branch: BranchControl,
		Pace:   filePace,
		At:     line(32),
	}}, policy.Rules)
}

// oneRule ends on line 6, so that a key added to it stands on line 7.
const oneRule = `rules:
  - name: orders
    table: orders
    age: at
    keep: 30d
    action: delete
`

func TestDefaults(t *testing.T) {
	t.Parallel()
	policy := mustParse(t, oneRule)
	require.Equal(t, Pace{Workers: 2, BatchRows: 10_000}, policy.Rules[0].Pace)
	require.Equal(t, Archive{}, policy.Archive)
	require.Nil(t, mustParse(t, oneRule+"archive: {url: a, keep: Forever}").Archive.Keep)
	require.Equal(t, new(int64(0)), mustParse(t, withKey("max_rows: 0")).Rules[0].MaxRows)
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEncodingsGiveTheCleanResult(t *testing.T) {
	t.Parallel()
	clean := strings.ReplaceAll(everyKey, "done", "déjà 🌊")
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"CRLF":             crlf,
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"UTF-16LE":         inUTF16("\ufeff"+crlf, binary.LittleEndian),
		"UTF-16BE":         inUTF16("\ufeff"+clean, binary.BigEndian),
		"trailing spaces":  strings.ReplaceAll(clean, "\n", "  \n"),
		"trailing tabs":    strings.ReplaceAll(clean, "\n", "\t\n"),
		"comments":         strings.ReplaceAll(clean, "\n", " # why\n"),
		"no last line end": strings.TrimSpace(clean),
	} {
		want, got := mustParse(t, clean), mustParse(t, text)
		require.Contains(t, got.Text, "déjà 🌊", name)
		want.Text = got.Text
		require.Equal(t, want, got, name)
	}
}

func TestHashFollowsMeaningOnly(t *testing.T) {
	t.Parallel()
	const clean = `archive: {url: /archive}
rules:
  - {name: a, table: shop.orders, age: at, keep: 30d, action: archive, where: x = 'A  b' and y}
  - {name: b, table: log, age: at, keep: 30d, action: archive}
`
	const typed = `# Retention
---
pace: {workers: 2}
rules:
- &common
  action: ARCHIVE
  keep: 30 Days
  age: AT
  table: SHOP . Orders
  name: a
  where: |
    x = 'A  b' -- why
      and y
- <<: {action: Archive, age: '"at"', keep: 1d}
  keep: 30 d
  name: "b"
  table: LOG
  branch: Data
archive:
  url: file:///archive/
...
`
	want := mustParse(t, clean).Hash
	require.Regexp(t, `^[0-9a-f]{16}$`, want)
	other, err := Parse("elsewhere/other.yaml", []byte(typed))
	require.NoError(t, err)
	require.Equal(t, want, other.Hash)

	for old, changed := range map[string]string{
		"30d": "31d", "'A  b'": "'A b'", "shop.": "", "/archive": "/other", "action: archive": "action: delete", "name: b": "name: c",
	} {
		require.NotEqual(t, want, mustParse(t, strings.Replace(clean, old, changed, 1)).Hash, changed)
	}
}

func TestAnchorsGiveTheCleanResult(t *testing.T) {
	t.Parallel()
	require.Equal(t, mustParse(t, `rules:
  - {name: a, table: a, age: at, keep: 30d, action: delete}
  - {name: b, table: b, age: at, keep: 30d, action: delete}
  - {name: c, table: c, age: at, keep: {sql: ttl, min: 30d}, action: delete}
`).Hash, mustParse(t, `rules:
  - &common
    name: a
    table: a
    age: at
    keep: &month 30d
    action: delete
  - name: b
    <<: *common
    table: b
  - {<<: *common, name: c, table: c, keep: {sql: ttl, min: *month}}
`).Hash)
}

func TestLoad(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	path := filepath.Join(folder, "ebb.yaml")

	_, err := Load(path)
	requireMistake(t, err, path+": no such policy file: create it")
	_, err = Load(folder)
	requireMistake(t, err, folder+": cannot read the policy file (is a directory)")

	require.NoError(t, os.WriteFile(path, []byte(oneRule+"archive: {url: old/rows}"), 0o600))
	policy, err := Load(path)
	require.NoError(t, err)
	require.Equal(t, path, policy.File)
	require.Equal(t, filepath.Join(folder, "old", "rows"), policy.Archive.URL)

	require.NoError(t, os.WriteFile(path, []byte(oneRule+strings.Repeat("#\n", 1<<20)), 0o600))
	_, err = Load(path)
	requireMistake(t, err, path+": the file is larger than 256 KiB")
}

func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	f.Add(oneRule)
	f.Add(`replication: {new_tables: allow}
rules:
- {name: a, table: a, age: at, keep: 9d, action: delete, undo: 7d, brake: off, reason: law, partitions: {drop: true, every: 1mo, ahead: 3}}
- {name: b, table: b, age: at, keep: 9d, action: delete, switch: {above: 60%, published: allow}}
- {name: c, table: c, age: at, keep: 3y, action: erase, subject: s}
subjects: {s: [{table: c, by: id, erase: delete, cascade: true, omit: [x]}, {table: d, by: ids, erase: remove, where: y}]}`)
	f.Add("rules:\n- &a {name: a, table: t, keep: forever, where: x}\n- <<: [*a]\n  name: b\n  where: >\n    y\n")
	f.Fuzz(func(t *testing.T, text string) {
		policy, err := parseText(text)
		if err != nil {
			require.IsType(t, &Error{}, err)
			require.Nil(t, policy)
			return
		}
		rules, err := policy.Select(nil)
		require.NoError(t, err)
		for _, rule := range rules {
			require.Contains(t, actions, string(rule.Action))
			require.False(t, rule.Age.Column != nil && rule.Age.Expression != nil)
			require.NotEmpty(t, rule.Table.Name)
			require.Positive(t, rule.Pace.Workers)
		}
	})
}
