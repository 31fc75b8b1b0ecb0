//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// manyTables makes pairs of a parent and its child, all in one publication.
func manyTables(t *testing.T, db *pgtest.DB, count int) *ebbtest.Project {
	p := ebbtest.On(t, db, "CREATE PUBLICATION everything FOR ALL TABLES", "")
	p.Exec(fmt.Sprintf(`DO $$ BEGIN FOR n IN 1..%d LOOP
		EXECUTE format('CREATE TABLE parent_%%s (id int PRIMARY KEY, expires_at timestamptz);
			CREATE TABLE child_%%1$s (id int PRIMARY KEY, parent int REFERENCES parent_%%1$s, created_at timestamptz)', n);
		IF n %% 100 = 0 THEN COMMIT; END IF;
	END LOOP; END $$`, count/2))
	p.Exec("VACUUM ANALYZE pg_class, pg_attribute, pg_constraint, pg_depend, pg_index, pg_trigger, pg_type, pg_namespace")
	return p
}

// catalogBlocks counts the blocks of the catalog that a command reads, in memory or not.
func catalogBlocks(p *ebbtest.Project, command func()) float64 {
	count := func() int64 {
		// A connection has reported its reads once it has gone, and the test's own are too few to matter.
		p.WaitFor(`SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid())`)
		return p.Int(`SELECT sum(pg_stat_get_blocks_fetched(oid))::bigint FROM pg_class WHERE relnamespace = 'pg_catalog'::regnamespace`)
	}
	p.Pool.Reset()
	before := count()
	command()
	return float64(count() - before)
}

func TestAxisTables(t *testing.T) {
	server := pgtest.Server(t, map[string]string{"fsync": "off", "autovacuum": "off", "wal_level": "logical", "shared_buffers": "256MB"})
	small, large := scaled(1000), scaled(10_000)
	projects := map[int]*ebbtest.Project{}
	for _, count := range []int{small, large} {
		projects[count] = manyTables(t, pgtest.On(t, server), count)
	}
	each := func(name string, command func(p *ebbtest.Project, count int)) {
		growth(t, "catalog blocks for each table in "+name, small, large, 1.5, func(count int) float64 {
			return catalogBlocks(projects[count], func() { command(projects[count], count) }) / float64(count)
		})
	}
	each("init", func(p *ebbtest.Project, count int) {
		draft := p.Ebb(0, "init", "--stdout", "--tables", fmt.Sprint(count/20)).Stdout
		require.Equal(t, count/20, strings.Count(draft, "keep: forever"))
		p.WritePolicy(draft)
	})
	// A policy has no room for a rule on each of 10,000 tables, so the check has most of them to report.
	each("check --complete", func(p *ebbtest.Project, count int) {
		require.GreaterOrEqual(t, strings.Count(p.Ebb(1, "check", "--complete").Stdout, "no rule says"), count*9/10)
	})
}
