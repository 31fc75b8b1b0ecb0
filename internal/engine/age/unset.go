package age

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/postgres"
)

// IsSet is true for an age that is not one of the usual ways to say "not yet", and no date that is spelled as a number, or "" if all count.
//
// A time may have been shifted by its zone, and seconds that were read as milliseconds land in January 1970.
func (a Age) IsSet() string {
	date := func(year int, month time.Month, day int) string {
		inUTC := a
		inUTC.zone = time.UTC
		return a.Literal(inUTC.Limit(time.Date(year, month, day, 0, 0, 0, 0, time.UTC)))
	}
	switch {
	case a.key != "":
		return a.keyIsSet()
	case a.Type == typeCount:
		terms := a.spellsNoDate()
		if a.mayBeUnset {
			terms = append(terms, a.SQL+" >= "+date(1971, time.January, 1))
		}
		if len(terms) == 0 {
			return ""
		}
		return "(" + strings.Join(terms, " AND ") + ")"
	case !a.mayBeUnset:
		return ""
	}
	return fmt.Sprintf("(%[1]s >= %[2]s OR %[1]s >= %[3]s AND %[1]s < %[4]s)",
		a.SQL, date(1970, time.February, 1), date(2, time.January, 1), date(1969, time.December, 31))
}

// Ageless is the rows that a rule owns and whose age is NULL or unset, or whose period is NULL.
type Ageless struct {
	Rows int64
	// Note names the likely cause of the unset ones, or is "".
	Note string
}

// IsMissing is true for a row whose age is NULL or unset, or whose period, if it has SQL for one, is NULL. It is "" if there can be no such row.
func (a Age) IsMissing(period string) string {
	var kinds []string
	if a.nullable {
		kinds = append(kinds, a.SQL+" IS NULL")
	}
	if set := a.IsSet(); set != "" {
		kinds = append(kinds, "NOT "+set)
	}
	if period != "" {
		kinds = append(kinds, "("+period+") IS NULL")
	}
	if len(kinds) == 0 {
		return ""
	}
	return "(" + strings.Join(kinds, " OR ") + ")"
}

// CountAgeless counts those of some rows, given as "table WHERE condition", for which IsMissing is true.
func (a Age) CountAgeless(ctx context.Context, db postgres.Querier, rows, period string) (ageless Ageless, err error) {
	missing := a.IsMissing(period)
	if missing == "" {
		return ageless, nil
	}
	isUnset, highest := "false", "0"
	if set := a.IsSet(); set != "" {
		isUnset = "NOT " + set
	}
	if a.Type == typeCount {
		highest = "coalesce(max(" + a.SQL + ") FILTER (WHERE " + isUnset + "), 0)"
	}
	var unset int64
	var value float64
	err = db.QueryRow(ctx, fmt.Sprintf("SELECT count(*), count(*) FILTER (WHERE %s), %s::float8 FROM %s AND %s",
		isUnset, highest, rows, missing), postgres.Once).Scan(&ageless.Rows, &unset, &value)
	if unset > 0 {
		finding := a.explainUnset(value)
		ageless.Note = finding.Cause + ": " + finding.Remedy
	}
	return ageless, err
}

// Finding is something that is wrong with a rule's ages.
type Finding struct {
	// Stops means that the rule is unlikely ever to remove the rows that it is meant to.
	Stops         bool
	Cause, Remedy string
}

// FirstStop returns the first finding that stops a rule, or nil.
func FirstStop(findings []Finding) *Finding {
	if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Stops }); i >= 0 {
		return &findings[i]
	}
	return nil
}

// maxSentinel is the highest number that is taken for a way to say "not yet", and not for a time in another form.
const maxSentinel = 1000

// explainUnset names the likely cause of unset ages. For a number, value is a typical one.
func (a Age) explainUnset(value float64) Finding {
	if a.key != "" {
		return a.explainUnsetKey()
	}
	column := a.source + " of " + a.table
	if pattern := digitPattern(value); pattern != "" {
		return a.explainDigits(pattern)
	}
	if unit := UnitOfRecentTime(value); unit != "" {
		return Finding{
			Stops:  true,
			Cause:  fmt.Sprintf("rows stay because %s reads as 1970, so age_unit is probably wrong", column),
			Remedy: "write age_unit: " + unit,
		}
	}
	if value > maxSentinel {
		return Finding{
			Stops:  true,
			Cause:  fmt.Sprintf("rows stay because %s reads as 1970 by its age_unit, and as no recent time by any other", column),
			Remedy: "convert it with age: {sql: …}, or write unset_ages: expire if these are real ages",
		}
	}
	values := "the epoch, year 1 or -infinity, which usually means \"not yet\""
	if a.Type == typeCount {
		values = "0 or another number before 1971, which usually means \"not yet\" or a wrong age_unit"
	}
	return Finding{
		Cause:  fmt.Sprintf("rows stay because %s holds %s", column, values),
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

// Examine looks for a wrong age_unit and for unset ages in some rows, given as "table WHERE condition".
func (a Age) Examine(ctx context.Context, db postgres.Querier, rows string) (findings []Finding, err error) {
	if a.key != "" {
		return a.examineKeys(ctx, db, rows)
	}
	if a.Type != typeCount && !a.mayBeUnset {
		return nil, nil
	}
	median, unset := "0", "false"
	if a.Type == typeCount {
		if digits, err := a.findDigits(ctx, db, rows); err != nil {
			return nil, err
		} else if digits != nil {
			return []Finding{*digits}, nil
		}
		median = fmt.Sprintf("percentile_disc(0.5) WITHIN GROUP (ORDER BY %[1]s) FILTER (WHERE %[1]s > 0)", a.SQL)
	}
	if set := a.IsSet(); set != "" {
		unset = "bool_or(NOT " + set + ")"
	}
	var typical float64
	var anyUnset bool
	err = db.QueryRow(ctx, fmt.Sprintf("SELECT coalesce(%s, 0)::float8, coalesce(%s, false), count(*) FROM %s", median, unset, rows)).Scan(&typical, &anyUnset, nil)
	switch seconds, unit := typical*a.unit.Seconds(), UnitOfRecentTime(typical); {
	case err != nil:
		return nil, err
	case unit != "" && seconds >= 4e9:
		return []Finding{{
			Stops: true, Remedy: "write age_unit: " + unit,
			Cause: fmt.Sprintf("by its age_unit most rows of %s lie thousands of years ahead, so they will never be due", a.table),
		}}, nil
	case unit != "" && seconds < 1e9 && !a.mayBeUnset:
		return []Finding{{
			Stops: true, Remedy: "write age_unit: " + unit,
			Cause: fmt.Sprintf("by its age_unit most rows of %s lie in 1970, so they are due however new they are", a.table),
		}}, nil
	case anyUnset && seconds < 365*day.Seconds():
		return []Finding{a.explainUnset(typical)}, nil
	case anyUnset:
		return []Finding{a.explainUnset(0)}, nil
	}
	return nil, nil
}
