package plan

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/postgres"
)

// isSet is true for an age that is not one of the usual ways to say "not yet", or "" if all count.
//
// A time may have been shifted by its zone, and seconds that were read as milliseconds land in January 1970.
func (a age) isSet() string {
	date := func(year int, month time.Month, day int) string {
		inUTC := a
		inUTC.zone = time.UTC
		return a.literal(inUTC.limit(time.Date(year, month, day, 0, 0, 0, 0, time.UTC)))
	}
	switch {
	case !a.mayBeUnset:
		return ""
	case a.sqlType == typeCount:
		return a.sql + " >= " + date(1971, time.January, 1)
	}
	return fmt.Sprintf("(%[1]s >= %[2]s OR %[1]s >= %[3]s AND %[1]s < %[4]s)",
		a.sql, date(1970, time.February, 1), date(2, time.January, 1), date(1969, time.December, 31))
}

// Ageless is the rows that a rule owns and whose age is NULL or unset.
type Ageless struct {
	Rows int64
	// Note names the likely cause of the unset ones, or is "".
	Note string
}

// CountAgeless counts the rows that the rule owns and that have no age.
func (r *Rule) CountAgeless(ctx context.Context, db postgres.Querier) (Ageless, error) {
	return r.countAgeless(ctx, db, r.whole())
}

func (r *Rule) countAgeless(ctx context.Context, db postgres.Querier, scope Scope) (ageless Ageless, err error) {
	var kinds []string
	if r.age.nullable {
		kinds = append(kinds, r.age.sql+" IS NULL")
	}
	if r.age.mayBeUnset {
		kinds = append(kinds, not(r.age.isSet()))
	}
	if len(kinds) == 0 {
		return ageless, nil
	}
	highest := "0"
	if r.age.sqlType == typeCount {
		highest = "coalesce(max(" + r.age.sql + "), 0)"
	}
	var unset int64
	var value float64
	err = db.QueryRow(ctx, fmt.Sprintf("SELECT count(*), count(%s), %s::float8 FROM %s WHERE %s",
		r.age.sql, highest, scope.from, and(scope.where, r.owned(), "("+strings.Join(kinds, " OR ")+")"))).Scan(&ageless.Rows, &unset, &value)
	if unset > 0 {
		finding := r.explainUnset(value)
		ageless.Note = finding.Cause + ": " + finding.Remedy
	}
	return ageless, err
}

// AgeFinding is something that is wrong with a rule's ages.
type AgeFinding struct {
	// Stops means that the rule is unlikely ever to remove the rows that it is meant to.
	Stops         bool
	Cause, Remedy string
}

// explainUnset names the likely cause of unset ages. For a number, value is a typical one.
func (r *Rule) explainUnset(value float64) AgeFinding {
	column := fmt.Sprintf("%s of %s", r.Age.Column.Name, r.Table())
	if unit := UnitOfRecentTime(value); unit != "" {
		return AgeFinding{
			Stops:  true,
			Cause:  fmt.Sprintf("rows stay because column %s reads as 1970, so age_unit is probably wrong", column),
			Remedy: "write age_unit: " + unit,
		}
	}
	values := "the epoch, year 1 or -infinity, which usually means \"not yet\""
	if r.age.sqlType == typeCount {
		values = "0 or another number before 1971, which usually means \"not yet\" or a wrong age_unit"
	}
	return AgeFinding{
		Cause:  fmt.Sprintf("rows stay because column %s holds %s", column, values),
		Remedy: "if these are real ages, write unset_ages: expire",
	}
}

var ageUnits = []struct {
	name   string
	length time.Duration
}{{"s", time.Second}, {"ms", time.Millisecond}, {"us", time.Microsecond}, {"ns", time.Nanosecond}}

// UnitOfRecentTime returns the age_unit in which a number is a time between 2001 and 2096, or "".
func UnitOfRecentTime(value float64) string {
	for _, unit := range ageUnits {
		seconds := value * unit.length.Seconds()
		if seconds >= 1e9 && seconds < 4e9 {
			return unit.name
		}
	}
	return ""
}

// ExamineAges looks for a wrong age_unit and for unset ages, in a sample of the rule's rows.
func (r *Rule) ExamineAges(ctx context.Context, pool *pgxpool.Pool) (findings []AgeFinding, err error) {
	if r.unreadable || r.age.sqlType != typeCount && !r.age.mayBeUnset {
		return nil, nil
	}
	median, unset := "0", "false"
	if r.age.sqlType == typeCount {
		median = fmt.Sprintf("percentile_disc(0.5) WITHIN GROUP (ORDER BY %[1]s) FILTER (WHERE %[1]s > 0)", r.age.sql)
	}
	if r.age.mayBeUnset {
		unset = "bool_or(" + not(r.age.isSet()) + ")"
	}
	var typical float64
	var anyUnset bool
	err = postgres.Read(ctx, pool, sampleTimeout, func(tx pgx.Tx) error {
		blocks, err := r.blocks(ctx, tx)
		if err != nil {
			return err
		}
		return tx.QueryRow(ctx, fmt.Sprintf("SELECT coalesce(%s, 0)::float8, coalesce(%s, false), count(*) FROM %s WHERE %s",
			median, unset, r.whole().sampled(sampleShare(blocks)).from, orTrue(r.owned()))).Scan(&typical, &anyUnset, nil)
	})
	switch seconds, unit := typical*r.age.unit.Seconds(), UnitOfRecentTime(typical); {
	case err != nil:
		return nil, err
	case unit != "" && seconds >= 4e9:
		return []AgeFinding{{
			Stops: true, Remedy: "write age_unit: " + unit,
			Cause: fmt.Sprintf("by its age_unit most rows of %s lie thousands of years ahead, so they will never be due", r.Table()),
		}}, nil
	case unit != "" && seconds < 1e9 && !r.age.mayBeUnset:
		return []AgeFinding{{
			Stops: true, Remedy: "write age_unit: " + unit,
			Cause: fmt.Sprintf("by its age_unit most rows of %s lie in 1970, so they are due however new they are", r.Table()),
		}}, nil
	case anyUnset && seconds < 1e9:
		return []AgeFinding{r.explainUnset(typical)}, nil
	case anyUnset:
		return []AgeFinding{r.explainUnset(0)}, nil
	}
	return nil, nil
}
