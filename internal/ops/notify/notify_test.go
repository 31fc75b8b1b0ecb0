package notify

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

var everything = []policy.Webhook{{URLEnv: "CHAT", On: []policy.Event{policy.EventFailed, policy.EventUnfinished, policy.EventBehind}}}

func ofRun(id string, report job.Report) Facts { return Facts{ID: id, Notice: Notice{Report: &report}} }

func TestAMessageOfThousandsOfRulesIsSmallAndLeadsWithTheFailure(t *testing.T) {
	t.Parallel()
	report := job.Report{Status: job.StatusFailed}
	for n := range 3000 {
		report.Rules = append(report.Rules, job.RuleReport{Rule: fmt.Sprint("r", n), Status: job.StatusUnfinished, Reason: strings.Repeat("why ", 500)})
	}
	report.Rules[2999].Status = job.StatusFailed
	body := Compose(ofRun("1", report), everything, ledger.Troubles{})[0].Body
	require.True(t, strings.HasPrefix(strings.Split(body.Text, "\n")[1], "Rule r2999 failed"))
	require.Equal(t, "r2999", body.Report.Rules[0].Rule)
	require.Equal(t, 3000, len(body.Report.Rules)+body.Report.RulesLeftOut)
	encoded, err := json.Marshal(body)
	require.NoError(t, err)
	require.Less(t, len(encoded), 100_000)
}

func TestARetrySaysTheSameAndALaterRunDoesNot(t *testing.T) {
	t.Parallel()
	troubles := ledger.Troubles{}
	unsettled := job.Report{Status: job.StatusUnfinished, Notes: []string{"the bucket is away"}, Rules: []job.RuleReport{{Rule: "a", Status: job.StatusCompleted}}}
	require.Contains(t, Compose(ofRun("1", unsettled), everything, troubles)[0].Body.Text, "the bucket is away")
	good := job.Report{Status: job.StatusCompleted, Rules: unsettled.Rules}
	for range 2 {
		require.Equal(t, []policy.Event{Recovered}, Compose(ofRun("2", good), everything, troubles)[0].Body.Events)
	}
	require.Empty(t, Compose(ofRun("3", good), everything, troubles))
}
