package survey

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// A number is growing if it has never fallen in the last growthRuns runs, and has risen twice and by minGrowth in all.
	growthRuns = 7
	minGrowth  = 10
)

// WhyKeptByNulls says how NULLs or unreadable values keep most of a rule's old rows, or more and more of them. It returns "" if they do not.
func WhyKeptByNulls(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule) (why string, err error) {
	if r.Origin != "" {
		return "", nil // a store's NULLs are by design
	}
	err = postgres.Read(ctx, pool, sampleTimeout, func(tx pgx.Tx) error {
		blocks, err := plan.TableBlocks(ctx, tx, r.Table())
		if err != nil {
			return err
		}
		n := nulls{tx: tx, rule: r, share: min(1, previewBlocks/float64(max(1, blocks)))}
		if n.passes, err = ledger.LastCompleted(ctx, tx, r.Name, growthRuns); err != nil {
			return err
		}
		if why, err = n.inAge(ctx); why == "" && err == nil {
			why, err = n.inUnless(ctx)
		}
		return err
	})
	return why, err
}

type nulls struct {
	tx    pgx.Tx
	rule  *plan.Rule
	share float64
	// passes are the rule's last completed runs, oldest first.
	passes []ledger.Outcome
}

// count returns how many rows are kept and among how many, and how many of those meet a further condition.
func (n nulls) count(ctx context.Context, undecided plan.Undecided, further string) (kept, among, others int64, err error) {
	if undecided.Kept == "" {
		return 0, 0, 0, nil
	}
	err = n.rule.EveryPart(ctx, n.tx, n.share, func(scope plan.Scope) error {
		var part [3]int64
		err := n.tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FILTER (WHERE %s), count(*), count(*) FILTER (WHERE %s) FROM %s WHERE %s",
			undecided.Kept, further, scope.From, undecided.Among), postgres.Once).Scan(&part[0], &part[1], &part[2])
		kept, among, others = kept+part[0], among+part[1], others+part[2]
		return err
	})
	scaleAll([]*int64{&kept, &among, &others}, 1/n.share)
	return kept, among, others, err
}

// lastRemoved counts as old too, because just after a run only kept rows are left, however few.
func (n nulls) lastRemoved() int64 {
	if len(n.passes) == 0 {
		return 0
	}
	return n.passes[len(n.passes)-1].Units
}

// growth returns the count from which one has kept growing up to now, and whether it has.
func (n nulls) growth(now int64, of func(job.Kept) int64) (from int64, growing bool) {
	var counts []int64
	for _, pass := range n.passes {
		counts = append(counts, of(pass.Kept))
	}
	if n.share == 1 {
		counts = append(counts, now)
	}
	if len(counts) == 0 || !slices.IsSorted(counts) {
		return 0, false
	}
	first, last := counts[0], counts[len(counts)-1]
	return first, len(slices.Compact(counts)) > 2 && last-first >= minGrowth && 2*now > last
}

func (n nulls) inAge(ctx context.Context) (string, error) {
	r := n.rule
	kept, among, recent, err := n.count(ctx, r.AgeChecks().Ageless(), r.YoungAt(n.recentSince()))
	if err != nil || kept == 0 {
		return "", err
	}
	// An age such as finished_at is NULL in many rows by design. It shows by standing beside another time, and by still being set.
	stillSet := recent > 0 || r.Keep.Period.IsZero() && n.lastRemoved() > 0
	if stillSet && r.Keep.PerRow == nil && n.hasOtherTime() {
		return "", nil
	}
	lack := "age is NULL or unset"
	if r.Keep.PerRow != nil {
		lack = "age or period is NULL or unset"
	}
	const remedy = "fill it in, or leave such rows out of the rule with where"
	if 2*kept > among+n.lastRemoved() {
		return fmt.Sprintf("%s of its %s never come due, because their %s: %s", human.Count(kept), human.Counted(among, "row"), lack, remedy), nil
	}
	if from, growing := n.growth(kept, func(k job.Kept) int64 { return k.NoAge }); growing {
		return fmt.Sprintf("the rows whose %s have grown from %s to %s, and never come due: %s", lack, human.Count(from), human.Count(kept), remedy), nil
	}
	return "", nil
}

// recentSince is the moment since which an age must have been set for the application to count as still setting it.
func (n nulls) recentSince() time.Time {
	week := n.rule.AsOf.AddDate(0, 0, -growthRuns)
	if len(n.passes) > 1 && n.passes[0].AsOf.Before(week) {
		return n.passes[0].AsOf
	}
	return week
}

func (n nulls) hasOtherTime() bool {
	own := n.rule.Age.Column
	return slices.ContainsFunc(age.TimeColumns(n.rule.Table()), func(column string) bool { return own == nil || column != own.Name })
}

func (n nulls) inUnless(ctx context.Context) (string, error) {
	undecided := n.rule.AgeChecks().NullUnless()
	if undecided.Kept == "" {
		return "", nil
	}
	kept, among, protected, err := n.count(ctx, undecided, "("+n.rule.Unless.SQL+")")
	if err != nil || kept == 0 {
		return "", err
	}
	const remedy = "write it as (…) IS TRUE if such rows may go, or as (…) IS NOT FALSE if they are meant to stay"
	if 2*kept > among+n.lastRemoved() {
		return fmt.Sprintf("its unless is NULL for %s of its %s, which therefore stay: %s", human.Count(kept), human.Counted(among, "old row"), remedy), nil
	}
	// Runs count all that unless keeps, so the growth is the NULLs' only where they are most of that.
	if _, growing := n.growth(kept+protected, func(k job.Kept) int64 { return k.Unless }); growing && kept > protected {
		return fmt.Sprintf("its unless is NULL for a growing number of old rows, now %s, which therefore stay: %s", human.Count(kept), remedy), nil
	}
	return "", nil
}
