package campaign

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// Jobs are the work that faults strike, and count as no faults themselves.

var (
	runAll     = []string{"run"}
	restoreAll = []string{"restore", "--rule", "invoices", "--all"}
	everyJob   = []string{"run", "restore", "undo", "erase", "export", "archive verify", "archive expire", "archive reindex", "partition", "compact"}
)

// startWork starts the application and the jobs, which go on until ctx ends.
func (tr *trial) startWork(ctx context.Context, work *sync.WaitGroup) {
	dice := func(number int) *rand.Rand { return rand.New(rand.NewPCG(tr.seed, uint64(number))) }
	for i, isolation := range []string{"READ COMMITTED", "REPEATABLE READ"} {
		work.Go(func() { tr.keepWriting(ctx, dice(1+i), isolation) })
	}
	work.Go(func() {
		for pause(ctx, 10*time.Second) {
			tr.command(ctx, restoreAll...)
		}
	})
	if tr.released.Load() {
		work.Go(func() { tr.command(ctx, runAll...) })
		tr.upgrade()
	}
	for shift := range shifts {
		work.Go(func() { tr.keepRunning(ctx, shift) })
	}
	work.Go(func() { tr.takeTurns(ctx, dice(3), tr.compact, tr.convert, tr.compact) })
	work.Go(func() { tr.takeTurns(ctx, dice(4), tr.export, tr.verify, tr.expire, tr.reindex, tr.request) })
}

// keepRunning runs one shift's rules over and over. With all rules in one run, most would wait for the one that a fault has held up.
func (tr *trial) keepRunning(ctx context.Context, shift int) {
	args, families := tr.shift(shift)
	for round := 1; pause(ctx, 300*time.Millisecond); round++ {
		// While a fault fails one rule the others finish, and would have nothing to do in the next run.
		if tr.command(ctx, args...).Stdout != "" && tr.striking.Err() == nil {
			tr.addBacklogs(families, round)
		}
	}
}

func (tr *trial) shift(number int) (args []string, families []family) {
	var rules []string
	for _, f := range tr.families {
		if f.shift == number {
			rules, families = append(rules, f.rules()...), append(families, f)
		}
	}
	return runOf(rules...), families
}

func runOf(rules ...string) []string {
	args := slices.Clone(runAll)
	for _, rule := range rules {
		args = append(args, "--rule", rule)
	}
	return args
}

func (tr *trial) takeTurns(ctx context.Context, random *rand.Rand, jobs ...func(context.Context, *rand.Rand)) {
	for turn := int(tr.seed); pause(ctx, 3*time.Second); turn++ {
		jobs[turn%len(jobs)](ctx, random)
	}
}

func (tr *trial) compact(ctx context.Context, random *rand.Rand) {
	f := pick(random, slices.DeleteFunc(slices.Clone(tr.families), func(f family) bool { return f.layout != plain })...)
	args := []string{"compact", pick(random, f.tables()...)}
	tr.reshapes[args[1]] = args
	tr.command(ctx, args...)
}

// convert partitions a table. Once that is done, the application makes a plain one of it again, which no subscriber would follow.
func (tr *trial) convert(ctx context.Context, _ *rand.Rand) {
	if tr.exists(`pg_class WHERE oid = 'clicks'::regclass AND relkind = 'p'`) && !tr.isReshaping("clicks") {
		if tr.subscriber != nil || !tr.migrate(rebuildSQL("clicks")) {
			return
		}
	}
	tr.reshapes["clicks"] = []string{"partition", "clicks", "--by", "id", "--every", "2000"}
	tr.command(ctx, tr.reshapes["clicks"]...)
}

func (tr *trial) isReshaping(table string) bool {
	return tr.exists(`ebb.reshape WHERE status = 'running' AND table_name IN ($1, 'public.' || $1)`, table)
}

func (tr *trial) expire(ctx context.Context, _ *rand.Rand) {
	tr.command(ctx, "archive", "expire", "--rule", "visits")
}

func (tr *trial) reindex(ctx context.Context, _ *rand.Rand) { tr.command(ctx, "archive", "reindex") }

type fileFault struct{ Path, Kind string }

// faultsInFiles is what ebb archive verify names, if it gets to its end.
func (tr *trial) faultsInFiles(ctx context.Context) (faults []fileFault, ok bool) {
	var audit struct{ Faults []fileFault }
	err := json.Unmarshal([]byte(tr.command(ctx, "archive", "verify", "--json").Stdout), &audit)
	return audit.Faults, err == nil && audit.Faults != nil
}

// verify must find nothing wrong, however busy the archive is, but for the files that a fault has damaged.
func (tr *trial) verify(ctx context.Context, _ *rand.Rand) {
	failovers := tr.failovers.Load()
	faults, _ := tr.faultsInFiles(ctx)
	for _, fault := range faults {
		if _, damaged := tr.damaged.Load(fault.Path); !damaged && !tr.failedOverSince(failovers) {
			tr.violation("ebb archive verify raised a false alarm", []string{fmt.Sprint(fault)})
		}
	}
}

// export asks for someone whose rows are all in the archive, where no writer can change them.
func (tr *trial) export(ctx context.Context, _ *rand.Rand) {
	failovers, people := tr.failovers.Load(), tr.Texts(inArchive)
	if len(people) == 0 {
		return
	}
	done := tr.command(ctx, "export", "customer", people[0], "--json")
	if done.status != 0 || tr.failedOverSince(failovers) || tr.exists(`(SELECT id FROM trial.asked UNION ALL TABLE trial.doubtful) others WHERE id = $1::text::bigint`, people[0]) {
		return
	}
	var got []string
	for _, r := range ebbtest.Decode[struct {
		Rows []struct {
			Row struct {
				ID   int64
				Note string
			}
		}
	}](tr.t, done.Result).Rows {
		got = append(got, fmt.Sprint(r.Row.ID, " ", r.Row.Note))
	}
	want := tr.Texts(`SELECT id || ' ' || note FROM trial.record WHERE $1::text::bigint IN (id, parent) AND NOT erased`, people[0])
	if wrong := append(without(want, got), without(got, want)...); len(wrong) > 0 {
		tr.violation("an export does not have exactly its person's rows", append(wrong, done.Stdout))
	}
}

// outcome is how a command ended.
type outcome struct {
	ebbtest.Result
	status int
}

// completed reports whether this command started its job and saw it complete.
func (o outcome) completed() bool { return o.status == 0 && !strings.Contains(o.Stderr, "joined") }

// command follows a job until it or ctx ends, or a fault kills the command.
func (tr *trial) command(ctx context.Context, args ...string) outcome {
	process := tr.current().Start(args...)
	job := args[0]
	if job == "archive" {
		job += " " + args[1]
	}
	tr.follow(process, job)
	for !process.Ended() && pause(ctx, pollEvery) {
	}
	process.Kill()
	done := tr.outcomeOf(process, args)
	if done.completed() {
		tr.work.Add("completed: ebb "+job, 1)
	}
	if named := unaligned.FindStringSubmatch(done.Stdout + done.Stderr); named != nil && done.status != 0 {
		tr.alignDetached(named[1])
	}
	return done
}

// ask runs a short command, which no fault kills.
func (tr *trial) ask(args ...string) outcome { return tr.outcomeOf(tr.current().Start(args...), args) }

func (tr *trial) outcomeOf(process *ebbtest.Process, args []string) outcome {
	status := process.Status()
	done, said := outcome{process.Output(), status}, ""
	for line := range strings.Lines(done.Stdout + done.Stderr) {
		if strings.HasPrefix(line, "ebb:") {
			said += " " + strings.TrimSpace(line)
		}
	}
	if strings.Contains(done.Stderr, "panic: ") {
		tr.violation("ebb "+args[0]+" panicked", []string{done.Stderr})
	}
	tr.note(fmt.Sprintf("ebb %s: exit %d%s", strings.Join(args[:min(3, len(args))], " "), status, said))
	return done
}

func (tr *trial) follow(process *ebbtest.Process, job string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.following[process] = job
}

// atWorkNow gives the job of each command that has not ended.
func (tr *trial) atWorkNow() map[*ebbtest.Process]string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	maps.DeleteFunc(tr.following, func(p *ebbtest.Process, _ string) bool { return p.Ended() })
	return maps.Clone(tr.following)
}

func (tr *trial) jobsAtWork() []string {
	return slices.Compact(slices.Sorted(maps.Values(tr.atWorkNow())))
}

// recover repeats the jobs with no more faults, until each has completed from start to end.
func (tr *trial) recover() {
	tr.note("the faults have stopped")
	ctx, cancel := context.WithTimeout(tr.t.Context(), 10*time.Minute)
	defer cancel()
	repeat := func(args []string, until func(outcome) bool) {
		for try := 0; try < 5 && ctx.Err() == nil; try++ {
			if until(tr.command(ctx, args...)) {
				return
			}
		}
		tr.violation("ebb "+args[0]+" does not complete", tr.Texts(`
			SELECT concat_ws(' ', run, rule, status, reason, step, waiting) FROM ebb.rule_run WHERE status <> 'completed' ORDER BY run DESC`))
	}
	// Jobs outlive their commands, and the same command joins them.
	var left sync.WaitGroup
	for table, args := range tr.reshapes {
		if tr.isReshaping(table) {
			left.Go(func() { repeat(args, func(outcome) bool { return !tr.isReshaping(table) }) })
		}
	}
	for shift := range shifts {
		args, _ := tr.shift(shift)
		left.Go(func() { tr.command(ctx, args...) })
	}
	left.Wait()
	repeat(runAll, outcome.completed)
	if people := tr.undecided(); len(people) > 0 {
		tr.work.Add("remedy: an ID under review erased", len(people))
		repeat(append([]string{"erase", "customer"}, people...), func(done outcome) bool { return done.status == 0 || done.status == 3 })
		repeat(runAll, outcome.completed)
	}
	repeat(restoreAll, outcome.completed)
	for _, w := range tr.workers {
		tr.checkAlive(w)
	}
}
