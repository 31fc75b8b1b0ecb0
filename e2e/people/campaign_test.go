// Package people_test erases and exports people from random databases, and judges by the tables and the files alone.
package people_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	_ = os.Setenv(secret.Variable, secret.New()) // the name is valid
	pgtest.Main(m)
}

func TestPeople(t *testing.T) {
	if testing.Short() {
		t.Skip("a campaign")
	}
	first, last := ebbtest.Seeds(t, "EBB_PEOPLE_SEEDS")
	var tally ebbtest.Tally
	t.Cleanup(func() {
		t.Log(tally.String())
		counts := tally.Counts()
		assert.Greater(t, 2*counts["completed"], counts["trials"], "most trials must complete, or they judge little")
	})
	for seed := first; seed <= last; seed++ {
		for n := range ebbtest.Setting(t, "EBB_PEOPLE_TRIALS", 2) {
			t.Run(fmt.Sprintf("seed %d trial %d", seed, n), func(t *testing.T) {
				t.Parallel()
				tally.Add("trials", 1)
				if newTrial(t, rand.New(rand.NewPCG(uint64(seed), uint64(n))), &tally).play() {
					tally.Add("completed", 1)
				}
			})
		}
	}
}

// trial is one database and its history.
type trial struct {
	*archivetest.Site
	design
	random *rand.Rand
	tally  *ebbtest.Tally

	people []*person
	// owners has the people of each row, by its uid. No uid is used twice, though keys are.
	owners  map[string][]*person
	lastKey int
	// keys has those of each schema's table, for new rows to refer to.
	keys map[string][]int

	holds   []string
	lastRun int64
	// diary is shown if the trial fails.
	diary []string
}

func newTrial(t *testing.T, random *rand.Rand, tally *ebbtest.Tally) *trial {
	tr := &trial{random: random, tally: tally, owners: map[string][]*person{}, keys: map[string][]int{}, lastKey: 100}
	tr.invent()
	tr.Site = archivetest.New(t, "", "rules: [{name: none, table: pg_am, keep: forever}]")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%+v\n%s\n%s", tr.design, tr.policy(), strings.Join(tr.diary, "\n"))
		}
	})
	tr.addSchema(tr.home)
	if tr.tenants {
		tr.addSchema("t_b")
	}
	tr.WritePolicy(tr.policy())
	return tr
}

// play reports whether every erasure has completed.
func (tr *trial) play() bool {
	if tr.chance(2) {
		tr.run()
	}
	if !tr.backups {
		tr.wander()
		tr.reuseKey(tr.people[0])
		if !tr.erase(tr.people[0]) {
			return false
		}
		return tr.restoreAll()
	}
	// The dump lacks a latecomer, whose ID and keys are then given out again.
	dump, lastKey := tr.dump(), tr.lastKey
	late := tr.join(tr.home, tr.newPerson(tr.idOf(9)))
	tr.wander()
	if !tr.erase(tr.people[0]) || !tr.erase(late) {
		return false
	}
	tr.bringBack(dump)
	tr.lastKey = lastKey
	tr.giveAway(late)
	if tr.chance(2) {
		tr.loseLedger()
	}
	return tr.settle(tr.stored(), tr.people[0], late) && tr.restoreAll(late)
}

// chance is true one time in n.
func (tr *trial) chance(n int) bool { return tr.random.IntN(n) == 0 }

func pick[Value any](tr *trial, values ...Value) Value { return values[tr.random.IntN(len(values))] }

func (tr *trial) did(what string, details ...any) {
	tr.tally.Add(what, 1)
	tr.diary = append(tr.diary, fmt.Sprint(what, " ", details))
}

func (tr *trial) violation(text string, args ...any) {
	tr.T.Helper()
	tr.T.Fatalf("VIOLATION: "+text, args...)
}
