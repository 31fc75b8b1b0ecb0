package age

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/ebb/ebb/internal/postgres"
)

// digitForm is a way to write a date and a time as one number.
type digitForm struct {
	// pattern is the one that to_timestamp reads it by, and rest matches what follows the day.
	pattern, rest string
	digits        int
}

// digitForms leaves out YYYYMMDD, which reads as unset in every unit.
var digitForms = []digitForm{
	{"YYYYMMDDHH24", hourDigits, 10},
	{"YYYYMMDDHH24MI", hourDigits + "[0-5][0-9]", 12},
	{"YYYYMMDDHH24MISS", hourDigits + "([0-5][0-9]){2}", 14},
	{"YYYYMMDDHH24MISSMS", hourDigits + "([0-5][0-9]){2}[0-9]{3}", 17},
}

const (
	dayDigits  = "^(199[0-9]|20[0-9][0-9])(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])"
	hourDigits = "([01][0-9]|2[0-3])"
)

// expression matches the times from 1990 to 2099, in Go and in SQL alike.
func (f digitForm) expression() string { return dayDigits + f.rest + "$" }

// bounds are the lowest number of those years, and the first beyond them.
func (f digitForm) bounds() (low, high int64) {
	scale := int64(math.Pow10(f.digits - 4))
	return 1990 * scale, 2100 * scale
}

// spells is true for a number of this form. Few ages are within the bounds, so few are matched as text.
func (f digitForm) spells(value string) string {
	low, high := f.bounds()
	return fmt.Sprintf("(%[1]s >= %[2]d AND %[1]s < %[3]d AND trunc(%[1]s::numeric)::text ~ '%[4]s')", value, low, high, f.expression())
}

// digitPattern returns the pattern of to_timestamp by which a number spells a time, or "".
func digitPattern(value float64) string {
	for _, form := range digitForms {
		if regexp.MustCompile(form.expression()).MatchString(strconv.FormatFloat(value, 'f', -1, 64)) {
			return form.pattern
		}
	}
	return ""
}

// spellsNoDate has a condition for each form that the unit would read as a time long past: 202603301200 ms lies in 1976.
func (a Age) spellsNoDate() (terms []string) {
	for _, form := range digitForms {
		_, high := form.bounds()
		if year := a.Moment(high).Year(); year < 1990 && (year > 1970 || !a.mayBeUnset) {
			terms = append(terms, "NOT "+form.spells(a.SQL))
		}
	}
	return terms
}

// findDigits returns a finding if most ages of some rows, given as "table WHERE condition", spell dates.
// It counts each value once, so that a common one for "never" cannot outvote the rest.
func (a Age) findDigits(ctx context.Context, db postgres.Querier, rows string) (*Finding, error) {
	var counts []string
	for _, form := range digitForms {
		counts = append(counts, "count(*) FILTER (WHERE "+form.spells("age")+")")
	}
	var values int64
	var votes []int64
	err := db.QueryRow(ctx, fmt.Sprintf("SELECT count(*), ARRAY[%s] FROM (SELECT DISTINCT %[2]s FROM %[3]s AND %[2]s > %[4]d) AS ages(age)",
		strings.Join(counts, ", "), a.SQL, rows, maxSentinel), postgres.Once).Scan(&values, &votes)
	for i, spelled := range votes {
		if spelled > 0 && 2*spelled >= values {
			return new(a.explainDigits(digitForms[i].pattern)), err
		}
	}
	return nil, err
}

func (a Age) explainDigits(pattern string) Finding {
	return Finding{
		Stops:  true,
		Cause:  fmt.Sprintf("the ages of %s look like dates written as %s, which no age_unit reads correctly", a.table, pattern),
		Remedy: fmt.Sprintf("remove age_unit, and convert them with age: {sql: \"to_timestamp(COLUMN::text, '%s')\"}", pattern),
	}
}
