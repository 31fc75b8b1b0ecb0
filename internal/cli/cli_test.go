package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBadCallsAreRefusedBeforeAnythingIsOpened(t *testing.T) {
	for call, want := range map[string]string{
		"hold ad": "unknown command", "stage lod": "unknown command", "stage compose": "pool", "run --window 0": "--window",
		"restore --rule orders": "say what to restore", "migrate --store nope": "there is no store", "runs --limit 0": "--limit",
	} {
		var stdout, stderr strings.Builder
		require.Equal(t, 2, Main(strings.Fields(call), nil, &stdout, &stderr), call)
		require.Contains(t, stderr.String(), want, call)
		require.Empty(t, stdout.String(), call)
	}
}
