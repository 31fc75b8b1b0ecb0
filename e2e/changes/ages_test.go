package changes

import (
	"fmt"
	"time"
)

// Ages are in days before the trial began. They lie far from each period, so no verdict depends on the clock.
var (
	periods = []int{30, 200}
	rowAges = []int{2, 100, 400, 400, 600, 600, 800}
	// partitionBounds leave one partition, from 500 to 450, always empty.
	partitionBounds = []int{700, 500, 450, 300, 50}
)

// ageKind is one way to store an age.
type ageKind struct {
	sqlType string
	// keys are what a rule must say about it.
	keys    string
	literal func(time.Time) string
	// unset are the values that mean "not yet".
	unset []string
	// toInstant converts a column, given as %s, to timestamptz.
	toInstant string
}

func formatted(layout string) func(time.Time) string {
	return func(at time.Time) string { return "'" + at.UTC().Format(layout) + "'" }
}

var (
	unsetTimes = []string{"'-infinity'", "'0001-01-01 12:00Z'", "'1969-12-31 12:00Z'", "'1970-01-01 00:00Z'", "'1970-01-20 12:00Z'"}

	// A restore converts a retyped time in the rule's zone, or else in UTC. So the rules and the migrations all use UTC.
	instant   = &ageKind{"timestamptz", "", formatted(time.RFC3339), unsetTimes, "%s"}
	localTime = &ageKind{"timestamp", "time_zone: UTC", formatted(time.DateTime), unsetTimes, "%s AT TIME ZONE 'UTC'"}
	day       = &ageKind{"date", "time_zone: UTC", formatted(time.DateOnly), unsetTimes, "%s::timestamp AT TIME ZONE 'UTC'"}
	seconds   = &ageKind{"bigint", "age_unit: s", func(at time.Time) string { return fmt.Sprint(at.Unix()) },
		[]string{"0", "-1", "1"}, "to_timestamp(%s)"}
	// The last unset value is a time of 2025 in seconds, as an application with the wrong unit writes it.
	milliseconds = &ageKind{"bigint", "age_unit: ms", func(at time.Time) string { return fmt.Sprint(at.UnixMilli()) },
		[]string{"0", "-1", "1750000000"}, "to_timestamp(%s / 1000.0)"}

	uuid7 = &ageKind{"uuid", "age_unit: uuidv7", func(at time.Time) string { return fmt.Sprintf("'%012x70008000000000000000'", at.UnixMilli()) },
		[]string{"'00000000000070008000000000000000'"},
		`CASE WHEN substr(%[1]s::text, 15, 1) = '7' THEN to_timestamp(('x' || left(replace(%[1]s::text, '-', ''), 12))::bit(48)::bigint / 1000.0) END`}
	snowflake = &ageKind{"bigint", "age_unit: snowflake\n    age_epoch: 1420070400000",
		func(at time.Time) string { return fmt.Sprint((at.UnixMilli() - 1420070400000) << 22) }, []string{"0", "-1", "1750000000"},
		"to_timestamp(CASE WHEN %[1]s > 2e9 THEN ((%[1]s >> 22) + 1420070400000) / 1000.0 ELSE 0 END)"}

	ageKinds = []*ageKind{instant, instant, localTime, day, seconds, milliseconds}
)

// randomUUID is of version 4. Read as one of version 7, it would be from 2009.
const randomUUID = "'01250000000040008000000000000000'"

func (tr *trial) daysAgo(kind *ageKind, days int) string {
	return kind.literal(tr.began.AddDate(0, 0, -days))
}
