package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/calls"
	"github.com/ebb/ebb/job"
)

// busyTries is how often a rotation starts over when open transactions have kept it out for half a minute.
const busyTries = 10

// rotatePairs rotates the chosen pairs side by side. One pair's failure stops no other.
func rotatePairs(ctx workflow.Context, request job.RotateRequest) (job.RotateReport, error) {
	var pairs []policy.Pair
	if err := execute(ctx, "choose the pairs", do.ChoosePairs, request).Get(ctx, &pairs); err != nil {
		return job.RotateReport{}, cause(err)
	}
	report := job.RotateReport{Pairs: make([]job.Rotation, len(pairs))}
	errs := make([]error, len(pairs))
	group := workflow.NewWaitGroup(ctx)
	for i, pair := range pairs {
		group.Go(ctx, func(ctx workflow.Context) { report.Pairs[i], errs[i] = rotateInTurn(ctx, pair, request.Wait) })
	}
	group.Wait(ctx)
	return report, cause(cmp.Or(errs...))
}

// rotateInTurn sleeps until the pair's turn if it comes early, and gives way if another job takes that turn.
func rotateInTurn(ctx workflow.Context, pair policy.Pair, alwaysWait bool) (job.Rotation, error) {
	var awaited time.Time
	for {
		outcome, err := tryRotation(ctx, pair)
		taken := !awaited.IsZero() && !awaited.Equal(outcome.Next)
		if err != nil || outcome.Rotated || taken || !alwaysWait && outcome.Early > pair.Period/10 {
			return outcome.Rotation, err
		}
		awaited = outcome.Next
		if err := workflow.Sleep(ctx, outcome.Early); err != nil {
			return outcome.Rotation, err
		}
	}
}

func tryRotation(ctx workflow.Context, pair policy.Pair) (outcome calls.Outcome, err error) {
	for range busyTries {
		err = execute(ctx, fmt.Sprintf("rotate the %s of %s", pair.Kind, pair.Client), do.Rotate, pair.Client, pair.Kind).Get(ctx, &outcome)
		if status, _ := outcomeOf(err); status != job.StatusUnfinished {
			break
		}
	}
	return outcome, err
}
