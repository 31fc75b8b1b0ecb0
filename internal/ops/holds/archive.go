package holds

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
)

// archiveWait is how long a command about holds waits for an archive that is away.
const archiveWait = 20 * time.Second

// Record brings the record of holds in the archive of p, which may be nil, up to date. A hold does
// not depend on that, so a failure is only a warning.
func Record(ctx context.Context, book *ledger.Ledger, p *policy.Policy, say func(string)) {
	if p == nil || p.Archive.URL == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, archiveWait)
	defer cancel()
	files, err := archive.OpenWriter(ctx, p, book)
	if err == nil {
		err = files.RecordHolds(ctx)
	}
	if err != nil {
		say("warning: the ledger has the change, but the archive's record of holds lacks it until a run can write there: " + err.Error())
	}
}

// onlyInArchive lists the holds that the archive of p records and the ledger, which may be nil, lacks.
func onlyInArchive(ctx context.Context, book *ledger.Ledger, p *policy.Policy) (holds []ledger.Hold, err error) {
	if p == nil || p.Archive.URL == "" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, archiveWait)
	defer cancel()
	files, err := archive.OpenReader(ctx, p, book)
	if err != nil {
		return nil, err
	}
	orphans, err := files.OrphanHolds(ctx)
	for _, record := range orphans {
		hold := holdOf(record)
		hold.State = ledger.HoldOnlyInArchive
		holds = append(holds, hold)
	}
	return holds, err
}

// releaseInArchive releases a hold that only the archive of p has, and returns it. It returns nil if there is none.
func releaseInArchive(ctx context.Context, book *ledger.Ledger, p *policy.Policy, name, by string) (*ledger.Hold, error) {
	if p == nil || p.Archive.URL == "" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, archiveWait)
	defer cancel()
	files, err := archive.OpenWriter(ctx, p, book)
	if err != nil {
		return nil, err
	}
	orphans, err := files.OrphanHolds(ctx)
	i := slices.IndexFunc(orphans, func(record ledger.HoldRecord) bool { return record.Name == name })
	if err != nil || i < 0 {
		return nil, err
	}
	if err := files.CheckOwner(ctx); err != nil {
		return nil, err
	}
	hold := holdOf(orphans[i])
	hold.State = ledger.HoldReleased
	// The event comes first, so that no hold ends without one. Its ID keeps a second try from adding another.
	err = book.ReceiptBook.AddEvent(ctx, ledger.Event{
		ID: fmt.Sprint("release/", hold.PlacedAt.UnixMicro()), Kind: ledger.EventRelease,
		Cause: ledger.Cause{By: by, Archive: p.Archive.URL}, Detail: ledger.EventDetail{Hold: &hold},
	})
	if err != nil {
		return nil, err
	}
	if err := files.ForgetHold(ctx, name); err != nil {
		return nil, err
	}
	return &hold, nil
}

func holdOf(r ledger.HoldRecord) ledger.Hold {
	return ledger.Hold{Name: r.Name, Table: r.Table, Where: r.Where, Reason: r.Reason, Until: r.Until, PlacedBy: r.PlacedBy, PlacedAt: r.PlacedAt}
}

// Reinstate places the holds that only the archive has again, so that they also protect live rows.
func Reinstate(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, say func(string)) error {
	files, err := archive.OpenWriter(ctx, p, ledger.New(pool))
	if err != nil {
		return err
	}
	orphans, err := files.OrphanHolds(ctx)
	if err != nil {
		return err
	}
	now, err := plan.AsOf(ctx, pool, time.Time{})
	if err != nil {
		return err
	}
	for _, record := range orphans {
		if record.LapsedBy(now) {
			continue
		}
		checked, err := Check(ctx, pool, holdOf(record))
		if err == nil && record.IsStandIn() {
			name, err := ledger.New(pool).HoldBook.AdoptStandIn(ctx, checked.Target.Relation, record)
			if err != nil {
				return err
			}
			say(fmt.Sprintf("hold %s keeps all of %s, because %s: place a hold of your own on those that are to stay, and then release this one", name, checked.Target, record.Reason))
			if err := files.ForgetHold(ctx, record.Name); err != nil {
				return err
			}
			continue
		}
		if err == nil {
			err = checked.Place(ctx, pool, p, say)
		}
		if err != nil {
			say(fmt.Sprintf("warning: hold %s keeps archived units, but protects no live row, because it cannot be placed again: %v", record.Name, err))
			continue
		}
		say(fmt.Sprintf("hold %s, which only the archive had, is in force again on %s", record.Name, checked.Target))
	}
	return files.RecordHolds(ctx)
}
