// Package campaign runs every kind of job under writers and seeded faults, and then judges the
// tables and the files. See docs/testing.md.
package campaign

import (
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

func TestCampaign(t *testing.T) {
	t.Parallel()
	first, last := ebbtest.Seeds(t, "EBB_CAMPAIGN_SEEDS")
	each := ebbtest.Setting(t, "EBB_CAMPAIGN_FAULTS", 7)
	only, err := regexp.Compile(os.Getenv("EBB_CAMPAIGN_ONLY"))
	require.NoError(t, err, "EBB_CAMPAIGN_ONLY is a regular expression")

	atOnce := ebbtest.Setting(t, "EBB_CAMPAIGN_AT_ONCE", 4)
	require.Positive(t, atOnce, "EBB_CAMPAIGN_AT_ONCE is the most trials that run at a time")

	// Trials often wait for timeouts, so more run at once than -parallel allows.
	var faults, work ebbtest.Tally
	var trials errgroup.Group
	trials.SetLimit(atOnce)
	for seed := first; seed <= last; seed++ {
		trials.Go(func() error {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				trial := newTrial(t, uint64(seed))
				defer faults.AddAll(&trial.faults)
				defer work.AddAll(&trial.work)
				kinds := trial.kinds(only)
				require.NotEmpty(t, kinds, "EBB_CAMPAIGN_ONLY matches no fault that suits this seed's storage")
				elapsed := func() time.Duration { return time.Since(trial.began).Round(time.Second) }
				ready := elapsed()
				trial.suffer(kinds, each)
				suffered := elapsed()
				trial.recover()
				t.Logf("ready at %s, faults until %s, recovered at %s", ready, suffered, elapsed())
				if trial.subscriber != nil {
					trial.checkSubscriber()
				}
				trial.check()
			})
			return nil
		})
	}
	require.NoError(t, trials.Wait())
	t.Logf("%d faults in %d trials:\n%s\nmeanwhile:\n%s", faults.Total(), last-first+1, &faults, &work)
}
