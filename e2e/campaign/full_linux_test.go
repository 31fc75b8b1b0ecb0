package campaign

import (
	"math/rand/v2"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// It is in the lane that starts and ends the workers.
func init() {
	allLanes[0].faults = append(allLanes[0].faults, fault{"storage full", stores, 1, costly | folderOnly, fillStorage})
}

// fillStorage limits the size of the workers' files, which cuts writes short as a full disk does.
func fillStorage(tr *trial, random *rand.Rand, struck func()) {
	var usual unix.Rlimit
	require.NoError(tr.t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	limit := func(bytes uint64) {
		for _, w := range tr.workers {
			require.NoError(tr.t, unix.Prlimit(w.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: usual.Max}, nil))
		}
	}
	limit(random.Uint64N(1500))
	tr.awaitFailedRule("file too large", struck)
	limit(usual.Cur)
}
