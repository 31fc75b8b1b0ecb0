package campaign

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// mutantVariable names the one patch that is awake in a process. So one build serves all the mutants.
const mutantVariable = "EBBTEST_MUTANT"

// switchSource is added to each patched package.
const switchSource = `%s
import "os"
func isMutant(name string) bool { return os.Getenv("` + mutantVariable + `") == name }
`

var packageClause = regexp.MustCompile(`(?m)^package \w+$`)

func (p patch) apply(t *testing.T, name, source string) string {
	replace := func(old, with string) {
		require.Equal(t, 1, strings.Count(source, old), "%s has changed: bring the mutant %q up to date", p.file, name)
		source = strings.Replace(source, old, with, 1)
	}
	on := fmt.Sprintf("isMutant(%q)", name)
	if p.constant == "" {
		replace(p.sound, strings.ReplaceAll(p.broken, "ON", on))
	} else {
		replace("const "+p.constant+" =", "var "+p.constant+" =")
		replace(p.sound, fmt.Sprintf("` + map[bool]string{false: %q, true: %q}[%s] + `", p.sound, p.broken, on))
	}
	return source
}

// writeOverlay returns the file by which the go command builds the source with every patch.
func writeOverlay(t *testing.T) string {
	sources := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(mutants)) {
		file := inRepository(t, mutants[name].file)
		if sources[file] == "" {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			sources[file] = string(source)
		}
		sources[file] = mutants[name].apply(t, name, sources[file])
		sources[filepath.Join(filepath.Dir(file), "mutant.go")] = fmt.Sprintf(switchSource, packageClause.FindString(sources[file]))
	}
	dir, copies := t.TempDir(), map[string]string{}
	for file, source := range sources {
		copies[file] = filepath.Join(dir, strconv.Itoa(len(copies))+".go")
		require.NoError(t, os.WriteFile(copies[file], []byte(source), 0o600))
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": copies})
	require.NoError(t, err)
	overlay := filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(overlay, text, 0o600))
	return overlay
}

func inRepository(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", name))
	require.NoError(t, err)
	return path
}

// TestEachMutantApplies keeps the patches in step with the source. The build tag mutants builds and runs them.
func TestEachMutantApplies(t *testing.T) {
	require.FileExists(t, writeOverlay(t))
}
