//go:build mutants

package campaign

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestMutants runs a test with one safeguard taken out, and requires it to find the damage.
func TestMutants(t *testing.T) {
	overlay := writeOverlay(t)
	dir := t.TempDir()
	for name, m := range mutants {
		t.Run(name, func(t *testing.T) {
			folder, program := inRepository(t, m.folder), filepath.Join(dir, strings.ReplaceAll(m.folder, "/", "-")+".test")
			if _, err := os.Stat(program); err != nil {
				built, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-tags=nocloud", "-overlay", overlay, "-vet=off", "-o", program, folder).CombinedOutput()
				require.NoError(t, err, "%s", built)
			}
			t.Parallel()
			test := exec.CommandContext(t.Context(), program, "-test.run=^"+m.test+"$", "-test.timeout=10m")
			test.Dir, test.Env = folder, slices.Concat(os.Environ(), m.env, []string{mutantVariable + "=" + name})
			output, err := test.CombinedOutput()
			require.True(t, err != nil && m.damage.Match(output), "the mutant went unnoticed, or did other damage than %s:\n%s", m.damage, output)
			t.Logf("%s", m.damage.Find(output))
		})
	}
}
