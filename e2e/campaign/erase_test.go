package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// Each order stands for a person. These queries choose people.
const (
	unforgotten = `id NOT IN (TABLE trial.forgotten)`
	nextToGo    = `(SELECT id FROM orders WHERE id NOT IN (SELECT id FROM trial.held) AND ` + unforgotten + ` ORDER BY made LIMIT 3)`
	youngest    = `(SELECT id FROM orders WHERE ` + unforgotten + ` ORDER BY made DESC LIMIT 1)`
	inArchive   = `(SELECT id FROM trial.record WHERE tab = 'orders' AND id NOT IN (SELECT id FROM orders) AND ` + unforgotten + ` ORDER BY random() LIMIT 3)`
	// oneHeld finds a person only for the first request, since each run tries a deferred request again.
	oneHeld = `(SELECT id FROM orders JOIN trial.held USING (id) WHERE NOT EXISTS (TABLE trial.forgotten) LIMIT 1)`
)

// erase returns once the ledger has the request. From then on it must be finished, whatever becomes of the command.
func (tr *trial) erase(choices ...string) (*ebbtest.Process, []string) {
	people := tr.Texts(strings.Join(choices, " UNION "))
	if len(people) == 0 {
		return nil, nil
	}
	command := tr.startUntil(tr.Project, "started workflow", append([]string{"erase", "customer"}, people...)...)
	tr.Exec(`INSERT INTO trial.forgotten SELECT unnest($1::text[])::bigint`, people)
	tr.note(fmt.Sprint("erasing ", people))
	return command, people
}

// eraseBesideRun leaves an erasure at work for the next faults to meet.
func eraseBesideRun(tr *trial, _ *rand.Rand, struck func()) {
	if !tr.isRunning("orders") {
		return
	}
	if command, _ := tr.erase(nextToGo, youngest, inArchive, oneHeld); command != nil {
		struck()
	}
}

// overtakeSegment erases people whose rows a run has read and not yet stored. It looks at the files
// at once, because a copy that got past would leave them again when its segment is settled.
func overtakeSegment(tr *trial, _ *rand.Rand, struck func()) {
	defer tr.openGates()
	c, ok := tr.catch(readGate, 10*time.Second)
	if !ok {
		return
	}
	command, people := tr.erase(nextToGo)
	if command == nil || !within(15*time.Second, command.Ended) || command.Status() != 0 || !tr.isOpen(c) {
		return
	}
	struck()
	tr.Exec(`UPDATE trial.shut SET gate = 'orders'`)
	within(5*time.Second, func() bool { return !tr.isOpen(c) })
	tr.catch("orders", 5*time.Second)
	for _, name := range tr.Texts(`SELECT file FROM ebb.segment, unnest(files) file WHERE state = 'written' AND file LIKE 'public.orders/%'`) {
		data, err := tr.storage.read(name)
		if err != nil {
			continue // it has been settled meanwhile
		}
		copied := filepath.Join(tr.t.TempDir(), "copy.parquet")
		require.NoError(tr.t, os.WriteFile(copied, data, 0o600))
		if found := pgtest.DuckDB(tr.t, fmt.Sprintf(`SELECT id FROM '%s' WHERE id IN (%s)`, copied, strings.Join(people, ","))); len(found) > 0 {
			tr.violation("erased rows were stored after their erasure", found)
		}
	}
}

// truncateCopy halves a file into which an erasure has copied everyone else's rows, before the bucket answers.
func truncateCopy(tr *trial, _ *rand.Rand, struck func()) {
	// Early in a trial nobody is archived yet, and all the tries would be used up at once.
	within(5*time.Second, func() bool { return len(tr.Texts(inArchive)) > 0 })
	var halved atomic.Bool
	pool := tr.Pool
	var m meddler = func(w http.ResponseWriter, file string, pass http.HandlerFunc, r *http.Request) {
		const isCopy = `SELECT true FROM ebb.segment WHERE lane < 0 AND state = 'writing' AND $1 = ANY(files) AND $1 LIKE '%.parquet'`
		if halved.Load() || r.Method != http.MethodPut || pool.QueryRow(context.Background(), isCopy, file).Scan(new(bool)) != nil {
			pass(w, r)
			return
		}
		answer := httptest.NewRecorder()
		pass(answer, r)
		halved.Store(tr.halve(file))
		w.WriteHeader(answer.Code)
	}
	tr.bucket.meddler.Store(&m)
	defer tr.bucket.meddler.Store(nil)
	if command, _ := tr.erase(inArchive); command != nil {
		within(10*time.Second, func() bool { return halved.Load() || command.Ended() })
	}
	if halved.Load() {
		struck()
	}
}
