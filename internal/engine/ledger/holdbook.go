package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// Mistakes in a call about holds.
var (
	ErrHoldExists = errors.New("another hold has the name")
	ErrNoHold     = errors.New("there is no such hold")
)

// The states of a hold.
const (
	HoldInForce = "in force"
	// HoldBroken is a hold that cannot be applied. It stops the rules that could touch its table.
	HoldBroken   = "broken"
	HoldLapsed   = "lapsed"
	HoldReleased = "released"
	// HoldOnlyInArchive is a hold that the ledger has lost, or never had.
	HoldOnlyInArchive = "only in the archive"
)

// Hold is the record of a hold.
type Hold struct {
	Name       string     `json:"name"`
	Table      string     `json:"table"`
	Where      string     `json:"where"`
	Reason     string     `json:"reason"`
	State      string     `json:"state"`
	Until      *time.Time `json:"until,omitempty"`
	PlacedBy   string     `json:"placed_by"`
	PlacedAt   time.Time  `json:"placed_at"`
	ReleasedBy string     `json:"released_by,omitempty"`
	ReleasedAt *time.Time `json:"released_at,omitempty"`
	// Restore is the restore that placed it, or 0.
	Restore int64 `json:"restore,omitempty"`
	// Broken says what is wrong with a broken hold, and how to mend it. The ledger does not fill it in.
	Broken string `json:"broken,omitempty"`
	// Covers lists all the tables that it binds, where a migration has left it more than one.
	Covers []string `json:"covers,omitempty"`
}

// Holds lists the holds of one name, or all if that is "", in the order in which they were placed.
func (l HoldBook) Holds(ctx context.Context, name string) ([]Hold, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT name, format('%I.%I', coalesce(n.nspname, table_schema), coalesce(c.relname, table_name)), condition, reason,
			CASE WHEN released_at IS NOT NULL THEN 'released' WHEN until <= now() THEN 'lapsed' ELSE 'in force' END,
			until, placed_by, placed_at, coalesce(released_by, ''), released_at, coalesce(restore, 0), '',
			(SELECT array_agg(format('%s.%I', held.relnamespace::regnamespace, held.relname) ORDER BY held.relname) FROM `+coveredSQL+` WHERE hold.id = listed.id AND held.oid IS NOT NULL HAVING count(*) > 1)
		FROM ebb.hold AS listed LEFT JOIN pg_class c ON c.oid = relation LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE $1 IN ('', name) ORDER BY id`, name)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Hold])
}

// betweenBatches runs work while no transaction that removes rows is open. It waits for as long as
// that takes, and calls waiting after each try that failed.
func (l HoldBook) betweenBatches(ctx context.Context, waiting func(), work func(pgx.Tx) error) error {
	for {
		err := postgres.Write(ctx, l.pool, statementTimeout, func(tx pgx.Tx) error {
			// Only batches queue behind this wait, and a shorter one might never find a gap between them.
			if _, err := tx.Exec(ctx, `SET LOCAL lock_timeout = '3s'`); err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, holdLock); err != nil {
				return err
			}
			return work(tx)
		})
		if !postgres.IsLockTimeout(err) {
			return err
		}
		waiting()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(500 * time.Millisecond): // lets the queued batches through
		}
	}
}

// AddHold places a hold. Once it has returned, no matching row goes. Placing an equal hold again changes nothing.
func (l HoldBook) AddHold(ctx context.Context, table catalog.Relation, hold Hold, meaning HoldMeaning, waiting func()) error {
	return l.betweenBatches(ctx, waiting, func(tx pgx.Tx) error {
		var equal bool
		err := tx.QueryRow(ctx, `
			SELECT (table_schema, table_name, condition, reason, until) IS NOT DISTINCT FROM ($2::text, $3::text, $4::text, $5::text, $6::timestamptz)
			FROM ebb.hold WHERE name = $1 AND released_at IS NULL`, hold.Name, table.Schema, table.Name, hold.Where, hold.Reason, hold.Until).Scan(&equal)
		if err == nil && !equal {
			return ErrHoldExists
		}
		if !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		id, err := insertHold(ctx, tx, table, hold)
		if err != nil {
			return err
		}
		if err := addHoldEvent(ctx, tx, EventHold, id); err != nil {
			return err
		}
		return recordMeaning(ctx, tx, id, meaning)
	})
}

func insertHold(ctx context.Context, tx pgx.Tx, table catalog.Relation, hold Hold) (id int64, err error) {
	// A switch may have replaced the table while the hold waited, so the name decides.
	err = tx.QueryRow(ctx, `
		INSERT INTO ebb.hold (name, relation, table_schema, table_name, condition, reason, until, placed_by, restore)
		VALUES ($1, $2::text::regclass, $3, $4, $5, $6, $7, $8, nullif($9::bigint, 0)) RETURNING id`,
		hold.Name, table.SQL(), table.Schema, table.Name, hold.Where, hold.Reason, hold.Until, hold.PlacedBy, hold.Restore).Scan(&id)
	return id, err
}

// ReleaseHold ends the holds of a name, and with them a restore that still counts on them.
func (l HoldBook) ReleaseHold(ctx context.Context, name, by string) error {
	var first int64
	err := l.write(ctx, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `
			WITH stopped AS (
				UPDATE ebb.restore SET status = 'cancelled', reason = 'its hold was released', ended_at = now()
				WHERE status = 'running' AND id IN (SELECT restore FROM ebb.hold WHERE name = $1 AND released_at IS NULL)
			), released AS (UPDATE ebb.hold SET released_by = $2, released_at = now() WHERE name = $1 AND released_at IS NULL RETURNING id)
			SELECT coalesce(min(id), 0) FROM released`, name, by).Scan(&first)
		if err != nil {
			return err
		}
		return addHoldEvent(ctx, tx, EventRelease, first)
	})
	for more := true; more && err == nil; {
		more, err = l.exec(ctx, `
			DELETE FROM ebb.held_range WHERE ctid = ANY(ARRAY(
				SELECT ctid FROM ebb.held_range WHERE hold IN (SELECT id FROM ebb.hold WHERE released_at IS NOT NULL) LIMIT 200000))`)
	}
	if err == nil && first == 0 {
		return ErrNoHold
	}
	return err
}

// HoldRecord is a user's hold as it bears on an archive, and as the archive records it.
type HoldRecord struct {
	// ID is 0 for a hold that only the archive has.
	ID   int64  `json:"-"`
	Name string `json:"name"`
	// Table is the hold's table as SQL, and Alias the name by which Where knows it.
	Table    string     `json:"table"`
	Alias    string     `json:"alias"`
	Where    string     `json:"where"`
	Reason   string     `json:"reason,omitempty"`
	Until    *time.Time `json:"until,omitempty"`
	PlacedBy string     `json:"placed_by"`
	PlacedAt time.Time  `json:"placed_at"`
	// Binds has each name that its table has had, and those of the tables that share rows with it.
	Binds []HeldTable `json:"binds"`
	// Ledger is set in the stand-in for a restore's hold, which counts only for another ledger than this one and its copies.
	Ledger string `json:"ledger,omitempty"`
}

// LapsedBy reports whether the hold has ended by a moment, which should come from the database's clock.
func (h HoldRecord) LapsedBy(now time.Time) bool { return h.Until != nil && !h.Until.After(now) }

// IsStandIn reports whether the record is one of StandIns.
func (h HoldRecord) IsStandIn() bool { return h.Ledger != "" }

// HeldTable names a table under a hold.
type HeldTable struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

const holdRecordsSQL = `
	WITH RECURSIVE placed AS (
		SELECT id, table_schema, table_name, recorded, held.oid FROM ` + coveredSQL + ` WHERE (restore IS NOT NULL) = $1 AND ` + inForce + `
	), above(id, oid) AS (
		SELECT id, oid FROM placed UNION SELECT id, inhparent FROM above JOIN pg_inherits ON inhrelid = oid
	), below(id, oid) AS (
		SELECT id, oid FROM placed UNION SELECT id, inhrelid FROM below JOIN pg_inherits ON inhparent = oid
	), names(id, name) AS (
		SELECT id, jsonb_build_object('schema', table_schema, 'name', table_name) FROM placed
		UNION SELECT id, jsonb_array_elements(recorded->'covered'->'names') FROM placed
		UNION SELECT id, jsonb_build_object('schema', nspname, 'name', relname)
		FROM (TABLE above UNION TABLE below) AS related JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
	)
	SELECT id, hold.name, format('%I.%I', coalesce(n.nspname, table_schema), coalesce(c.relname, table_name)), table_name,
		condition, reason, until, placed_by, placed_at, binds, CASE WHEN $1 THEN (SELECT id::text FROM ebb.ledger) ELSE '' END
	FROM ebb.hold JOIN (SELECT id, jsonb_agg(name ORDER BY name) AS binds FROM names GROUP BY id) AS bound USING (id)
		LEFT JOIN pg_class c ON c.oid = relation LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
	ORDER BY id`

// HoldRecords lists the users' holds that are in force.
func (l HoldBook) HoldRecords(ctx context.Context) ([]HoldRecord, error) {
	rows, _ := l.pool.Query(ctx, holdRecordsSQL, false)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[HoldRecord])
}

// StandIns lists what takes the place of the restores' holds if the ledger is lost. Only the ledger knows
// their rows, so each holds its whole table.
func (l HoldBook) StandIns(ctx context.Context) ([]HoldRecord, error) {
	rows, _ := l.pool.Query(ctx, holdRecordsSQL, true)
	records, err := pgx.CollectRows(rows, pgx.RowToStructByPos[HoldRecord])
	for i := range records {
		r := &records[i]
		r.Name, r.Where = r.Name+"-"+r.Table, "true"
		r.Reason = "rows were restored to this table, and the list of them was lost with the ledger"
	}
	return records, err
}

// DiscardUnlessHeld discards a sealed segment, unless a user's hold is in force that is not among
// those which it was checked against. It returns that hold. The event commits with the discard.
func (l Inventory) DiscardUnlessHeld(ctx context.Context, segment Segment, checked []int64, expiry Event, fence func(pgx.Tx) error) (hold string, err error) {
	err = l.write(ctx, func(tx pgx.Tx) (err error) {
		if hold, err = lockAndFindNewHold(ctx, tx, checked); err != nil || hold != "" {
			return err
		}
		// An undo's restores begin one after another, so each keeps all of that run's segments.
		var restoring bool
		err = tx.QueryRow(ctx, `
			SELECT EXISTS (SELECT FROM ebb.restore, ebb.segment s WHERE status = 'running' AND s.name = $1
				AND (request->>'rule' = s.rule OR request->>'run' = s.run::text))`, segment.Name).Scan(&restoring)
		if err != nil {
			return err
		}
		if restoring {
			return ErrBeingRestored
		}
		segment.State = SegmentDiscarded
		if err := SaveSegment(ctx, tx, segment, SegmentSealed); err != nil {
			return err
		}
		if err := addEvent(ctx, tx, expiry); err != nil {
			return err
		}
		return fence(tx)
	})
	return hold, err
}

// lockAndFindNewHold keeps further holds out until the transaction ends, and names a user's hold that is not among the checked ones.
func lockAndFindNewHold(ctx context.Context, tx pgx.Tx, checked []int64) (hold string, err error) {
	if _, err := tx.Exec(ctx, holdLockSQL, holdLock); err != nil {
		return "", err
	}
	err = tx.QueryRow(ctx, `
		SELECT coalesce(min(name), '') FROM ebb.hold WHERE restore IS NULL AND `+inForce+` AND id <> ALL(coalesce($1::bigint[], '{}'))`, checked).Scan(&hold)
	return hold, err
}

// ErrBeingRestored keeps a segment from expiring while a restore may have chosen it.
var ErrBeingRestored = errors.New("a restore of the segment's rule is open")
