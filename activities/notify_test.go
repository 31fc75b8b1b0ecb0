package activities

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/internal/ops/notify"
)

func TestTemporalHearsWhetherAndWhenToPostAgain(t *testing.T) {
	t.Parallel()
	busy, _ := errors.AsType[*temporal.ApplicationError](withRetryAdvice(&notify.Refusal{Status: 429, RetryAfter: time.Minute}))
	require.False(t, busy.NonRetryable())
	require.Equal(t, time.Minute, busy.NextRetryDelay())
	gone, _ := errors.AsType[*temporal.ApplicationError](withRetryAdvice(&notify.Refusal{Status: 410}))
	require.True(t, gone.NonRetryable())
}
