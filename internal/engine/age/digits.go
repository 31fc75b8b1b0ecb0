package age

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// digitForms are the ways to write a date and a time as one number. Shorter forms are left out,
// because YYYYMMDD reads as unset, and YYYYMMDDHH cannot be told from seconds.
var digitForms = []struct{ layout, pattern string }{
	{"200601021504", "YYYYMMDDHH24MI"},
	{"20060102150405", "YYYYMMDDHH24MISS"},
}

// digitPattern returns the pattern of to_timestamp by which a number spells a time between 1990 and 2099, or "".
func digitPattern(value float64) string {
	digits := strconv.FormatFloat(value, 'f', -1, 64)
	for _, form := range digitForms {
		spelled, err := time.Parse(form.layout, digits)
		if err == nil && len(digits) == len(form.layout) && spelled.Year() >= 1990 && spelled.Year() < 2100 {
			return form.pattern
		}
	}
	return ""
}

// CountsUnits reports whether the age is a number of units since 1970.
func (a Age) CountsUnits() bool { return a.Type == typeCount && a.key == "" }

// FindDigits returns a finding if most ages of some rows, given as "table WHERE condition", spell dates.
// It counts each value once, so that a common one for "never" cannot outvote the rest.
func (a Age) FindDigits(ctx context.Context, db postgres.Querier, rows string) (*Finding, error) {
	result, _ := db.Query(ctx, fmt.Sprintf("SELECT DISTINCT least(age, 1e15)::float8 FROM (SELECT %[1]s FROM %[2]s AND %[1]s > %[3]d LIMIT 1000) AS ages(age)",
		a.SQL, rows, maxSentinel), postgres.Once)
	values, err := pgx.CollectRows(result, pgx.RowTo[float64])
	if err != nil {
		return nil, err
	}
	votes := map[string]int{}
	for _, value := range values {
		pattern := digitPattern(value)
		if votes[pattern]++; pattern != "" && 2*votes[pattern] >= len(values) {
			return new(a.explainDigits(pattern)), nil
		}
	}
	return nil, nil
}

func (a Age) explainDigits(pattern string) Finding {
	return Finding{
		Stops:  true,
		Cause:  fmt.Sprintf("the ages of %s look like dates written as %s, which no age_unit reads correctly", a.table, pattern),
		Remedy: fmt.Sprintf("remove age_unit, and convert them with age: {sql: \"to_timestamp(COLUMN::text, '%s')\"}", pattern),
	}
}
