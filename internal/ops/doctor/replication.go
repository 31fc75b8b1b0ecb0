package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/postgres"
)

func init() {
	checks = append(checks, Check{"subscribers", unreadySubscribers}, Check{"slot", slotsThatKeepWAL})
}

// unreadySubscribers finds the schemas that ebb will refuse to make or upgrade.
func unreadySubscribers(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	if e.Policy.Replication.ConsumersCope {
		return nil, nil
	}
	for _, set := range slices.Insert(dbschema.Stores(), 0, dbschema.Ledger) {
		if set != dbschema.Ledger && e.Policy.Store(set.Name()) == nil {
			continue
		}
		version, versionErr := set.Version(ctx, e.Pool)
		feed, err := postgres.FeedOfAnyTable(ctx, e.Pool, set.Schema())
		if err := errors.Join(versionErr, err); err != nil {
			return findings, err
		}
		if version < set.Latest() && feed != nil {
			findings = append(findings, Finding{
				Severity: Problem, Subject: "schema " + set.Schema(), Summary: "making or upgrading it would stop a subscriber, so ebb refuses to",
				Evidence: fmt.Sprintf("publication %s would carry it to slot %s", feed.Publication, feed.Slot),
				Remedy:   set.MigrateCommand() + " prints the statements for the subscribers",
			})
		}
	}
	return findings, nil
}

// Up to max_wal_size, the server would have the WAL on disk anyway.
const keptWALSQL = `
SELECT slot_name::text, pg_size_pretty(kept), active FROM pg_replication_slots,
	pg_wal_lsn_diff(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END, restart_lsn) AS kept
WHERE kept > pg_size_bytes(current_setting('max_wal_size')) ORDER BY 1`

func slotsThatKeepWAL(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	slots, err := query[struct {
		Name, Kept string
		Active     bool
	}](ctx, e.Pool, keptWALSQL)
	for _, slot := range slots {
		remedy := "start its consumer again before a large run"
		if slot.Active {
			remedy = "let its consumer catch up, and lower pace.max_wal_per_second"
		}
		findings = append(findings, Finding{
			Severity: Advice, Subject: "slot " + slot.Name, Summary: "it keeps WAL on disk, and each removed row adds to that",
			Evidence: "it is " + slot.Kept + " behind, which is more than max_wal_size", Remedy: remedy,
		})
	}
	return findings, err
}
