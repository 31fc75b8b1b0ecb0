// Package draft writes a first policy for a database.
package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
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

# Needed for action: archive, and for undo. A folder, or s3://bucket/prefix.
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
	// writes has the statistics' counts.
	writes UserTable
	kind   kind
	// tenancy is nil in a table that is no tenant's.
	tenancy *tenancy
	// ages is empty unless there is evidence that the table's rows end, which is then in words.
	ages     []ageGuess
	evidence string
	// refersBy has the columns of its own foreign keys.
	refersBy []string
	// snowflake names a key that seems to hold a time.
	snowflake string
	// owner has the columns of a key by which each row needs another table's.
	owner []string
	// persons counts the keys by which it refers to people.
	persons int
	// children would go with the table's rows; referrers keep them in place.
	children, referrers []reference
	isChild             bool
}

type reference struct {
	from *sizedTable
	key  catalog.ForeignKey
}

// Policy drafts a rule for each of the largest tables, with an age where there is evidence that its rows end.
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
	all := slices.Clone(tables)
	tables = slices.DeleteFunc(tables, func(t *sizedTable) bool { return t.isChild })
	if len(tables) == 0 {
		return draft, errors.New("the database has no table to draft a rule for: check EBB_DATABASE_URL")
	}
	slices.SortStableFunc(tables, func(a, b *sizedTable) int { return cmp.Compare(b.unitBytes(0), a.unitBytes(0)) })
	w := &draftWriter{names: map[string]bool{}}
	w.WriteString(draftHead)
	var lasting []*sizedTable
	for _, table := range tables[:min(limit, len(tables))] {
		if draft.Tables = append(draft.Tables, table.Display); len(table.ages) > 0 {
			w.rule(table)
		} else {
			lasting = append(lasting, table)
		}
	}
	w.forever(lasting)
	if len(tables) > limit {
		w.comment(0, "Smaller tables left out: %d. ebb init --stdout --tables %d shows them.", len(tables)-limit, len(tables))
	}
	rules := w.String()
	w.subjects(all)
	draft.Policy, err = loadable(rules, w.String())
	return draft, err
}

// loadable returns the whole draft, or its rules alone if the whole is more than a policy's file may have.
func loadable(rules, whole string) (text string, err error) {
	for _, text = range []string{whole, rules + "# The subjects for ebb erase are left out, since there is no room for them in this file."} {
		text = strings.TrimRight(text, "\n") + "\n"
		if _, err = policy.Parse("the draft", []byte(text)); err == nil {
			return text, nil
		}
	}
	return "", fmt.Errorf("ask for fewer tables with --tables, since ebb could not read this: %w", err)
}

func readTables(ctx context.Context, tx pgx.Tx) (tables []*sizedTable, err error) {
	found, err := UserTables(ctx, tx)
	if err != nil {
		return nil, err
	}
	tenants, err := findTenants(ctx, tx, found)
	if err != nil {
		return nil, err
	}
	known, byMember := catalog.New(tx), map[uint32]*sizedTable{}
	for _, user := range found {
		t := &sizedTable{rows: user.Rows, writes: user, tenancy: tenants[user.Schema]}
		if t.tenancy != nil && user.Schema != t.tenancy.schemas[0] {
			continue
		}
		if t.Table, err = known.Table(ctx, user.OID); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(t.Members, func(m catalog.Member) bool { return m.Kind != catalog.KindTable && m.Kind != catalog.KindPartitioned }) {
			continue
		}
		if err := tx.QueryRow(ctx, `SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM unnest($1::oid[]) oid`, user.Members).Scan(&t.bytes); err != nil {
			return nil, err
		}
		if t.kind = kindOf(t.Table); t.kind == "" {
			if err := t.guessAges(ctx, tx); err != nil {
				return nil, err
			}
		}
		if t.isLookedUp() {
			t.kind, t.ages = settings, nil
		}
		for _, oid := range user.Members {
			byMember[oid] = t
		}
		tables = append(tables, t)
	}
	for _, t := range tables {
		for _, key := range t.Inbound {
			if from := byMember[key.From]; from != nil {
				t.relate(reference{from, key})
			}
		}
	}
	for _, t := range tables {
		t.weighEvidence()
	}
	for _, t := range tables {
		if len(t.ages) > 0 && !t.isChild {
			t.markChildren([]*sizedTable{t})
		}
	}
	return tables, nil
}

// relate takes a table for a child if its rows cannot stand alone: they cascade, are keyed by
// their parent, or have no age. People and accounts never go with another row.
func (t *sizedTable) relate(ref reference) {
	// Each partition may have a copy of one foreign key.
	if slices.ContainsFunc(slices.Concat(t.children, t.referrers), func(known reference) bool {
		return known.from == ref.from && slices.Equal(known.key.FromColumns, ref.key.FromColumns)
	}) {
		return
	}
	key := ref.from.PrimaryKey()
	ref.from.refersBy = append(ref.from.refersBy, ref.key.FromColumns...)
	required, aged := isRequired(ref), len(ref.from.ages) > 0
	if required && ref.from.owner == nil {
		ref.from.owner = ref.key.FromColumns
	}
	if t.kind == people {
		ref.from.persons++
	}
	dependent := ref.key.Cascades() || len(key) > 0 && slices.Contains(ref.key.FromColumns, key[0])
	apart := ref.from == t || ref.from.kind == people || ref.from.kind == accounts || ref.from.tenancy != t.tenancy || ref.key.Unlinks()
	if !apart && (aged && dependent && ref.from.rows <= maxFanOut*t.rows || !aged && (dependent || required && ref.from.kind == "")) {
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

// cascadesWhole reports whether cascade: true would reach exactly the children.
func (t *sizedTable) cascadesWhole(depth int) bool {
	return depth <= maxDepth && !slices.ContainsFunc(t.Inbound, func(key catalog.ForeignKey) bool {
		return key.Cascades() && !slices.ContainsFunc(t.children, func(ref reference) bool { return ref.key.From == key.From })
	}) && !slices.ContainsFunc(t.children, func(ref reference) bool {
		return !ref.key.Cascades() || !ref.key.Spans(ref.from.Table, t.Table) || !ref.from.cascadesWhole(depth+1)
	})
}

func (t *sizedTable) descendants() (names []string) {
	for _, ref := range t.children {
		names = append(append(names, ref.from.Name), ref.from.descendants()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (t *sizedTable) unitBytes(depth int) int64 {
	bytes := t.bytes
	for i := 0; i < len(t.children) && depth < maxDepth && (depth > 0 || len(t.ages) > 0); i++ {
		bytes += t.children[i].from.unitBytes(depth + 1)
	}
	return bytes
}
