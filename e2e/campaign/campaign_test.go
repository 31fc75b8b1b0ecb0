// Package campaign runs every kind of job under writers and seeded faults, and then judges the
// tables and the files. See docs/testing.md.
package campaign

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

func TestCampaign(t *testing.T) {
	t.Parallel()
	from, to, _ := strings.Cut(cmp.Or(os.Getenv("EBB_CAMPAIGN_SEEDS"), "1"), "-")
	first, last := number(t, from), number(t, cmp.Or(to, from))
	require.LessOrEqual(t, first, last, "write EBB_CAMPAIGN_SEEDS as 7 or 1-12")
	each := number(t, cmp.Or(os.Getenv("EBB_CAMPAIGN_FAULTS"), "7"))
	only, err := regexp.Compile(os.Getenv("EBB_CAMPAIGN_ONLY"))
	require.NoError(t, err, "EBB_CAMPAIGN_ONLY is a regular expression")

	atOnce := number(t, cmp.Or(os.Getenv("EBB_CAMPAIGN_AT_ONCE"), "4"))
	require.Positive(t, atOnce, "EBB_CAMPAIGN_AT_ONCE is the most trials that run at a time")

	// Trials often wait for timeouts, so more run at once than -parallel allows.
	var faults, work tally
	var trials errgroup.Group
	trials.SetLimit(atOnce)
	for seed := first; seed <= last; seed++ {
		trials.Go(func() error {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				trial := newTrial(t, uint64(seed))
				defer faults.addAll(&trial.faults)
				defer work.addAll(&trial.work)
				kinds := trial.kinds(only)
				require.NotEmpty(t, kinds, "EBB_CAMPAIGN_ONLY matches no fault that suits this seed's storage")
				elapsed := func() time.Duration { return time.Since(trial.began).Round(time.Second) }
				ready := elapsed()
				trial.suffer(kinds, each)
				suffered := elapsed()
				trial.recover()
				t.Logf("ready at %s, faults until %s, recovered at %s", ready, suffered, elapsed())
				trial.check()
			})
			return nil
		})
	}
	require.NoError(t, trials.Wait())
	t.Logf("%d faults in %d trials:\n%s\nmeanwhile:\n%s", faults.total(), last-first+1, &faults, &work)
}

func number(t *testing.T, text string) int {
	n, err := strconv.ParseUint(text, 10, 16)
	require.NoError(t, err, "a campaign's seeds and faults are whole numbers")
	return int(n)
}

// tally counts by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name] += n
}

func (t *tally) snapshot() map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.counts)
}

func (t *tally) addAll(other *tally) {
	for name, n := range other.snapshot() {
		t.add(name, n)
	}
}

func (t *tally) total() (sum int) {
	for _, n := range t.snapshot() {
		sum += n
	}
	return sum
}

func (t *tally) String() string {
	var text strings.Builder
	counts := t.snapshot()
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%7d  %s\n", counts[name], name)
	}
	return text.String()
}
