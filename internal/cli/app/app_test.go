package app

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

func TestExitStatuses(t *testing.T) {
	for err, want := range map[error]int{
		nil: 0, errors.New("broken"): 1, BadCallf("wrong"): 2, policy.Position{}.Errorf("wrong"): 2,
		&starter.Refusal{Reason: "no"}: 2, context.Canceled: 3, ExitFor(job.StatusUnfinished): 3,
	} {
		require.Equal(t, want, (&App{Stderr: io.Discard}).Exit(err), err)
	}
}

func TestAnInterruptLeavesOrCancelsTheWork(t *testing.T) {
	interrupt, stop := context.WithCancel(t.Context())
	stop()
	var said strings.Builder
	a, cancelled := &App{Stderr: &said}, make(chan struct{})
	work := Work{
		Leaving: "it goes on",
		Refresh: func(context.Context, *report.Progress) error { return nil },
		Wait: func(context.Context) error {
			<-cancelled
			return io.EOF
		},
	}
	require.Equal(t, ExitUnfinished, a.Follow(interrupt, Cluster{}, work))
	require.Equal(t, "it goes on\n", said.String())

	work.Cancel = func(context.Context, *report.Progress) error {
		close(cancelled)
		return nil
	}
	require.Equal(t, io.EOF, a.Follow(interrupt, Cluster{}, work))
}
