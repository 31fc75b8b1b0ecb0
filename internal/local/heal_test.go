package local

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func killTemporal(t *testing.T, stateDir string) {
	require.NoError(t, os.WriteFile(filepath.Join(stateDir, "temporal", usersPipe), []byte("KILL\n"), 0))
}

func TestATemporalThatEndsIsStartedAgain(t *testing.T) {
	t.Parallel()
	said := make(chan string, 10)
	options := TemporalOptions{StateDir: t.TempDir(), Headless: true, Heal: true, Say: func(line string) { said <- line }}
	first, second := startTemporal(t, options), startTemporal(t, options)
	startWorkflow(t, first.Address, "before")
	killTemporal(t, options.StateDir)
	for range 2 {
		require.Contains(t, <-said, "starting it again")
	}
	eventually(t, func(c require.TestingT) { require.True(c, TemporalRuns(options.StateDir)) })
	requireWorkflow(t, second.Address, "before")
	require.NoError(t, first.Stop())

	require.NoError(t, os.Rename(filepath.Join(options.StateDir, "temporal", stateFile), filepath.Join(options.StateDir, "gone")))
	killTemporal(t, options.StateDir)
	select {
	case err := <-second.Lost:
		require.ErrorContains(t, err, "new state")
	case <-time.After(startLimit):
		require.Fail(t, "a user whose schedules are gone was not told")
	}
}

// checkpoint returns a stopped server's state as one file, and removes its write-ahead log, whose checksums would refuse an edit.
func checkpoint(t *testing.T, dir string) []byte {
	const header, frameHeader = 32, 24
	state, err := os.ReadFile(filepath.Join(dir, stateFile))
	require.NoError(t, err)
	log, err := os.ReadFile(filepath.Join(dir, stateFile+"-wal"))
	require.NoError(t, err)
	size, salt := int(binary.BigEndian.Uint32(log[8:])), log[16:24]
	var committed []byte
	for frame := log[header:]; len(frame) >= frameHeader+size && bytes.Equal(frame[8:16], salt); frame = frame[frameHeader+size:] {
		end := int(binary.BigEndian.Uint32(frame)) * size
		state = append(state, make([]byte, max(0, end-len(state)))...)
		copy(state[end-size:end], frame[frameHeader:])
		if binary.BigEndian.Uint32(frame[4:]) != 0 {
			committed = append(committed[:0], state...)
		}
	}
	require.NoError(t, os.Remove(filepath.Join(dir, stateFile+"-wal")))
	return committed
}

func TestAnUnusableStateIsSetAside(t *testing.T) {
	t.Parallel()
	var said string
	options := TemporalOptions{StateDir: t.TempDir(), Headless: true, Say: func(line string) { said = line }}
	require.NoError(t, startTemporal(t, options).Stop())
	dir := filepath.Join(options.StateDir, "temporal")
	for cause, spoil := range map[string]func([]byte) []byte{
		"not a database": func(state []byte) []byte { return bytes.Repeat([]byte("junk"), len(state)/4) },
		// Version 1.4 had no such table, and a later server starts without it and then never answers.
		"no such table: task_queues_v2": func(state []byte) []byte {
			return bytes.ReplaceAll(state, []byte("task_queues_v2"), []byte("task_queues_v0"))
		},
	} {
		spoilt := spoil(checkpoint(t, dir))
		require.NoError(t, os.WriteFile(filepath.Join(dir, stateFile), spoilt, 0o600))
		server := startTemporal(t, options)
		require.Contains(t, said, cause)
		require.FileExists(t, filepath.Join(dir, setAsideFolder, stateFile))
		startWorkflow(t, server.Address, "first")
		require.NoError(t, server.Stop())
	}
}

func TestABrokenProgramCostsNoState(t *testing.T) {
	bin, state := t.TempDir(), filepath.Join(t.TempDir(), "temporal")
	writeScript(t, filepath.Join(bin, "temporal"), "echo unknown flag; exit 1")
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	require.NoError(t, os.Mkdir(state, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(state, stateFile), []byte("sound"), 0o600))
	_, err := StartTemporal(t.Context(), TemporalOptions{StateDir: filepath.Dir(state), Headless: true})
	require.ErrorContains(t, err, "unknown flag")
	kept, err := os.ReadFile(filepath.Join(state, stateFile))
	require.NoError(t, err)
	require.Equal(t, "sound", string(kept))
	require.NoFileExists(t, filepath.Join(state, incompleteFile))
}

func TestDamageThatARunningServerFindsEndsItsState(t *testing.T) {
	t.Parallel()
	options := TemporalOptions{StateDir: t.TempDir(), Headless: true, Heal: true}
	server, dir := startTemporal(t, options), filepath.Join(options.StateDir, "temporal")
	require.NoError(t, os.WriteFile(filepath.Join(dir, logFile), []byte("database disk image is malformed (11)\n"), 0o600))
	select {
	case err := <-server.Lost:
		require.ErrorContains(t, err, dir)
	case <-time.After(startLimit):
		require.Fail(t, "the damage went unnoticed")
	}
	require.NoError(t, server.Stop())
	startTemporal(t, options)
	require.FileExists(t, filepath.Join(dir, setAsideFolder, stateFile))
}

// Filling a real disk takes a mount, so this asks for more room than any has.
func TestAFullDiskIsNamed(t *testing.T) {
	defer func(room uint64) { leastRoom = room }(leastRoom)
	leastRoom = 1 << 62
	dir := t.TempDir()
	_, err := StartTemporal(t.Context(), TemporalOptions{StateDir: dir, Headless: true})
	require.ErrorContains(t, err, filepath.Join(dir, "temporal")+", is full")
}
