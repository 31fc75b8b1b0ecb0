package ebbtest

import (
	"os"
	"testing"
)

// Long leaves out a costly test unless EBB_LONG is set, which keeps the usual suite short enough for CI.
func Long(t *testing.T) {
	t.Helper()
	if os.Getenv("EBB_LONG") == "" {
		t.Skip("set EBB_LONG=1 to run this test")
	}
}
