package pace

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	testMaxRows = 50_000
	testTimeout = 5 * time.Second
)

// server simulates what batches cost. Each varies by a fifth, and one in fifty meets a hiccup.
type server struct {
	fixed, perUnit time.Duration
	random         *rand.Rand
}

// run returns the size of each batch that succeeded.
func (v server) run(size *Size, batches int) (sizes []int) {
	for range batches {
		units := size.Units(testMaxRows)
		took := time.Duration(float64(v.fixed+time.Duration(units)*v.perUnit) * (0.8 + 0.4*v.random.Float64()))
		if v.random.IntN(50) == 0 {
			took += time.Second
		}
		if took > testTimeout && units > 1 {
			size.TimedOut(units)
			continue
		}
		size.Observe(int64(units), int64(units), took)
		sizes = append(sizes, units)
	}
	return sizes
}

func median(sizes []int) int { return slices.Sorted(slices.Values(sizes))[len(sizes)/2] }

func TestSizeSettlesWhereTheRowsTakeTheirShareOfTheTime(t *testing.T) {
	const ms, us = time.Millisecond, time.Microsecond
	for name, c := range map[string]struct {
		fixed, perUnit time.Duration
		want           int
	}{
		"near and quick":         {2 * ms, us, testMaxRows},
		"slow rows":              {2 * ms, 10 * ms, 25},
		"very slow rows":         {2 * ms, 800 * ms, 1},
		"just within the target": {240 * ms, 20 * us, 12_000},
		"slow statement trigger": {300 * ms, 20 * us, 15_000},
		"far away":               {600 * ms, us, testMaxRows},
		"far away and slow rows": {400 * ms, 10 * ms, 40},
		"very far away":          {2000 * ms, 100 * us, 10_000},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(30) {
				sizes := server{c.fixed, c.perUnit, rand.New(rand.NewPCG(seed, 0))}.run(&Size{}, 2000)[20:]
				for stretch := range slices.Chunk(sizes[:len(sizes)/150*150], 150) {
					require.GreaterOrEqual(t, median(stretch), c.want/2, "seed %d", seed)
					require.LessOrEqual(t, median(stretch), c.want*3/2, "seed %d", seed)
				}
				require.LessOrEqual(t, slices.Max(sizes), 8*c.want, "seed %d", seed)
			}
		})
	}
}

func TestSizeFollowsCostsThatChange(t *testing.T) {
	for seed := range uint64(30) {
		random, size := rand.New(rand.NewPCG(seed, 0)), &Size{}
		slowRows := server{time.Millisecond, 500 * time.Millisecond, random}
		slowTrigger := server{300 * time.Millisecond, 20 * time.Microsecond, random}
		require.Equal(t, 1, median(slowRows.run(size, 100)), "seed %d", seed)
		require.Greater(t, median(slowTrigger.run(size, 200)), 7000, "seed %d", seed)
		require.Equal(t, 1, median(slowRows.run(size, 100)), "seed %d", seed)
	}
}

func TestAProbeGivesWayToRowsThatShareOneAge(t *testing.T) {
	var size Size
	before := size.Units(testMaxRows)
	size.Observe(int64(before), int64(before), Target)
	require.Less(t, size.Units(testMaxRows), before)
	require.True(t, size.Grow(testMaxRows))
	require.Equal(t, before, size.Units(testMaxRows))
}
