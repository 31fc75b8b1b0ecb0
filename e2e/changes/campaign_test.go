// Package changes runs ebb night after night on a random database that keeps changing, and judges
// each night by a model of its own. See docs/testing.md.
package changes

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

// trialsAtOnce is above the usual -parallel, because a trial mostly waits for its paced runs.
const trialsAtOnce = 4

func TestChanges(t *testing.T) {
	first, last, nights := seedsAndNights(t)
	only := os.Getenv("EBB_CHANGES_ONLY")
	deck := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return !strings.Contains(c.name, only) })
	require.NotEmpty(t, deck, "EBB_CHANGES_ONLY is in no change's name")

	seen := &ebbtest.Tally{}
	var trials sync.WaitGroup
	slots := make(chan struct{}, trialsAtOnce)
	for seed := first; seed <= last; seed++ {
		slots <- struct{}{}
		trials.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { newTrial(t, uint64(seed), deck, seen).live(nights) })
		})
	}
	trials.Wait()
	t.Logf("%d trials:\n%s", last-first+1, seen)
	// One seed may miss by chance. A campaign that always does has stopped testing what it claims to.
	if last-first >= 2 && nights >= 4 && !t.Failed() {
		require.NotZero(t, seen.Counts()[landed], "no change landed in mid-run")
		for _, name := range []string{clonesRefused, takeOvers, rowsRestored} {
			require.NotZero(t, seen.Counts()[name], "there were no %s", name)
		}
		for _, k := range slices.Concat(hands...) {
			require.False(t, first == 1 && seen.Counts()[k.atWork()] == 0, "there were no %s", k.atWork())
		}
	}
}

func seedsAndNights(t *testing.T) (first, last, nights int) {
	first, last = ebbtest.Seeds(t, "EBB_CHANGES_SEEDS")
	return first, last, ebbtest.Setting(t, "EBB_CHANGES_NIGHTS", 4)
}
