package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/calls"
	"github.com/ebb/ebb/job"
)

func (f *fake) hasPairs(clients ...string) {
	f.on("ChoosePairs", func() (pairs []policy.Pair, _ error) {
		for _, client := range clients {
			pairs = append(pairs, policy.Pair{Client: client, Kind: "ids", Period: 10 * time.Hour})
		}
		return pairs, nil
	})
}

func TestAnEarlyRotationWaitsOnlyForItsOwnTurn(t *testing.T) {
	turn := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	early := func(by time.Duration, next time.Time) calls.Outcome {
		return calls.Outcome{Rotation: job.Rotation{Next: next}, Early: by}
	}
	rotated := calls.Outcome{Rotation: job.Rotation{Rotated: true}}
	for name, c := range map[string]struct {
		wait    bool
		answers []calls.Outcome
		slept   time.Duration
	}{
		"on time":                  {false, []calls.Outcome{rotated}, 0},
		"a little early":           {false, []calls.Outcome{early(time.Hour, turn), rotated}, time.Hour},
		"far too early":            {false, []calls.Outcome{early(2*time.Hour, turn)}, 0},
		"told to wait":             {true, []calls.Outcome{early(2*time.Hour, turn), rotated}, 2 * time.Hour},
		"another job had the turn": {true, []calls.Outcome{early(time.Hour, turn), early(10*time.Hour, turn.Add(10*time.Hour))}, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake()
			f.hasPairs("shop")
			f.on("Rotate", func() (calls.Outcome, error) { return c.answers[f.record("Rotate")-1], nil })
			began := f.Now()
			f.ExecuteWorkflow(job.RotateJob, job.RotateRequest{Wait: c.wait})
			var report job.RotateReport
			require.NoError(t, f.GetWorkflowResult(&report))
			require.Equal(t, []job.Rotation{c.answers[len(c.answers)-1].Rotation}, report.Pairs)
			require.Equal(t, c.slept, f.Now().Sub(began).Round(time.Hour), "simulated time")
		})
	}
}

func TestABusyPairIsTriedAgainAndStopsNoOther(t *testing.T) {
	f := newFake()
	f.hasPairs("busy", "free")
	f.on("Rotate", func(client string) (calls.Outcome, error) {
		f.record("%s", client)
		if client == "busy" {
			return calls.Outcome{}, final(activities.ErrorUnfinished, "locked")
		}
		return calls.Outcome{Rotation: job.Rotation{Rotated: true}}, nil
	})
	f.ExecuteWorkflow(job.RotateJob, job.RotateRequest{})
	_ = requireFailure(t, f.GetWorkflowError(), activities.ErrorUnfinished, "locked")
	require.Len(t, f.called("busy"), busyTries)
	require.Len(t, f.called("free"), 1)
}
