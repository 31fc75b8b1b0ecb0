package age

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// ageOf reads the SQL "at" as an age.
func ageOf(t *testing.T, typeOID uint32, source policy.Age) Age {
	source.Expression = &policy.Fragment{SQL: "at"}
	a, err := OfExpression(&catalog.Table{}, typeOID, source)
	require.NoError(t, err)
	return a
}

func TestNoValueBelowTheLimitLiesAtOrAfterTheCutoff(t *testing.T) {
	ages := []Age{
		ageOf(t, pgtype.TimestamptzOID, policy.Age{}),
		ageOf(t, pgtype.DateOID, policy.Age{TimeZone: "America/Denver"}),
		ageOf(t, pgtype.TimestampOID, policy.Age{TimeZone: "Asia/Tokyo"}),
		ageOf(t, pgtype.Int8OID, policy.Age{Unit: time.Second}),
		ageOf(t, pgtype.Int8OID, policy.Age{Unit: time.Nanosecond}),
		ageOf(t, pgtype.Int8OID, policy.Age{Key: policy.Snowflake, Epoch: 1_420_070_400_000, Shift: 22}),
		ageOf(t, pgtype.UUIDOID, policy.Age{Key: policy.UUIDv7}),
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		cutoff := time.UnixMicro(1_500_000_000_000_000 + random.Int64N(5e14))
		for i, a := range ages {
			limit := a.Limit(cutoff)
			require.True(t, a.Moment(limit-1).Before(cutoff), "age %d at %s", i, cutoff)
			require.WithinDuration(t, cutoff, a.Moment(limit), 25*time.Hour, "age %d", i)
		}
	}
}

func TestWhichNumbersAreAges(t *testing.T) {
	db := pgtest.New(t)
	for _, c := range []struct {
		unit    time.Duration
		expires bool
		value   string
		isAge   bool
	}{
		{time.Millisecond, false, "1774872000000", true},
		{time.Millisecond, false, "1774872000", false},
		{time.Millisecond, true, "1774872000", true},
		{time.Millisecond, false, "202603301200", false},
		{time.Millisecond, true, "202603301200", false},
		{time.Millisecond, false, "202613301200", true},
		{time.Microsecond, true, "20260330120000", false},
		{time.Nanosecond, true, "20260330120000123", false},
		{time.Second, false, "2034010100", true},
		{time.Second, false, "0", false},
	} {
		isSet := ageOf(t, pgtype.Int8OID, policy.Age{Unit: c.unit, UnsetExpires: c.expires}).IsSet()
		found := db.Int(fmt.Sprintf("SELECT count(*) FROM (VALUES (%s::bigint)) AS t(at) WHERE %s", c.value, isSet))
		require.Equal(t, c.isAge, found == 1, "%+v", c)
	}
}

func TestExamineNamesWhatIsWrongWithNumbers(t *testing.T) {
	db := pgtest.New(t)
	const moment = "now() - n * interval '1 h'"
	for value, remedy := range map[string]string{
		"extract(epoch FROM " + moment + ")":                "",
		"extract(epoch FROM " + moment + ") * 1000":         "write age_unit: ms",
		"to_char(" + moment + ", 'YYYYMMDDHH24')::bigint":   "'YYYYMMDDHH24'",
		"to_char(" + moment + ", 'YYYYMMDDHH24MI')::bigint": "'YYYYMMDDHH24MI'",
	} {
		rows := "(SELECT (" + value + ")::bigint AS at FROM generate_series(1, 100) n) AS t WHERE true"
		findings, err := ageOf(t, pgtype.Int8OID, policy.Age{Unit: time.Second}).Examine(t.Context(), db.Pool, rows)
		require.NoError(t, err)
		if remedy == "" {
			require.Empty(t, findings)
			continue
		}
		require.Contains(t, FirstStop(findings).Remedy, remedy)
	}
}
