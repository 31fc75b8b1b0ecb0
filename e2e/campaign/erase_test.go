package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// Each order stands for a person. These queries choose people.
const (
	unasked   = `id NOT IN (SELECT id FROM trial.asked)`
	nextToGo  = `(SELECT id FROM orders WHERE id NOT IN (SELECT id FROM trial.held) AND ` + unasked + ` ORDER BY made LIMIT 3)`
	youngest  = `(SELECT id FROM orders WHERE ` + unasked + ` ORDER BY made DESC LIMIT 1)`
	inArchive = `(SELECT id FROM trial.record WHERE tab = 'orders' AND NOT erased AND id NOT IN (SELECT id FROM orders) AND ` + unasked + ` ORDER BY random() LIMIT 3)`
	// oneHeld finds a person only for the first request, since each run tries a deferred request again.
	oneHeld = `(SELECT id FROM orders JOIN trial.held USING (id) WHERE hold = 'case-1' AND NOT EXISTS (SELECT FROM trial.held JOIN trial.asked USING (id) WHERE hold = 'case-1') LIMIT 1)`
)

// erase returns once the ledger has the request. From then on it must be finished, whatever becomes of the command.
func (tr *trial) erase(choices ...string) (command *ebbtest.Process, people []string) {
	if people = tr.choose(choices...); len(people) == 0 {
		return nil, nil
	}
	for lost := true; lost; {
		failovers := tr.awaitTakeOver()
		command = tr.startUntil(tr.commands, "started workflow", append([]string{"erase", "customer"}, people...)...)
		lost = tr.failedOverSince(failovers)
	}
	tr.follow(command, "erase")
	tr.Exec(`INSERT INTO trial.forgotten SELECT unnest($1::text[])::bigint`, people)
	tr.note(fmt.Sprint("erasing ", people))
	return command, people
}

func (tr *trial) choose(choices ...string) []string {
	return tr.Texts(`INSERT INTO trial.asked (id) ` + strings.Join(choices, " UNION ") + ` RETURNING id`)
}

// request is the application asking for erasures. Some come due in a moment. Another waits and is cancelled, so its person must stay.
func (tr *trial) request(ctx context.Context, _ *rand.Rand) {
	people := tr.choose(inArchive, youngest)
	tr.Exec(`WITH forgotten AS (INSERT INTO trial.forgotten SELECT unnest($1::text[])::bigint RETURNING id)
		SELECT ebb.request_erasure('customer', id::text, not_before => now() + interval '2 seconds') FROM forgotten`, people)
	tr.work.Add("requests to erase", len(people))
	for _, person := range tr.choose(youngest) {
		token := tr.Text(`SELECT ebb.request_erasure('customer', $1, not_before => now() + interval '1 day')`, person)
		pause(ctx, 4*time.Second) // for a worker to take it up
		if tr.Text(`SELECT ebb.cancel_erasure($1::text::uuid)`, token) != "t" {
			tr.violation("a request began before its time", []string{token})
		}
		tr.work.Add("requests cancelled", 1)
	}
}

// undecided lists the people whose rows a writer or a migration has changed so much, while their request waited, that ebb asks whether they are the same.
// It also asks about those who were archived between their request and a take-over.
func (tr *trial) undecided() (people []string) {
	type question struct {
		Erasure int64
		ID      string
	}
	for _, question := range ebbtest.Decode[struct{ IDs []question }](tr.t, tr.ask("erasures", "review", "--json").Result).IDs {
		if !tr.exists(`trial.forgotten JOIN trial.asked USING (id) WHERE id = $1::text::bigint AND (id IN (SELECT unit FROM trial.changes)
			OR at < ANY (SELECT changed_at FROM trial.widths WHERE tab IN ('orders', 'items'))
			OR EXISTS (SELECT FROM ebb.erasure e WHERE e.id = $2 AND lapses <> '[]'))`, question.ID, question.Erasure) {
			tr.violation("ebb does not recognise someone whose rows nobody has changed", []string{question.ID})
		}
		people = append(people, question.ID)
	}
	return slices.Compact(slices.Sorted(slices.Values(people)))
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
	read := tr.shut(readGate)
	defer read.open()
	c, ok := read.catch(8 * time.Second)
	if !ok {
		return
	}
	failovers, since, earlier := tr.failovers.Load(), tr.Text(`SELECT now()`), tr.Texts(`SELECT name FROM ebb.segment UNION SELECT ''`)
	command, people := tr.erase(nextToGo)
	// The erasure need not complete, which it does not while any table is being switched.
	left := func() bool {
		return tr.exists(`ebb.erasure WHERE crossed_at > $1::text::timestamptz AND NOT EXISTS (SELECT FROM orders WHERE id = ANY($2::text[]::bigint[]))`, since, people)
	}
	if command == nil || !within(15*time.Second, func() bool { return left() || !tr.isOpen(c) }) || !tr.isOpen(c) || tr.failedOverSince(failovers) {
		return
	}
	struck()
	removal := tr.shut("orders")
	defer removal.open()
	read.open()
	within(5*time.Second, func() bool { return !tr.isOpen(c) })
	within(5*time.Second, func() bool { _, ok := removal.catch(0); return ok })
	for _, name := range tr.Texts(`SELECT file FROM ebb.segment, unnest(files) file WHERE state = 'written' AND file LIKE 'public.orders/%' AND name <> ALL($1)`, earlier) {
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
	tr.await(5*time.Second, func() bool { return len(tr.Texts(inArchive)) > 0 })
	var halved atomic.Bool
	var m meddler = func(w http.ResponseWriter, file string, pass http.HandlerFunc, r *http.Request) {
		const isCopy = `SELECT true FROM ebb.segment WHERE lane < 0 AND state = 'writing' AND $1 = ANY(files) AND $1 LIKE '%.parquet'`
		if halved.Load() || r.Method != http.MethodPut || tr.pool.QueryRow(context.Background(), isCopy, file).Scan(new(bool)) != nil {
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
