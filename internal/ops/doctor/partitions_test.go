package doctor

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func findingsOf(t *testing.T, db *pgtest.DB, rules, check string) map[string]Finding {
	p, err := policy.Parse("ebb.yaml", []byte("rules:\n"+rules))
	require.NoError(t, err)
	report, err := Examine(t.Context(), &Exam{Pool: db.Pool, Policy: p, Cluster: schedule.Cluster{Absent: true}, LargeRows: 100, OldSnapshot: time.Hour})
	require.NoError(t, err)
	found := map[string]Finding{}
	for _, finding := range report.Findings {
		if finding.Check == check {
			found[finding.Subject] = finding
		}
	}
	return found
}

func TestAConversionIsAdvisedOnlyWhereItKeepsEveryKey(t *testing.T) {
	db, rules := pgtest.New(t), ""
	for table, c := range map[string][2]string{
		"by_id":    {"id bigserial PRIMARY KEY", "n"},
		"by_time":  {"id bigserial", "n"},
		"shuffled": {"id bigserial PRIMARY KEY", "n * 7919 % 2000"},
		"coded":    {"id bigserial PRIMARY KEY, code serial UNIQUE", "n"},
	} {
		db.Exec("CREATE TABLE " + table + " (" + c[0] + ", at timestamptz NOT NULL); INSERT INTO " + table +
			" (at) SELECT timestamptz '2020-01-01Z' + (" + c[1] + ") * interval '5 min' FROM generate_series(1, 2000) n; ANALYZE " + table)
		rules += "  - {name: " + table + ", table: " + table + ", age: at, keep: 90d, action: delete}\n"
	}
	db.Exec("CREATE TABLE small (at timestamptz NOT NULL); ANALYZE small")
	var commands []string
	for _, finding := range findingsOf(t, db, rules+"  - {name: small, table: small, age: at, keep: 90d, action: delete}", "unpartitioned") {
		commands = append(commands, strings.Split(finding.Remedy, "\n")[0])
	}
	require.ElementsMatch(t, []string{"ebb partition public.by_id --by id --every 2000", "ebb partition public.by_time --by at --every 7d"}, commands)
}

func TestPartitionsThatRunOutAreFoundBeforehand(t *testing.T) {
	db, rules := pgtest.New(t), ""
	for table, bounds := range map[string][]string{
		"soon":    {"FOR VALUES FROM (current_date - 28) TO (current_date + 2)"},
		"gap":     {"FOR VALUES FROM (current_date - 28) TO (current_date + 2)", "FOR VALUES FROM (current_date + 30) TO (MAXVALUE)"},
		"caught":  {"FOR VALUES FROM (current_date - 28) TO (current_date - 1)", "DEFAULT"},
		"ahead":   {"FOR VALUES FROM (current_date - 28) TO (current_date + 2)", "FOR VALUES FROM (current_date + 2) TO (current_date + 30)"},
		"dormant": {"FOR VALUES FROM ('2001-01-01') TO ('2002-01-01')"},
	} {
		db.Exec("CREATE TABLE " + table + " (at date) PARTITION BY RANGE (at)")
		for i, bound := range bounds {
			db.Exec("CREATE TABLE " + table + strings.Repeat("_", i+1) + " PARTITION OF " + table + " " + bound)
		}
		rules += "  - {name: " + table + ", table: " + table + ", age: at, time_zone: UTC, keep: 90d, action: delete}\n"
	}
	db.Exec(`CREATE TABLE ids (id serial) PARTITION BY RANGE (id); CREATE TABLE ids_ PARTITION OF ids FOR VALUES FROM (0) TO (1000); SELECT setval('ids_id_seq', 900);
		CREATE TABLE plain (at date)`)
	severities := map[string]Severity{}
	for subject, finding := range findingsOf(t, db, rules+"  - {name: ids, table: ids, keep: forever}\n  - {name: plain, table: plain, keep: forever, partitions: {every: 1d}}", "partitions") {
		severities[subject] = finding.Severity
	}
	require.Equal(t, map[string]Severity{"public.soon": Problem, "public.gap": Problem, "public.caught": Advice, "public.ids": Problem, "public.plain": Problem}, severities)
}
