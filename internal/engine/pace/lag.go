package pace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

const (
	lagInterval = 200 * time.Millisecond
	// maxSamples covers hours of a stall; the oldest samples, which decide the lag, are kept.
	maxSamples = 1 << 16
)

// ErrLagHidden means that the role cannot see how far the replicas are behind.
var ErrLagHidden = errors.New("max_replica_lag is set, but this role cannot see the replicas' lag: GRANT pg_read_all_stats TO it")

// Lag watches a database's standbys and slots. The zero value is ready, and safe for concurrent use.
//
// A follower's lag is how long ago the primary wrote the first WAL that it still lacks. The
// server reports that for connected followers only, so Lag keeps its own record of positions too.
type Lag struct {
	mu      sync.Mutex
	samples []walSample
	worst   follower
	readAt  time.Time
}

type walSample struct {
	position int64
	at       time.Time
}

type follower struct {
	Name string
	// Position is nil for a slot that holds no place in the WAL.
	Position *int64
	Lag      time.Duration
}

// A base backup is no follower. A slot with a sender is judged by it, since only the sender
// knows how much has been replayed. An archiver such as pg_receivewal never replays, flushes only
// at a segment's end and seldom reports, so it is judged by what it has been sent.
const followersSQL = `
	SELECT format('standby %s', coalesce(nullif(application_name, ''), pid::text)),
		(coalesce(replay_lsn, sent_lsn) - '0/0')::bigint, CASE WHEN replay_lsn IS NULL THEN '0' ELSE coalesce(replay_lag, '0') END
	FROM pg_stat_replication WHERE state IN ('catchup', 'streaming') AND pid NOT IN (
		SELECT active_pid FROM pg_replication_slots WHERE slot_type = 'logical' AND active)
	UNION ALL
	SELECT format('slot %s', slot_name),
		CASE WHEN restart_lsn IS NOT NULL THEN (coalesce(confirmed_flush_lsn, restart_lsn) - '0/0')::bigint END, '0'
	FROM pg_replication_slots WHERE slot_type = 'logical' OR NOT active`

// CheckVisible returns ErrLagHidden if the server would show the role no positions, and
// another error if it has none to show.
func CheckVisible(ctx context.Context, db postgres.Querier) error {
	if err := refuseAurora(ctx, db, "max_replica_lag"); err != nil {
		return err
	}
	var visible bool
	if err := db.QueryRow(ctx, `SELECT pg_has_role('pg_read_all_stats', 'USAGE')`).Scan(&visible); err != nil {
		return err
	}
	if !visible {
		return ErrLagHidden
	}
	return nil
}

// Wait returns once no follower is more than limit behind. Before each pause it says who is.
// A limit of 0 is none.
func (l *Lag) Wait(ctx context.Context, db postgres.Querier, limit time.Duration, say func(why string, pause time.Duration)) error {
	for limit > 0 {
		worst, err := l.read(ctx, db)
		if err != nil {
			return err
		}
		var reason string
		switch {
		case worst.Name != "" && worst.Position == nil:
			reason = fmt.Sprintf("waiting for %s, which has no restart_lsn, so its lag is unknown: start its consumer, or drop it", worst.Name)
		case worst.Lag > limit:
			reason = fmt.Sprintf("waiting for %s, which is %s behind (max_replica_lag is %s)", worst.Name, worst.Lag.Round(time.Second), limit)
		default:
			return nil
		}
		say(reason, lagInterval)
		if err := Sleep(ctx, lagInterval); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lag) read(ctx context.Context, db postgres.Querier) (follower, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.readAt) < lagInterval {
		return l.worst, nil
	}
	if err := CheckVisible(ctx, db); err != nil {
		return follower{}, err
	}
	sample := walSample{at: time.Now()}
	if err := db.QueryRow(ctx, `SELECT (pg_current_wal_flush_lsn() - '0/0')::bigint`).Scan(&sample.position); err != nil {
		return follower{}, err
	}
	rows, _ := db.Query(ctx, followersSQL)
	followers, err := pgx.CollectRows(rows, pgx.RowToStructByPos[follower])
	if err != nil {
		return follower{}, err
	}
	if len(l.samples) < maxSamples {
		l.samples = append(l.samples, sample)
	}
	l.worst, l.readAt = l.judge(followers, sample), sample.at
	return l.worst, nil
}

// judge returns the follower that is furthest behind, and forgets the samples that all have passed.
func (l *Lag) judge(followers []follower, now walSample) (worst follower) {
	passed := len(l.samples)
	for _, f := range followers {
		if f.Position == nil {
			return f
		}
		if *f.Position >= now.position {
			continue // the server's own figure lingers for a while after a follower has caught up
		}
		if i := slices.IndexFunc(l.samples, func(s walSample) bool { return s.position > *f.Position }); i >= 0 {
			f.Lag, passed = max(f.Lag, now.at.Sub(l.samples[i].at)), min(passed, i)
		}
		if f.Lag > worst.Lag {
			worst = f
		}
	}
	l.samples = slices.Delete(l.samples, 0, passed)
	return worst
}
