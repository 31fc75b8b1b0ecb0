package changes

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

// The tenants' trials change schemas, not tables, so they have a small model of their own.

// tenantModel is one schema. Its rows have the same ids as every other's, and an id is a row's age in days.
type tenantModel struct {
	rows []int
	// spared is the id in its own table spared, and held that under a hold, or 0.
	spared, held int
	// broken means that its table spared has another name, so that the name would mean public's.
	broken bool
}

type tenantsTrial struct {
	*ebbtest.Project
	rand     *rand.Rand
	schemas  map[string]*tenantModel
	archived []string
	names    int
}

var tenantIDs = []int{1, 20, 40, 50, 60, 70}

const tenantsKeep = 30

func TestTenantsComeAndGo(t *testing.T) {
	first, last, nights := seedsAndNights(t)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tr := tenantsTrial{rand: rand.New(rand.NewPCG(uint64(seed), 0)), schemas: map[string]*tenantModel{}}
			tr.Project = ebbtest.New(t, "CREATE TABLE spared (id int); CREATE TABLE items (id int)", fmt.Sprintf(`
archive: {url: archive}
rules: [{name: r, schemas: t_*, table: items, age: at, keep: %dd, action: archive, unless: id in (select id from spared)}]`, tenantsKeep))
			for range 3 {
				tr.add()
			}
			for range nights {
				for range 3 {
					t.Log(tr.change())
				}
				tr.night(t)
			}
		})
	}
}

func (tr *tenantsTrial) freshName(prefix string) string {
	tr.names++
	return fmt.Sprint(prefix, tr.names)
}

func (tr *tenantsTrial) oldID() int { return tenantIDs[2+tr.rand.IntN(len(tenantIDs)-2)] }

func (tr *tenantsTrial) add() string {
	name, m := tr.freshName("t_"), &tenantModel{spared: tr.oldID()}
	tr.schemas[name] = m
	tr.Exec(fmt.Sprintf(`CREATE SCHEMA %s CREATE TABLE items (id int PRIMARY KEY, at timestamptz, born text DEFAULT '%[1]s');
		CREATE TABLE %[1]s.spared AS SELECT %d AS id`, name, m.spared))
	return "add " + name
}

func (tr *tenantsTrial) change() string {
	names := slices.Sorted(maps.Keys(tr.schemas))
	if len(names) == 0 || tr.rand.IntN(6) == 0 {
		return tr.add()
	}
	name := names[tr.rand.IntN(len(names))]
	m, sql := tr.schemas[name], ""
	switch kind := tr.rand.IntN(5); {
	case kind == 0 && m.held == 0:
		sql = "DROP SCHEMA " + name + " CASCADE"
		delete(tr.schemas, name)
	case kind <= 2:
		renamed := tr.freshName([]string{"t_", "t_", "retired_"}[tr.rand.IntN(3)])
		sql = "ALTER SCHEMA " + name + " RENAME TO " + renamed
		delete(tr.schemas, name)
		tr.schemas[renamed] = m
	case kind == 3 && m.held == 0:
		m.held = tr.oldID()
		tr.Ebb(0, "hold", "add", tr.freshName("hold"), "--table", name+".items", "--where", fmt.Sprint("id = ", m.held))
		return fmt.Sprint("hold ", m.held, " in ", name)
	case m.broken:
		m.broken, sql = false, "ALTER TABLE "+name+".other RENAME TO spared"
	default:
		m.broken, sql = true, "ALTER TABLE "+name+".spared RENAME TO other"
	}
	tr.Exec(sql)
	return sql
}

func (tr *tenantsTrial) night(t *testing.T) {
	want, exit := map[string]job.Status{}, 0
	for name, m := range tr.schemas {
		tr.Exec(`INSERT INTO `+name+`.items SELECT n, now() - n * interval '1 day' FROM unnest($1::int[]) n ON CONFLICT DO NOTHING`, tenantIDs)
		m.rows = slices.Clone(tenantIDs)
		switch {
		case !strings.HasPrefix(name, "t_"):
		case m.broken:
			want["r."+name], exit = job.StatusFailed, 1
		default:
			want["r."+name] = job.StatusCompleted
			m.rows = slices.DeleteFunc(m.rows, func(id int) bool { return id > tenantsKeep && id != m.spared && id != m.held })
			tr.archived = append(tr.archived, tr.Texts(`SELECT born || '|' || id FROM `+name+`.items WHERE id <> ALL($1::int[])`, m.rows)...)
		}
	}
	got := map[string]job.Status{}
	for _, rule := range tr.Run(exit, "--keep-going").Rules {
		got[rule.Rule] = rule.Status
	}
	require.Equal(t, want, got)
	for name, m := range tr.schemas {
		require.Equal(t, fmt.Sprint(m.rows), fmt.Sprint(tr.Texts(`SELECT id::text FROM `+name+`.items ORDER BY items.id`)), name)
	}
	require.ElementsMatch(t, tr.archived, tr.Archived("*.items", "born, id"))
}
