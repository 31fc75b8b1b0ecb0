package age

import (
	"fmt"
	"strconv"
	"time"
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

func (a Age) explainDigits(pattern string) Finding {
	return Finding{
		Stops:  true,
		Cause:  fmt.Sprintf("the ages of %s look like dates written as %s, which no age_unit reads correctly", a.table, pattern),
		Remedy: fmt.Sprintf("remove age_unit, and convert them with age: {sql: \"to_timestamp(COLUMN::text, '%s')\"}", pattern),
	}
}
