package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func parseSchedule(keys string) (*Policy, error) {
	return Parse("ebb.yaml", []byte(`rules:
  - {name: first, table: a, age: at, keep: 1d, action: delete}
  - {name: second, table: b, age: at, keep: 1d, action: delete, after: first}
schedules:
  - {name: nightly, `+keys+`}`))
}

func TestMistakesInASchedule(t *testing.T) {
	t.Parallel()
	for keys, message := range map[string]string{
		`window: 4h`:                         "has no cron",
		`cron: "0 2 * *"`:                    "cannot be read",
		`cron: "0 25 * * *"`:                 "cannot be read",
		`cron: "TZ=UTC"`:                     "give it as time_zone",
		`cron: "@every 0s"`:                  "no usable interval",
		`cron: "0 0 30 2 *"`:                 "would never run",
		`cron: "0 0 * * 6", skip: sat`:       "would never run",
		`cron: "@daily", skip: [sundy]`:      `did you mean "sunday"`,
		`cron: "@daily", skip: [2027-02-30]`: "a date like",
		`cron: "@daily", start: soon`:        "is not a time",
		`cron: "@daily", window: 0`:          "cannot be a window",
		`cron: "@daily", time_zone: Berlin`:  "unknown time zone",
		`cron: "@daily", rules: []`:          "rules is empty",
		`cron: "@daily", rules: [frist]`:     `did you mean "first"`,
		`cron: "@daily", rules: [second]`:    "which is left out",
		`cron: "@daily", windw: 1h`:          `did you mean "window"`,
	} {
		_, err := parseSchedule(keys)
		require.ErrorContains(t, err, message, keys)
		require.ErrorContains(t, err, "ebb.yaml:5: ", keys)
	}
}

func TestTimetable(t *testing.T) {
	t.Parallel()
	sunday := time.Date(2027, 1, 10, 12, 0, 0, 0, time.UTC)
	for keys, want := range map[string]struct {
		previous, next string
		gap            time.Duration
	}{
		`cron: "0 2 * * *", time_zone: Asia/Tokyo`:                {"2027-01-09 17:00:00", "2027-01-10 17:00:00", day},
		`cron: "* * * * *", skip: [saturday, Sunday, 2027-01-11]`: {"2027-01-08 23:59:00", "2027-01-12 00:00:00", time.Minute},
		`cron: "5,20 9-17 * * 1-5"`:                               {"2027-01-08 17:20:00", "2027-01-11 09:05:00", 63*time.Hour + 45*time.Minute},
		`cron: "@monthly", start: 2027-02-01`:                     {"0001-01-01 00:00:00", "2027-02-01 00:00:00", 31 * day},
		`cron: "@every 6h"`:                                       {"2027-01-10 12:00:00", "2027-01-10 18:00:00", 6 * time.Hour},
	} {
		p, err := parseSchedule(keys)
		require.NoError(t, err)
		s := p.Schedules[0]
		require.Equal(t, want.previous, s.Previous(sunday).UTC().Format(time.DateTime), keys)
		require.Equal(t, want.next, s.Next(sunday).UTC().Format(time.DateTime), keys)
		require.Equal(t, want.gap, s.Gap(), keys)
	}
}
