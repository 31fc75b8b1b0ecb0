// Package draft writes a first policy for a database.
package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// maxDepth bounds the nesting of drafted children.
	maxDepth = 4
	// maxFanOut is the most rows for each parent row that a child may have. A table with more needs a rule of its own.
	maxFanOut = 20
)

const draftHead = `# A draft by ebb init. It removes nothing as it stands, since each rule keeps its rows forever.
# For each table that should shrink: check the age, put a period in place of forever, and choose
# the action. Then: ebb plan, ebb doctor, ebb run, and ebb worker to run it every night.

# Needed for action: archive. A folder, or s3://bucket/prefix.
# archive:
#   url: ./archive

schedules:
  - name: nightly
    cron: "0 2 * * *"
    time_zone: UTC
    window: 4h

rules:
`

// Draft is a first policy for a database.
type Draft struct {
	Policy string `json:"policy"`
	// Tables lists the tables that have a rule in it.
	Tables []string `json:"tables"`
}

// sizedTable is a table that is no partition, with what the draft needs to know of it.
type sizedTable struct {
	*catalog.Table
	rows, bytes int64
	ages        []ageGuess
	// children would go with the table's rows; referrers keep them in place.
	children, referrers []reference
	isChild             bool
}

type reference struct {
	from *sizedTable
	key  catalog.ForeignKey
}

// Policy drafts a rule for each of the largest tables that has an age.
func Policy(ctx context.Context, pool *pgxpool.Pool, limit int) (draft Draft, err error) {
	var tables []*sizedTable
	err = postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Read(ctx, pool, time.Minute, func(tx pgx.Tx) (err error) {
			tables, err = readTables(ctx, tx)
			return err
		})
	})
	if err != nil {
		return draft, err
	}
	tables = slices.DeleteFunc(tables, func(t *sizedTable) bool { return t.isChild })
	if len(tables) == 0 {
		return draft, errors.New("the database has no table to draft a rule for: check EBB_DATABASE_URL")
	}
	slices.SortStableFunc(tables, func(a, b *sizedTable) int { return cmp.Compare(b.unitBytes(0), a.unitBytes(0)) })
	w := &draftWriter{names: map[string]bool{}}
	w.WriteString(draftHead)
	for _, table := range tables[:min(limit, len(tables))] {
		w.rule(table)
		draft.Tables = append(draft.Tables, table.Display)
	}
	if len(tables) > limit {
		w.comment(0, "Smaller tables left out: %d. ebb init --stdout --tables %d shows them.", len(tables)-limit, len(tables))
	}
	draft.Policy = strings.TrimSuffix(w.String(), "\n\n") + "\n"
	return draft, nil
}

func readTables(ctx context.Context, tx pgx.Tx) (tables []*sizedTable, err error) {
	found, err := UserTables(ctx, tx)
	if err != nil {
		return nil, err
	}
	known, byMember := catalog.New(tx), map[uint32]*sizedTable{}
	for _, user := range found {
		t := &sizedTable{rows: user.Rows}
		if t.Table, err = known.Table(ctx, user.OID); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(t.Members, func(m catalog.Member) bool { return m.Kind != catalog.KindTable && m.Kind != catalog.KindPartitioned }) {
			continue
		}
		if t.ages, err = guessAges(ctx, tx, t.Table); err != nil {
			return nil, err
		}
		if err := tx.QueryRow(ctx, `SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM unnest($1::oid[]) oid`, user.Members).Scan(&t.bytes); err != nil {
			return nil, err
		}
		for _, oid := range user.Members {
			byMember[oid] = t
		}
		tables = append(tables, t)
	}
	rows, _ := tx.Query(ctx, `SELECT conrelid || ' ' || conname FROM pg_constraint WHERE contype = 'f' AND confdeltype = 'c'`)
	cascading, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, t := range tables {
		for _, key := range t.Inbound {
			if from := byMember[key.From]; from != nil && from != t {
				t.relate(reference{from, key}, slices.Contains(cascading, fmt.Sprint(key.From, " ", key.Name)))
			}
		}
	}
	for _, t := range tables {
		if len(t.ages) > 0 && !t.isChild {
			t.markChildren([]*sizedTable{t})
		}
	}
	return tables, err
}

// relate takes a table for a child if its rows cannot stand alone: they cascade, are keyed by
// their parent, or have no age.
func (t *sizedTable) relate(ref reference, cascades bool) {
	// Each partition may have a copy of one foreign key.
	if slices.ContainsFunc(slices.Concat(t.children, t.referrers), func(known reference) bool {
		return known.from == ref.from && slices.Equal(known.key.FromColumns, ref.key.FromColumns)
	}) {
		return
	}
	key := ref.from.PrimaryKey()
	required := !slices.ContainsFunc(ref.key.FromColumns, func(name string) bool { c := ref.from.Column(name); return c == nil || !c.NotNull })
	dependent := cascades || len(key) > 0 && slices.Contains(ref.key.FromColumns, key[0])
	if aged := len(ref.from.ages) > 0; aged && dependent && ref.from.rows <= maxFanOut*t.rows || !aged && (dependent || required) {
		t.children = append(t.children, ref)
	} else {
		t.referrers = append(t.referrers, ref)
	}
}

// markChildren marks the tables that get no rule of their own, since its keep: forever would keep their parents too.
func (t *sizedTable) markChildren(path []*sizedTable) {
	t.children = slices.DeleteFunc(t.children, func(ref reference) bool { return slices.Contains(path, ref.from) })
	for i := 0; i < len(t.children) && len(path) <= maxDepth; i++ {
		child := t.children[i].from
		child.isChild = true
		child.markChildren(append(path, child))
	}
}

func (t *sizedTable) unitBytes(depth int) int64 {
	bytes := t.bytes
	for i := 0; i < len(t.children) && depth < maxDepth && (depth > 0 || len(t.ages) > 0); i++ {
		bytes += t.children[i].from.unitBytes(depth + 1)
	}
	return bytes
}

type draftWriter struct {
	strings.Builder
	names map[string]bool
}

func (w *draftWriter) line(indent int, format string, args ...any) {
	fmt.Fprintf(w, "%*s%s\n", indent, "", fmt.Sprintf(format, args...))
}

// comment keeps a name with a line break from ending it.
func (w *draftWriter) comment(indent int, format string, args ...any) {
	w.line(indent, "# %s", strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return '?'
	}, fmt.Sprintf(format, args...)))
}

var (
	notInLabel = regexp.MustCompile(`[^a-z0-9]+`)
	plainName  = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	plainWords = regexp.MustCompile(`^[a-z_][a-z0-9_.-]*$`)
)

// scalar writes text so that YAML reads it back as it is.
func scalar(text string) string {
	switch {
	case plainWords.MatchString(text) && !slices.Contains([]string{"null", "true", "false"}, text):
		return text
	case !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}

func columnName(name string) string {
	if !plainName.MatchString(name) {
		name = postgres.Ident(name)
	}
	return scalar(name)
}

func (w *draftWriter) label(table string) string {
	base := cmp.Or(strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(table), "-"), "-"), "table")
	base = base[:min(len(base), 56)]
	label := base
	for n := 2; w.names[label]; n++ {
		label = fmt.Sprintf("%s-%d", base, n)
	}
	w.names[label] = true
	return label
}

func (w *draftWriter) rule(t *sizedTable) {
	w.comment(2, "%s: about %s rows in %s", t.Display, human.Count(t.rows), human.Size(t.bytes))
	w.line(2, "- name: %s", scalar(w.label(t.Name)))
	w.line(4, "table: %s", scalar(t.Display))
	defer w.WriteString("\n")
	if len(t.ages) == 0 {
		w.comment(4, "No column looks like a time. To expire its rows, add age: {sql: EXPRESSION} and an action.")
		w.line(4, "keep: forever")
		return
	}
	w.age(t)
	w.comment(4, "action: delete   # or archive")
	if len(t.children) > 0 {
		w.comment(4, "These go with their parent. One that you take out keeps the rows that it refers to.")
		w.children(4, t)
	}
	for _, ref := range t.referrers {
		w.comment(4, "Rows stay while %s refers to them (%s), unless you make it a child.", ref.from.Display, strings.Join(ref.key.FromColumns, ", "))
	}
	if t.Members[0].Kind == catalog.KindPartitioned {
		w.comment(4, "It has %d partitions.", len(t.Leaves()))
		if t.Members[0].RangeKey == t.ages[0].column.Name {
			w.comment(4, "partitions: drop   # a partition that is wholly due goes whole")
		}
	}
}

func (w *draftWriter) age(t *sizedTable) {
	age := t.ages[0]
	for _, other := range t.ages[1:] {
		w.comment(4, "age: %s   # would also do: %s", columnName(other.column.Name), other.column.Type)
	}
	remark := "   # no index leads with it, so a run reads the whole table"
	if age.indexed {
		remark = ""
	}
	w.line(4, "age: %s%s", columnName(age.column.Name), remark)
	if age.unit != "" {
		w.line(4, "age_unit: %s   # judged by its values", age.unit)
	}
	if age.zoned {
		w.line(4, "time_zone: UTC   # a guess: name the zone in which the application writes it")
	}
	if age.rank == 0 {
		w.line(4, "keep: forever   # 0 if the column holds the expiry itself")
	} else {
		w.line(4, "keep: forever   # such as 30d, 6mo or 7y")
	}
}

func (w *draftWriter) children(indent int, t *sizedTable) {
	w.line(indent, "children:")
	for _, ref := range t.children {
		w.line(indent+2, "- table: %s   # about %s rows", scalar(ref.from.Display), human.Count(ref.from.rows))
		if slices.ContainsFunc(t.Inbound, func(key catalog.ForeignKey) bool { return key.Name != ref.key.Name && ref.from.Contains(key.From) }) {
			pairs := make([]string, len(ref.key.FromColumns))
			for i, own := range ref.key.FromColumns {
				pairs[i] = columnName(own) + ": " + columnName(ref.key.ToColumns[i])
			}
			w.line(indent+4, "join: {%s}", strings.Join(pairs, ", "))
		}
		if len(ref.from.children) > 0 && indent < 4*maxDepth {
			w.children(indent+4, ref.from)
		}
	}
}
