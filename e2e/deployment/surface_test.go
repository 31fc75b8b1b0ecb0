package deployment_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

var (
	writeSurface = flag.String("write-surface", "", "record the commands, flags and JSON fields of this release, such as v0.1")
	surfaceOf    = flag.String("surface-of", "", "the binary to record them from, if not this build")
)

// TestReleasedCommandsFlagsAndFieldsRemain uses ebb as a script would, and requires all that each release showed it.
func TestReleasedCommandsFlagsAndFieldsRemain(t *testing.T) {
	t.Parallel()
	s := surface{Project: ebbtest.New(t, shopSQL+backlogSQL, shopPolicy+backlogRules+storesPolicy+"schedules: [{name: nightly, cron: '0 2 1 1 *'}]\n"+subjectsPolicy), t: t, lines: map[string]bool{}}
	s.Setenv("EBB_KEY", fixtureKey)
	s.readHelp()
	s.useHousekeeping()
	if *writeSurface != "" {
		text := strings.Join(slices.Sorted(maps.Keys(s.lines)), "\n") + "\n"
		require.NoError(t, os.WriteFile(filepath.Join("testdata", "surface", *writeSurface+".txt"), []byte(text), 0o600))
	}
	releases, _ := filepath.Glob("testdata/surface/*.txt")
	require.NotEmpty(t, releases)
	for _, release := range releases {
		lost := slices.DeleteFunc(strings.Split(strings.TrimSpace(read(t, release)), "\n"), func(line string) bool { return s.lines[line] })
		assert.Empty(t, lost, release)
	}
}

// surface collects a line for each command, flag, exit status and JSON field that it meets.
type surface struct {
	*ebbtest.Project
	t     *testing.T
	lines map[string]bool
}

func (s surface) command(args ...string) *exec.Cmd {
	program := *surfaceOf
	if program == "" {
		var err error
		program, err = os.Executable()
		require.NoError(s.t, err)
	}
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	return cmd
}

var (
	helpFlag    = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)( \w+)?  `)
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`)
)

func (s surface) readHelp(path ...string) {
	help, err := s.command(append(path, "--help")...).Output()
	require.NoError(s.t, err)
	name := strings.Join(append([]string{"ebb"}, path...), " ")
	s.lines[name] = true
	own, _, _ := strings.Cut(string(help), "Global Flags:")
	_, own, _ = strings.Cut(own, "Usage:")
	for _, found := range helpFlag.FindAllStringSubmatch(own, -1) {
		if found[2] != "" {
			found[1] += " VALUE"
		}
		s.lines[name+" "+found[1]] = true
	}
	for _, found := range helpCommand.FindAllStringSubmatch(own, -1) {
		if found[1] != "ebb" && found[1] != "help" {
			s.readHelp(append(slices.Clone(path), found[1])...)
		}
	}
}

// call runs a command with --json, and with some text as its input.
func (s surface) call(line string, input ...string) {
	cmd := s.command(append(strings.Fields(line), "--json")...)
	cmd.Stdin = strings.NewReader(strings.Join(input, "\n"))
	out, _ := cmd.Output()
	s.lines[fmt.Sprintf("%s: exit %d", line, cmd.ProcessState.ExitCode())] = true
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		var value any
		require.NoError(s.t, decoder.Decode(&value), line)
		s.addFields(line+": ", value)
	}
}

func (s surface) addFields(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			s.addFields(path+"."+key, field)
		}
	case []any:
		for _, item := range value {
			s.addFields(path+"[]", item)
		}
	case nil:
	default:
		s.lines[fmt.Sprintf("%s %T", path, value)] = true
	}
}

func (s surface) useHousekeeping() {
	s.Exec(read(s.t, "../../examples/stage/schema.sql") + `; CREATE TABLE refunds (id bigint REFERENCES orders); INSERT INTO refunds VALUES (5)`)
	require.NoError(s.t, os.WriteFile(s.Path("stage.yaml"), []byte(read(s.t, "../../examples/stage/stage.yaml")), 0o600))
	s.callEach("version", "migrate", "migrate --store messages", "migrate --store calls", "migrate --store stage",
		"hold add dispute --table orders --where id=190 --reason court", "plan", "plan --rule nothing", "doctor")
	worker := s.command("worker", "--listen", "off")
	require.NoError(s.t, worker.Start())
	s.t.Cleanup(func() { _ = worker.Wait() })
	s.callEach("schedule apply", "schedule list", "run", "status", "runs", "runs 1", "pause", "resume", "cancel",
		"archive list", "archive search --rule orders --match id=3", "archive verify", "archive reindex", "undo 1 --rule orders --dry-run",
		"restore --rule orders --match id=1 --dry-run", "restore --rule orders --match id=1", "hold release dispute", "hold list --all",
		"calls rotate", "calls status", "messages interface add orders", "messages interface list")
	s.call("messages send", `{"id": "1", "interface": "orders", "qos": "EO", "payload": "<order/>"}`, `{"id": "2", "interface": "orders", "qos": "EO", "payload": "-"}`)
	s.callEach("messages complete 1", "messages fail 2 --reason refused", "messages list", "messages show 2", "messages restart 2", "messages cancel --errors", "messages status")
	s.call("stage load --pool main", read(s.t, "../../examples/stage/idocs/1-materials.xml"))
	s.callEach("stage compose --pool main", "stage publish --pool main", "stage status")
	s.call("messages send", `{"id": "3", "interface": "orders", "qos": "EO", "payload": "-"}`)
	s.callEach("messages claim", "check", "check --offline", "plan --against ebb.yaml", "erase order 4 --dry-run", "erase order 4", "erasures",
		"key public", "receipts list", "receipts verify", "archive rewrite")
	s.callEach("erase order 6 --not-before 14d --reference T-1", "erasures --find order 4", "erasures review", "export order 7", "approve orders",
		"compact events --dry-run", "compact events", "partition events --by id --every 1000 --dry-run", "partition events --by id --every 1000", "report")
}

func (s surface) callEach(lines ...string) {
	for _, line := range lines {
		s.call(line)
	}
}
