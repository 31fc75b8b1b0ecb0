package purge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/brake"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// busyPauses are the pauses before each further pass for rows that were busy or moved.
var busyPauses = []time.Duration{500 * time.Millisecond, 2 * time.Second, 4 * time.Second}

const (
	// maxTiedPasses bounds the passes in which removed units set tied ones free.
	maxTiedPasses = 1000
	// stretchesPerLane evens out the lanes' work where the due rows are bunched.
	stretchesPerLane = 8
)

// Passes lays out the crossings of one rule's table.
type Passes struct {
	Pool *pgxpool.Pool
	Rule *plan.Rule
	Run  ledger.RuleRun
}

// Check gives the fence its limits, and fails if the rule may not start removing rows. It returns the routes for First, if it has found them.
func (p Passes) Check(ctx context.Context) ([]plan.Route, error) {
	if p.Rule.MaxRows != nil {
		if err := p.Run.LimitUnits(ctx, *p.Rule.MaxRows); err != nil {
			return nil, err
		}
	}
	if state, err := p.Run.State(ctx); err != nil || state.Pass > 0 || state.SwitchTried {
		return nil, err
	}
	if p.Rule.Pace.MaxReplicaLag > 0 {
		if err := pace.CheckVisible(ctx, p.Pool); err != nil {
			return nil, err
		}
	}
	p.Run.SetWaitReason(ctx, "looking for due rows")
	var routes []plan.Route
	var verdict brake.Verdict
	err := p.underHolds(ctx, func(tx pgx.Tx, q *plan.Query) (err error) {
		if err := checkDue(ctx, tx, q); err != nil {
			return err
		}
		if routes, err = q.Router().Routes(ctx, tx); err == nil {
			verdict, err = brake.Judge(ctx, tx, q, routes, true)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return routes, p.passBrake(ctx, verdict)
}

// checkDue fails a rule that misreads its ages, whose action cannot work, or that has more due than its max_rows.
func checkDue(ctx context.Context, tx pgx.Tx, q *plan.Query) error {
	why, err := q.AgeChecks().MisreadAges(ctx, tx)
	if why != "" {
		return errors.New(why)
	}
	if err == nil {
		err = q.Try(ctx, tx, 1)
	}
	if err != nil || q.MaxRows == nil {
		return err
	}
	tooMany, err := q.MoreDueThan(ctx, tx, *q.MaxRows)
	if err == nil && tooMany {
		return q.MaxRowsError()
	}
	return err
}

// First lays out the rule's first pass, unless it has one. It finds the routes itself if they are nil.
func (p Passes) First(ctx context.Context, routes []plan.Route) error {
	if state, err := p.Run.State(ctx); err != nil || state.Pass > 0 {
		return err
	}
	var ageless age.Ageless
	var notes []string
	err := p.underHolds(ctx, func(tx pgx.Tx, q *plan.Query) (err error) {
		notes = q.Notes()
		// With no index this reads the whole table while the lanes wait, so it may use as many processes as they will.
		_, err = tx.Exec(ctx, `SELECT set_config(name, least(reset_val::int, $1)::text, true) FROM pg_settings WHERE name = 'max_parallel_workers_per_gather'`, q.Pace.Workers-1)
		if err == nil {
			ageless, err = q.AgeChecks().CountAgeless(ctx, tx)
		}
		return err
	})
	if err != nil {
		return err
	}
	if ageless.Note != "" {
		notes = append(notes, ageless.Note)
	}
	if p.Rule.Cascade {
		added, err := p.Run.NewTables(ctx)
		if err != nil {
			return err
		}
		if len(added) > 0 {
			notes = append(notes, "since the last run, cascade has come to reach "+strings.Join(added, ", "))
		}
	}
	for _, note := range notes {
		if err := p.Run.Note(ctx, note); err != nil {
			return err
		}
	}
	return p.start(ctx, 1, job.Kept{NoAge: ageless.Rows}, routes)
}

func (p Passes) moreDueThan(ctx context.Context, limit int64) (more bool, err error) {
	err = p.underHolds(ctx, func(tx pgx.Tx, q *plan.Query) (err error) {
		more, err = q.MoreDueThan(ctx, tx, limit)
		return err
	})
	return more, err
}

func (p Passes) underHolds(ctx context.Context, read func(pgx.Tx, *plan.Query) error) error {
	return postgres.ReadWithRetries(ctx, p.Pool, func(tx pgx.Tx) error {
		q, err := p.Rule.UnderPresentHolds(ctx, tx)
		if err != nil {
			return err
		}
		return read(tx, q)
	})
}

// Next follows a finished pass with another if that could remove more, and reports whether it did.
func (p Passes) Next(ctx context.Context, finished int) (again bool, err error) {
	state, err := p.Run.State(ctx)
	if err != nil {
		return false, err
	}
	layout, err := p.Run.Layout(ctx)
	switch {
	case err != nil:
		return false, err
	case state.Status != job.StatusRunning:
		return false, ledger.ErrStopped
	case state.Pass < finished:
		// The lanes have found nothing to do, and the brake may have forgotten this run too.
		return false, ledger.Unfinished("the ledger has lost the rule's progress, as in a failover: run again")
	case state.Pass > finished || layout.Open:
		return true, nil
	case (state.Kept.Busy > 0 || state.Missed || layout.Rewritten) && finished <= len(busyPauses):
		if state.Kept.Busy > 0 {
			p.Run.SetWaitReason(ctx, "waiting to try "+human.Counted(state.Kept.Busy, "busy unit")+" again")
			if err := pace.Sleep(ctx, busyPauses[finished-1]); err != nil {
				return false, err
			}
		}
	case !p.Rule.HasTies() || state.Kept.Referenced == 0 || state.Kept.Busy+state.Kept.TooLarge+state.Kept.Rejected > 0:
		return false, p.checkRedacted(ctx, state.Kept)
	default:
		left, err := p.moreDueThan(ctx, 0)
		if err != nil {
			return false, err
		}
		if !left {
			return false, p.checkRedacted(ctx, state.Kept)
		}
		if state.UnitsInPass == 0 || finished >= maxTiedPasses {
			return false, ledger.Unfinished("some due units are tied to each other in longer chains than one batch follows: raise batch_rows, and run again")
		}
	}
	return true, p.start(ctx, finished+1, state.Kept, nil)
}

// checkRedacted leaves a rule unfinished that has kept units only because they are yet to be redacted.
func (p Passes) checkRedacted(ctx context.Context, kept job.Kept) error {
	if kept.Unless == 0 || !p.Rule.HasRedactions() {
		return nil
	}
	return p.underHolds(ctx, func(tx pgx.Tx, q *plan.Query) error {
		redaction, err := q.AwaitedRedaction(ctx, tx)
		if redaction != "" {
			return ledger.Unfinished(fmt.Sprintf("some units stay until rule %q has redacted them: run that rule, and then this one", redaction))
		}
		return err
	})
}

// Outcome judges a rule whose passes are over.
func Outcome(kept job.Kept) (job.Status, string) {
	switch {
	case kept.TooLarge > 0:
		return job.StatusUnfinished, human.Counted(kept.TooLarge, "unit") + " could not be removed in time, even one by one: add a rule that deletes old rows of their child tables first"
	case kept.Rejected > 0:
		return job.StatusUnfinished, human.Counted(kept.Rejected, "unit") + " could not be moved, because their key is in the target already or a constraint there refuses them: " +
			"mend the target, or spare them with unless"
	case kept.Busy > 0:
		return job.StatusUnfinished, human.CountedWith(kept.Busy, "unit was", "units were") + " locked or changing at each try: run again"
	}
	return job.StatusCompleted, ""
}

func (p Passes) start(ctx context.Context, number int, kept job.Kept, routes []plan.Route) error {
	err := p.underHolds(ctx, func(tx pgx.Tx, q *plan.Query) (err error) {
		if routes == nil {
			routes, err = q.Router().Routes(ctx, tx)
		}
		if err != nil || number > 1 {
			return err
		}
		return q.ChooseDrops(ctx, tx, routes)
	})
	if err != nil {
		return err
	}
	pass := ledger.Pass{Number: number, Technique: plan.Techniques(routes), NoAge: kept.NoAge}
	// Lanes that follow ties lock each other's units, and could find them busy in every pass.
	pass.OneLane = kept.Busy > 0 && p.Rule.HasTies()
	// The first pass does only the drops, one at a time, because each one changes the table's definition.
	pass.Drops = slices.ContainsFunc(routes, func(route plan.Route) bool { return route.Technique == plan.Drop })
	for _, route := range routes {
		pass.Expected += route.Candidates
		if pass.Drops == (route.Technique == plan.Drop) {
			pass.Stretches = append(pass.Stretches, p.stretches(route)...)
		}
	}
	return p.Run.StartPass(ctx, pass)
}

// stretches cuts a route into equal parts, so that several lanes can share it.
func (p Passes) stretches(route plan.Route) []ledger.Stretch {
	work, from, last := route.Rows, route.From, point.Last
	if route.Technique == plan.Range {
		work, from, last = route.Candidates, route.Oldest, route.To
		if work == 0 {
			return nil
		}
	}
	lanes := int64(p.Rule.Pace.Workers)
	parts := min(work/int64(2*p.Rule.Pace.BatchRows), lanes*stretchesPerLane)
	if parts > lanes {
		parts -= parts % lanes
	}
	width := (int64(route.To) - int64(from)) / max(1, parts) // not positive if the span overflows
	if lanes == 1 || route.Technique == plan.Drop || parts < 1 || width <= 0 {
		parts = 1
	}
	stretches := make([]ledger.Stretch, parts)
	start := int64(route.From)
	for i := range stretches {
		stop := int64(from) + int64(i+1)*width
		stretches[i] = ledger.Stretch{Leaf: route.Leaf.OID, Technique: string(route.Technique), Cursor: start, Stop: stop, RowBytes: route.RowBytes}
		start = stop
	}
	stretches[parts-1].Stop = int64(last)
	return stretches
}
