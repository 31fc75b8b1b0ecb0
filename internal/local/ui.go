package local

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// TemporalUI is the address of the Web UI of the server that runs in a state folder, or "". It does not keep that server up.
func TemporalUI(stateDir string) string {
	var ports temporalPorts
	text, err := os.ReadFile(filepath.Join(stateDir, "temporal", portsFile))
	if err != nil || json.Unmarshal(text, &ports) != nil || !TemporalRuns(stateDir) {
		return ""
	}
	return ports.temporal(nil).UI
}
