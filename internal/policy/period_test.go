package policy

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestParsePeriod(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		text, spelt string
		want        Period
	}{
		{"0", "0", Period{}},
		{"0d", "0", Period{}},
		{"45s", "45s", Period{Rest: 45 * time.Second}},
		{"90min", "90min", Period{Rest: 90 * time.Minute}},
		{"36 hours", "36h", Period{Rest: 36 * time.Hour}},
		{" 30 Days ", "30d", Period{Days: 30}},
		{"2w", "14d", Period{Days: 14}},
		{"18MO", "18mo", Period{Months: 18}},
		{"200 years", "200y", Period{Months: 2400}},
	} {
		period, err := ParsePeriod(test.text)
		require.NoError(t, err)
		require.Equal(t, test.want, period)
		require.Equal(t, test.spelt, period.String())
		require.Equal(t, test.spelt == "0", period.IsZero())
	}
	for text, want := range map[string]string{
		"": "not a period", "d": "not a period", "1.5d": "not a period", "1d12h": "not a period", "1,000d": "not a period",
		"30": "no unit", "30M": "minutes or months", "-1d": "negative", "5ms": "use s, min", "3 daays": `did you mean "days"?`,
		"201y": "too long", "73051d": "too long", "9223372037s": "too long", "99999999999999999999h": "too long",
	} {
		_, err := ParsePeriod(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestBeforeAgreesWithPostgreSQL(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		// Around the ends of months, in a zone whose date is often not UTC's.
		from := time.Date(2019+random.IntN(6), time.Month(1+random.IntN(12)), 2-random.IntN(5),
			random.IntN(24), 30, 0, 1000, time.FixedZone("", 11*3600))
		period := Period{Months: random.IntN(50), Days: random.IntN(40), Rest: time.Duration(random.IntN(50)) * time.Hour}
		var want time.Time
		require.NoError(t, db.Pool.QueryRow(t.Context(),
			`select ($1::timestamptz at time zone 'UTC') - make_interval(months => $2, days => $3, secs => $4)`,
			from, period.Months, period.Days, period.Rest.Seconds()).Scan(&want))
		require.Equal(t, want, period.Before(from), "%s before %s", period, from)
	}
}
