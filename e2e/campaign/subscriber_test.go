package campaign

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// subscriber follows a trial's tables from a server of its own.
type subscriber struct {
	*pgtest.DB
	// keepsHistory means that ebb commits under an origin, which the subscriber leaves out.
	keepsHistory bool
}

// newSubscriber gives one to half of the seeds. Of those, half keep history where the server can.
func (tr *trial) newSubscriber() *subscriber {
	if tr.seed%8 < 4 {
		return nil
	}
	server := pgtest.Server(tr.t, map[string]string{"shared_buffers": "16MB", "wal_retrieve_retry_interval": "50ms", "max_logical_replication_workers": "6"})
	tr.Exec(`SELECT pg_replication_origin_create('ebb')`)
	return &subscriber{DB: pgtest.On(tr.t, server), keepsHistory: tr.seed%16 >= 8 && tr.Int(`SELECT current_setting('server_version_num')::int`) >= 160000}
}

const publishedSQL = `SELECT format('%I.%I', schemaname, tablename) FROM pg_publication_tables ORDER BY 1`

func (tr *trial) subscribe() {
	tr.Exec(`CREATE SCHEMA cold; CREATE TABLE trial.marker (id int PRIMARY KEY)`)
	for _, table := range []string{"tickets", "replies", "letters", "parcels"} {
		tr.Exec(fmt.Sprintf(`CREATE TABLE cold.%[1]s (LIKE %[1]s, PRIMARY KEY (id))`, table))
	}
	// All tables include the ledger, but rule a compaction out.
	published := "ALL TABLES"
	if tr.seed%2 == 0 {
		published = "TABLE " + tr.Text(`SELECT string_agg(oid::regclass::text, ', ') FROM pg_class WHERE relkind IN ('r', 'p') AND NOT relispartition
			AND (relnamespace::regnamespace::text IN ('public', 'cold') OR relname IN ('marker', 'forgotten'))`)
	}
	tr.Exec(`CREATE PUBLICATION everything FOR ` + published + ` WITH (publish_via_partition_root)`)
	for _, table := range tr.Texts(publishedSQL) {
		key := tr.Text(`SELECT coalesce((SELECT ', ' || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = $1::regclass AND contype = 'p'), '')`, table)
		if key == "" {
			tr.Exec("ALTER TABLE " + table + " REPLICA IDENTITY FULL")
		}
		if strings.HasPrefix(table, "public.") || strings.HasPrefix(table, "cold.") {
			key += ", extra int" // which comes and goes on the publisher
		}
		tr.subscriber.Exec(tr.Text(`
			SELECT format('CREATE SCHEMA IF NOT EXISTS %s; CREATE TABLE %s (%s%s)', split_part($1, '.', 1), $1,
				string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum), $2::text)
			FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''`, table, key))
	}
	options := ""
	if tr.subscriber.keepsHistory {
		options = " WITH (origin = none)"
	}
	tr.subscriber.Exec(`CREATE SUBSCRIPTION everything CONNECTION ` + postgres.Literal(tr.URL) + ` PUBLICATION everything` + options)
	tr.subscriber.WaitFor(`SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel`)
}

// checkSubscriber wants a mirror to have the publisher's rows, and a history to have all that the application wrote and did not delete.
func (tr *trial) checkSubscriber() {
	tr.Exec(`INSERT INTO trial.marker VALUES (1)`)
	if !within(2*time.Minute, func() bool { return tr.subscriber.Int(`SELECT count(*) FROM trial.marker`) == 1 }) {
		tr.violation("the subscriber has stopped", tr.subscriber.Texts(`SELECT s::text FROM pg_stat_subscription_stats s`))
		return
	}
	const rows = `SELECT (id, parent, extract(epoch FROM made), note)::text FROM `
	for _, table := range append(exposedNames(), kept) {
		tr.compareWithSubscriber(table, tr.Texts(rows+table), rows+table)
	}
	for _, f := range tr.families {
		for _, table := range f.tables() {
			if !tr.subscriber.keepsHistory || f.action == redacts {
				tr.compareWithSubscriber(table, tr.Texts(rows+table), rows+table)
			} else if f.redactedFirst {
				tr.compareWithSubscriber(table, tr.Texts(fmt.Sprintf(`SELECT (r.id, coalesce(l.note, 'redacted'))::text FROM trial.record r LEFT JOIN %s l USING (id)
					WHERE NOT erased AND tab = $1`, table), table), `SELECT (id, note)::text FROM `+table)
			} else {
				// An erasure removes from a history only what was still live, and the application's updates carry an unlink along.
				rows := `SELECT (id, extract(epoch FROM made), note)::text FROM %s AND id NOT IN (TABLE trial.forgotten) AND coalesce(parent, 0) NOT IN (TABLE trial.forgotten)`
				tr.compareWithSubscriber(table, tr.Texts(fmt.Sprintf(rows, "trial.record WHERE NOT erased AND tab = $1"), table), fmt.Sprintf(rows, table+" WHERE true"))
			}
			if f.action == moves && tr.subscriber.keepsHistory {
				tr.compareWithSubscriber("cold."+table, nil, rows+"cold."+table)
			} else if f.action == moves {
				tr.compareWithSubscriber("cold."+table, tr.Texts(rows+"cold."+table), rows+"cold."+table)
			}
		}
	}
}

func (tr *trial) compareWithSubscriber(table string, want []string, sql string) {
	got := tr.subscriber.Texts(sql)
	tr.work.Add("rows compared with the subscriber", len(want))
	for _, side := range []struct {
		fault       string
		some, other []string
	}{{"lacks", want, got}, {"has too many", got, want}} {
		slices.Sort(side.other)
		odd := slices.DeleteFunc(slices.Clone(side.some), func(row string) bool {
			_, found := slices.BinarySearch(side.other, row)
			return found
		})
		if len(odd) > 0 {
			tr.violation("the subscriber "+side.fault+" rows of "+table, odd)
		}
	}
}
