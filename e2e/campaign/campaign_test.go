// Package campaign runs every kind of job under writers and seeded faults, and then judges the
// tables and the files. See docs/testing.md.
package campaign

import (
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

// longRun is the number of faults from which chance no longer decides their mix.
const longRun = 500

func TestCampaign(t *testing.T) {
	t.Parallel()
	first, last := ebbtest.Seeds(t, "EBB_CAMPAIGN_SEEDS")
	each := ebbtest.Setting(t, "EBB_CAMPAIGN_FAULTS", 7)
	only, err := regexp.Compile(os.Getenv("EBB_CAMPAIGN_ONLY"))
	require.NoError(t, err, "EBB_CAMPAIGN_ONLY is a regular expression")

	atOnce := ebbtest.Setting(t, "EBB_CAMPAIGN_AT_ONCE", 3)
	require.Positive(t, atOnce, "EBB_CAMPAIGN_AT_ONCE is the most trials that run at a time")

	// Trials often wait for timeouts, so more run at once than -parallel allows.
	var kinds, groups, settings, met, work ebbtest.Tally
	var trials errgroup.Group
	trials.SetLimit(atOnce)
	for seed := first; seed <= last; seed++ {
		trials.Go(func() error {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				trial := newTrial(t, uint64(seed))
				defer func() {
					kinds.AddAll(&trial.faults)
					groups.AddAll(&trial.groups)
					settings.Add(trial.setting(), trial.faults.Total())
					met.AddAll(&trial.met)
					work.AddAll(&trial.work)
				}()
				lanes := trial.lanes(only)
				require.NotEmpty(t, lanes, "EBB_CAMPAIGN_ONLY matches no fault that suits this seed")
				elapsed := func() time.Duration { return time.Since(trial.began).Round(time.Second) }
				ready := elapsed()
				trial.suffer(lanes, each)
				suffered := elapsed()
				trial.recover()
				t.Logf("%s: ready at %s, %d faults until %s, recovered at %s", trial.setting(), ready, trial.faults.Total(), suffered, elapsed())
				if trial.subscriber != nil {
					trial.checkSubscriber()
				}
				trial.check()
			})
			return nil
		})
	}
	require.NoError(t, trials.Wait())
	t.Logf("%d faults in %d trials:\n%s\nby group:\n%s\nby setting:\n%s\nwhile a command was at work:\n%s\nmeanwhile:\n%s",
		kinds.Total(), last-first+1, &kinds, &groups, &settings, &met, &work)
	if only.String() == "" && kinds.Total() >= longRun {
		assert.LessOrEqual(t, 4*groups.Counts()[cuts], kinds.Total(), "more than a quarter of the faults are cut connections")
		for _, group := range []string{crashes, cuts, statements, stores, changes, slips, interplay, steering} {
			assert.Positive(t, groups.Counts()[group], "none of the faults is among the %s", group)
		}
		for _, job := range everyJob {
			assert.Positive(t, met.Counts()[job], "no fault met ebb %s", job)
		}
	}
}
