//go:build mutants

package campaign

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// campaign is a package whose tests judge a mutant, and their settings.
type campaign struct {
	folder string
	env    []string
}

func faultCampaign(only, faults string) campaign {
	return campaign{".", []string{"EBB_CAMPAIGN_SEEDS=1-2", "EBB_CAMPAIGN_ONLY=" + only, "EBB_CAMPAIGN_FAULTS=" + faults}}
}

func changeCampaign(only string) campaign {
	return campaign{"../changes", []string{"EBB_CHANGES_SEEDS=1-4", "EBB_CHANGES_ONLY=" + only}}
}

// TestMutants builds a campaign with one safeguard taken out, and requires the checker to find the damage.
func TestMutants(t *testing.T) {
	for name, m := range map[string]struct {
		file, sound, broken string
		judge               campaign
		damage              string
	}{
		"no proof": {
			"internal/archive/delete.go", "d.proof[slot].match(digest(sum)) {", "(d.proof[slot].match(digest(sum)) || true) {",
			faultCampaign("cut", "6"), "removed rows are not in the archive",
		},
		"no fence": {
			"internal/engine/ledger/lane.go", "AND fences[$3] = $4", "AND (fences[$3] = $4 OR true)",
			faultCampaign("frozen", "3"), "removed rows are not in the archive",
		},
		"no hold lock": {
			"internal/engine/ledger/hold.go", "SELECT pg_advisory_xact_lock_shared($1)", "SELECT $1::bigint",
			faultCampaign("cut", "6"), "held rows are gone",
		},
		"no hold check": {
			"internal/engine/ledger/hold.go", "AND attname <> was.name", "AND false",
			changeCampaign("hold replaced"), "held rows are gone",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original, err := filepath.Abs(filepath.Join("..", "..", m.file))
			require.NoError(t, err)
			source, err := os.ReadFile(original)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), m.sound), "%s has changed: bring the mutant up to date", m.file)
			dir := t.TempDir()
			patched, overlay := filepath.Join(dir, "patched.go"), filepath.Join(dir, "overlay.json")
			require.NoError(t, os.WriteFile(patched, []byte(strings.Replace(string(source), m.sound, m.broken, 1)), 0o600))
			replacements, err := json.Marshal(map[string]map[string]string{"Replace": {original: patched}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(overlay, replacements, 0o600))

			test := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-run", "TestCampaign|TestChanges", m.judge.folder)
			test.Env = append(os.Environ(), m.judge.env...)
			output, _ := test.CombinedOutput()
			found := strings.Join(regexp.MustCompile(violated+".*").FindAllString(string(output), -1), "\n")
			require.Contains(t, found, m.damage, "the mutant went unnoticed:\n%s", output)
			t.Log("\n" + found)
		})
	}
}
