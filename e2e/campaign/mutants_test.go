//go:build mutants

package campaign

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestMutants builds a campaign with one safeguard taken out, and requires the checker to find the damage.
func TestMutants(t *testing.T) {
	for name, m := range mutants {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test := exec.CommandContext(t.Context(), "go", "test", "-overlay", m.overlay(t), "-vet=off", "-count=1", "-run", "TestCampaign|TestChanges", m.judge.folder)
			test.Env = append(os.Environ(), m.judge.env...)
			output, _ := test.CombinedOutput()
			found := strings.Join(regexp.MustCompile(violated+".*").FindAllString(string(output), -1), "\n")
			require.Contains(t, found, m.damage, "the mutant went unnoticed:\n%s", output)
			t.Log("\n" + found)
		})
	}
}
