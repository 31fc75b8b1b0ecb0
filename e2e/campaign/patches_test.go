package campaign

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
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

// mutant takes one safeguard out of a file, and names the damage that a campaign must then find.
type mutant struct {
	file, sound, broken string
	judge               campaign
	damage              string
}

var mutants = map[string]mutant{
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
}

// overlay returns a file for the go command's -overlay flag, which builds the patched source.
func (m mutant) overlay(t *testing.T) string {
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
	return overlay
}

// TestEachMutantCompiles keeps the patches in step with the source. The build tag mutants runs them.
func TestEachMutantCompiles(t *testing.T) {
	for name, m := range mutants {
		t.Run(name, func(t *testing.T) {
			output, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", m.overlay(t), "../../"+filepath.Dir(m.file)).CombinedOutput()
			require.NoError(t, err, "%s", output)
		})
	}
}
