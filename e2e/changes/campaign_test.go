// Package changes runs ebb night after night on a random database that keeps changing, and judges
// each night by a model of its own. See docs/testing.md.
package changes

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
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
	first, last, nights := seedsAndNights(t, "1")
	only := os.Getenv("EBB_CHANGES_ONLY")
	deck := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return !strings.Contains(c.name, only) })
	require.NotEmpty(t, deck, "EBB_CHANGES_ONLY is in no change's name")

	seen := &tally{counts: map[string]int{}}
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
		require.NotZero(t, seen.counts[landed], "no change landed in mid-run")
		for _, name := range []string{clonesRefused, takeOvers, rowsRestored} {
			require.NotZero(t, seen.counts[name], "there were no %s", name)
		}
		for _, k := range slices.Concat(hands...) {
			require.False(t, first == 1 && seen.counts[k.atWork()] == 0, "there were no %s", k.atWork())
		}
	}
}

func seedsAndNights(t *testing.T, usualSeeds string) (first, last, nights int) {
	from, to, _ := strings.Cut(cmp.Or(os.Getenv("EBB_CHANGES_SEEDS"), usualSeeds), "-")
	first, last = number(t, from), number(t, cmp.Or(to, from))
	require.LessOrEqual(t, first, last, "write EBB_CHANGES_SEEDS as 7 or 1-40")
	return first, last, number(t, cmp.Or(os.Getenv("EBB_CHANGES_NIGHTS"), "4"))
}

func number(t *testing.T, text string) int {
	n, err := strconv.ParseUint(text, 10, 16)
	require.NoError(t, err, "a campaign's seeds and nights are whole numbers")
	return int(n)
}

// tally counts, by name, what happened in all trials.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[name] += n
}

func (t *tally) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%7d  %s\n", t.counts[name], name)
	}
	return text.String()
}
