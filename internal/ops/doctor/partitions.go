package doctor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

func init() {
	checks = append(checks, Check{"partitions", lackingPartitions}, Check{"unpartitioned", wouldGainFromPartitions})
}

func lackingPartitions(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	shortages, err := partition.Shortages(ctx, e.Pool, e.Policy, e.Rules)
	if err != nil {
		return nil, err
	}
	for _, s := range shortages {
		finding := Finding{Severity: Advice, Subject: s.Table, Summary: "its partitions are running out", Evidence: s.Summary(), Remedy: s.Remedy()}
		if s.Fatal() {
			finding.Severity = Problem
		}
		findings = append(findings, finding)
	}
	tasks, err := partition.Tasks(ctx, e.Pool, e.Policy, func(rule string) bool { return e.broken[rule] == nil })
	for _, task := range tasks {
		if task.Obstacle != "" {
			findings = append(findings, Finding{
				Severity: Problem, Subject: task.Name, Summary: "rule " + task.Rule.Name + " cannot make its partitions",
				Evidence: task.Obstacle, Remedy: "remove the cause, and run ebb plan",
			})
		}
	}
	return findings, err
}

const (
	// partitionedFrom is how many times LargeRows a table has before a conversion pays.
	partitionedFrom = 10
	sampledRows     = 20_000
	// leastCorrelation is how closely the ids must follow the ages for whole ranges of them to come due.
	leastCorrelation = 0.95
)

func wouldGainFromPartitions(ctx context.Context, e *Exam) (findings []Finding, err error) {
	for _, rule := range e.Rules {
		if !emptiesRanges(e.Policy, rule) {
			continue
		}
		ctx := rule.In(ctx)
		err = errors.Join(err, e.read(ctx, func(tx pgx.Tx) error {
			var rows int64
			err := tx.QueryRow(ctx, `SELECT reltuples::bigint FROM pg_class WHERE oid = $1`, rule.Table().OID).Scan(&rows)
			if err != nil || rows < partitionedFrom*e.LargeRows {
				return err
			}
			column, every, why, err := chooseKey(ctx, tx, rule, rows)
			if column != "" {
				findings = append(findings, conversionAdvice(rule, rows, column, every, why))
			}
			return err
		}))
	}
	return findings, err
}

// emptiesRanges reports whether the rule takes all the old rows of a plain table of the user's.
func emptiesRanges(p *policy.Policy, rule *plan.Rule) bool {
	table := rule.Table()
	shared := slices.ContainsFunc(p.Rules, func(other policy.Rule) bool {
		return other.Keep.Forever && other.Table.Name == table.Name && other.Tenant.Schema == rule.Tenant.Schema
	})
	return rule.Check() == nil && !shared && rule.Origin == "" && !rule.Redacts() && !rule.Asks() &&
		rule.Age.Column != nil && rule.Where == nil && rule.KeepLast == nil && rule.Keep.PerRow == nil &&
		len(table.Members) == 1 && table.Members[0].Kind == catalog.KindTable && len(table.Ancestors) == 0
}

// periodFor gives a rule between about 4 and 50 partitions.
func periodFor(rule *plan.Rule) (period policy.Period) {
	switch days := rule.AsOf.Sub(rule.Cutoff) / (24 * time.Hour); {
	case days < 28:
		return policy.Period{Days: 1}
	case days < 120:
		return policy.Period{Days: 7}
	case days < 4*365:
		return policy.Period{Months: 1}
	}
	return policy.Period{Months: 12}
}

// chooseKey returns "" where no column will do. Each unique index must have the key, or the conversion would weaken it.
func chooseKey(ctx context.Context, tx pgx.Tx, rule *plan.Rule, rows int64) (column string, every policy.Every, why string, err error) {
	table, period := rule.Table(), periodFor(rule)
	inEachUnique := func(column string) bool {
		return !slices.ContainsFunc(table.Indexes, func(i catalog.Index) bool { return i.Exclusion || i.Unique && !slices.Contains(i.Columns, column) })
	}
	age := table.Column(rule.Age.Column.Name)
	if key, _ := partition.KeyOf(age); !key.IsTime() {
		return "", every, "", nil
	}
	if inEachUnique(age.Name) && age.NotNull {
		return age.Name, policy.Every{Period: period}, "no unique index stands in the way of partitions by " + age.Name, nil
	}
	for _, id := range table.PrimaryKey() {
		if key, notKey := partition.KeyOf(table.Column(id)); notKey != nil || key.IsTime() || !inEachUnique(id) {
			continue
		}
		perSecond, err := idsPerSecond(ctx, tx, table, id, age.Name, rows)
		if err != nil {
			return "", every, "", err
		}
		if perSecond > 0 {
			ids := perSecond * rule.AsOf.Sub(period.Before(rule.AsOf)).Seconds()
			return id, policy.Every{IDs: roundCount(ids)}, fmt.Sprintf("%s grows with %s, so its keys survive partitions by %[1]s", id, age.Name), nil
		}
	}
	return "", every, "", nil
}

// idsPerSecond is 0 unless the id comes from a sequence that shows when a partition is over, and grows with the age.
func idsPerSecond(ctx context.Context, tx pgx.Tx, table *catalog.Table, id, age string, rows int64) (perSecond float64, err error) {
	err = tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT CASE WHEN corr(id_rank, age_rank) >= $1 AND EXISTS (SELECT FROM pg_sequence WHERE seqrelid = pg_get_serial_sequence($2, $3)::regclass
				AND seqincrement > 0 AND seqcache = 1 AND NOT seqcycle)
			THEN coalesce(regr_slope(id, age) FILTER (WHERE age_rank > 0.5), 0) ELSE 0 END
		FROM (SELECT %[1]s::float8 AS id, extract(epoch FROM %[2]s)::float8 AS age, percent_rank() OVER (ORDER BY %[1]s) AS id_rank, percent_rank() OVER (ORDER BY %[2]s) AS age_rank
			FROM %[3]s TABLESAMPLE SYSTEM ($4) REPEATABLE (0) WHERE isfinite(%[2]s)) AS sample`, postgres.Ident(id), postgres.Ident(age), table.SQL()),
		leastCorrelation, table.SQL(), id, min(100, 100*sampledRows/float64(rows))).Scan(&perSecond)
	return perSecond, err
}

// roundCount keeps one digit.
func roundCount(n float64) int64 {
	n = min(max(n, 1000), 1e17)
	unit := math.Pow(10, math.Floor(math.Log10(n)))
	return int64(math.Round(n/unit) * unit)
}

func conversionAdvice(rule *plan.Rule, rows int64, column string, every policy.Every, why string) Finding {
	summary := "if it were partitioned, its old rows could go whole, with next to no WAL and no vacuum"
	if len(rule.Tables) > 1 || len(rule.Table().Inbound) > 0 || len(rule.Table().Members[0].OnDelete) > 0 || rule.Tombstone != nil || rule.To != "" {
		summary = "if it were partitioned, the space of its old rows would go back to the disk, though they would still go in batches"
	}
	if !plainName.MatchString(column) {
		column = postgres.Ident(column)
	}
	return Finding{
		Severity: Advice, Subject: rule.Table().Display, Summary: summary,
		Evidence: fmt.Sprintf("it has about %s, rule %s takes them by age alone, and %s", human.Counted(rows, "row"), rule.Name, why),
		Remedy: fmt.Sprintf("ebb partition %s --by %s --every %s\nthen give rule %s partitions: {drop: true, every: %[3]s}",
			shellWord(rule.Table().Display), shellWord(column), every, rule.WrittenName()),
	}
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*(\.[a-z_][a-z0-9_]*)?$`)

// shellWord quotes a name for a command that is meant to be pasted.
func shellWord(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
