package growth

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
)

// These tests cover years, which e2e/operations cannot live through on real tables.

var start = time.Date(2020, 1, 6, 3, 0, 0, 0, time.UTC)

// model is a table whose rows take 100 bytes, and whose file never shrinks unless it has partitions.
type model struct {
	keep int
	// intake is the rows of a day. It is 1,000 if nil.
	intake func(day int) float64
	// staying is the share of rows that are kept when they are old.
	staying float64
	// spare is the empty room at the start, in rows.
	spare float64
	// partition is how many days a partition has, or 0.
	partition int
}

func (m model) live(nights int) (samples []ledger.Sample) {
	random := rand.New(rand.NewPCG(1, 2))
	var arrived []float64
	var rows, dead, kept, removed, oldest float64
	room := m.spare
	for night := range nights {
		intake := 1000.0
		if m.intake != nil {
			intake = m.intake(night)
		}
		arrived, rows = append(arrived, intake), rows+intake
		room = max(room, rows+dead)
		for ; int(oldest) <= night-m.keep && (m.partition == 0 || (night-m.keep+1)%m.partition == 0); oldest++ {
			gone := arrived[int(oldest)] * (1 - m.staying)
			rows, dead, removed, kept = rows-gone, dead+gone, removed+gone, kept+arrived[int(oldest)]-gone
		}
		table := ledger.TableSample{Table: "t", Rows: int64(rows * (1 + 0.002*random.NormFloat64())), Removed: int64(removed), DeadShare: 0.2}
		if m.partition > 0 {
			room, dead, table.DeadShare, table.PartitionBytes = rows, 0, 0, int64(100*intake)*int64(m.partition)
		} else if dead > 0.2*rows {
			dead = 0
		}
		if removed+m.spare > 0 {
			table.RowBytes = 100
		}
		table.Bytes = int64(100 * room)
		samples = append(samples, ledger.Sample{At: start.AddDate(0, 0, night), Tables: []ledger.TableSample{table}, Kept: int64(kept), PeriodSeconds: int64(m.keep) * 86400})
	}
	return samples
}

func forecastOn(samples []ledger.Sample, night int) Forecast {
	return OfTables(samples[max(0, night-int(Span/day)) : night+1])[0]
}

func TestOnEveryNightTheLevelIsRightWithin15Percent(t *testing.T) {
	weekdays := func(day int) float64 { return []float64{1000, 1000, 1000, 1000, 1000, 200, 200}[day%7] }
	for name, m := range map[string]model{
		"a month": {keep: 30}, "a year": {keep: 365}, "three years": {keep: 1095},
		"quiet weekends":        {keep: 90, intake: weekdays},
		"daily partitions":      {keep: 60, partition: 1},
		"monthly partitions":    {keep: 180, partition: 30},
		"room that is not used": {keep: 30, spare: 500_000},
	} {
		t.Run(name, func(t *testing.T) {
			samples := m.live(2*m.keep + 120)
			var peak int64
			for _, s := range samples {
				peak = max(peak, s.Bytes())
			}
			for night := MinDays; night < len(samples); night++ {
				f := forecastOn(samples, night)
				if f.Trend == Unknown && m.partition > 1 && f.Days < MinDays && night < m.keep+2*m.partition {
					continue // it has shrunk for the first time
				}
				require.Contains(t, []Trend{Level, Levelling}, f.Trend, "night %d", night)
				require.InEpsilon(t, peak, f.LevelBytes, 0.15, "night %d", night)
			}
			require.Equal(t, Level, forecastOn(samples, len(samples)-1).Trend)
		})
	}
}

func TestATableWithNoEndInSightIsSaidToGrow(t *testing.T) {
	for name, m := range map[string]model{
		"old rows are kept":                    {keep: 30, staying: 0.5},
		"the intake doubles each three months": {keep: 30, intake: func(day int) float64 { return 1000 * math.Pow(2, float64(day)/90) }},
	} {
		t.Run(name, func(t *testing.T) {
			samples := m.live(300)
			for night := 100; night < len(samples); night++ {
				require.Equal(t, Growing, forecastOn(samples, night).Trend, "night %d", night)
			}
		})
	}
}

func TestTooLittleHistoryIsSaid(t *testing.T) {
	samples := model{keep: 30}.live(40)
	require.Equal(t, Forecast{Table: "t", Trend: Unknown, Bytes: 700_000, Days: 6}, forecastOn(samples, 6))
	require.Empty(t, OfTables(nil))
	for i := 18; i < len(samples); i++ {
		samples[i].Tables[0].Bytes -= 1_500_000 // as after VACUUM FULL
	}
	require.Equal(t, 2, forecastOn(samples, 20).Days)
	require.Equal(t, Unknown, Sum([]Forecast{{Trend: Level}, {Trend: Unknown}}).Trend)
}

func TestADayWhoseRowsAreCountedTwiceDoesNotBendTheForecast(t *testing.T) {
	for _, m := range []model{{keep: 30}, {keep: 30, spare: 20000}, {keep: 5}} {
		sound := forecastOn(m.live(15), 14)
		for night := range 15 {
			samples := m.live(15)
			samples[night].Tables[0].Rows = 2*samples[night].Tables[0].Rows + 2000
			bent := forecastOn(samples, 14)
			require.Equal(t, sound.Trend, bent.Trend, "%+v, night %d", m, night)
			require.InEpsilon(t, sound.LevelBytes, bent.LevelBytes, 0.02, "%+v, night %d", m, night)
		}
	}
}
