package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// mostSetbacks is how often a table's survey may prove outdated.
const mostSetbacks = 5

// maker makes one table's partitions. Each step leaves the table whole, so there is nothing to resume or undo.
type maker struct {
	pool   *pgxpool.Pool
	policy *policy.Policy
	at     *attempt.Attempt
	Task
	tell func(Event)
	// noMoves says why a move has failed, after which the maker does what it can without one.
	noMoves string
	// vouched has the partitions whose voucher is ready.
	vouched map[uint32]bool
}

func (m *maker) makeAll(ctx context.Context) error {
	for setbacks := 0; ; {
		var s *survey
		err := postgres.ReadWithRetries(ctx, m.pool, func(tx pgx.Tx) (err error) {
			if s, err = takeSurvey(ctx, tx, m.policy, m.Table.OID, m.ahead); err != nil {
				return err
			}
			return s.checkMayMake(ctx, tx, m.policy)
		})
		if err != nil {
			return err
		}
		for _, from := range []*source{s.top, s.rest} {
			if from != nil {
				from.stays = cmp.Or(from.stays, m.noMoves)
			}
		}
		s.margin = setbacks
		steps, stuck := s.steps()
		if len(steps) == 0 {
			return stuck
		}
		err = m.takeAll(ctx, s, steps)
		if errors.Is(err, errOvertaken) && setbacks < mostSetbacks {
			setbacks++
		} else if err != nil {
			return err
		}
	}
}

// takeAll stops after a step that closes a partition, since the survey knows nothing of the one that takes its place.
func (m *maker) takeAll(ctx context.Context, s *survey, steps []step) error {
	layout := s.Layout
	for _, st := range steps {
		err := m.take(ctx, s, layout, st)
		if why, ok := errors.AsType[moveRefused](err); ok || st.moves > 0 && postgres.IsLockTimeout(err) {
			if errors.Is(err, errReaders) {
				why = "the database was never quiet, and a reader could miss them as they move" + moveRemedy
			}
			m.noMoves = cmp.Or(string(why), "the move had to give way to the application")
			return errOvertaken
		}
		if err != nil || st.closes() {
			return err
		}
		err = postgres.ReadWithRetries(ctx, m.pool, func(tx pgx.Tx) (err error) {
			layout, err = readLayout(ctx, tx, m.Table.OID)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *maker) take(ctx context.Context, s *survey, layout *Layout, st step) error {
	var vouched []Voucher
	for _, from := range []*source{s.top, s.rest} {
		// Each attach reads the default partition.
		if from != nil && from.bytes > smallBytes && (from == st.from || from == s.rest) {
			vouched = append(vouched, Voucher{from.Relation, s.Key})
			if err := m.vouchFor(ctx, layout, vouched[len(vouched)-1], from == st.from); err != nil {
				return err
			}
		}
	}
	var c change
	label := postgres.Label{}
	if st.moves > 0 {
		label = policy.Replication{Message: m.policy.Replication.Message}.Label(m.Rule.Name, "partition", m.at.Run)
	}
	err := postgres.RetryOnLockTimeout(ctx, func() error {
		fence, err := m.at.Batch(ctx)
		if err == nil && st.moves > 0 {
			err = awaitSnapshots(ctx, m.pool)
		}
		if err != nil {
			return err
		}
		return label.Write(ctx, m.pool, postgres.CatalogTimeout, func(tx pgx.Tx) (err error) {
			if c, err = layout.begin(ctx, tx, st); err != nil {
				return err
			}
			c.vouched, c.amidReaders = vouched, s.MovesAlways
			if err := c.checkNoErasure(ctx, tx); err != nil {
				return err
			}
			if err := m.liftKeys(ctx, tx, &c); err != nil {
				return err
			}
			if err := fence(tx, st.moves, 0); err != nil {
				return err
			}
			for _, event := range c.events() {
				if err := m.at.NoteIn(ctx, tx, event.Text("made")); err != nil {
					return err
				}
			}
			return c.commit(ctx, tx)
		})
	})
	if err != nil {
		return explain(err, st, c)
	}
	for _, event := range c.events() {
		m.tell(event)
	}
	if c.lifted == nil {
		return nil
	}
	return validateKeys(ctx, m.pool)
}

// begin opens a step's transaction.
func (l *Layout) begin(ctx context.Context, tx pgx.Tx, st step) (change, error) {
	if err := (change{step: st, layout: l}).checkUnchanged(ctx, tx); err != nil {
		return change{}, err
	}
	pattern, err := ReadPattern(ctx, tx, l.Table.Relation, l.Key)
	if err == nil && st.refills {
		// The partitions that were most like theirs have been dropped.
		pattern.habits, err = readHabits(ctx, tx, l.Table.SQL(), true)
	}
	if err != nil {
		return change{}, err
	}
	return l.prepare(ctx, tx, pattern, st)
}

func explain(err error, st step, c change) error {
	switch {
	case st.from == nil:
	case postgres.Code(err) == pgerrcode.CheckViolation && st.moves == 0:
		return errOvertaken
	case postgres.Code(err) != pgerrcode.ForeignKeyViolation:
	case st.from.rows() == 0 || c.lifted != nil && !c.keysRemain:
		return errOvertaken
	default:
		return unfit("rows of %s are referred to, and it can only be narrowed by a role that owns each table that refers to it, "+
			"and before PostgreSQL 18 only if none of those is partitioned", st.from)
	}
	return err
}

// liftKeys has the incoming keys step aside while a partition that has rows is detached.
func (m *maker) liftKeys(ctx context.Context, tx pgx.Tx, c *change) error {
	if c.from == nil || c.from.bytes == 0 || c.keeps == nil && c.moves == 0 {
		return nil
	}
	keys, err := readIncomingKeys(ctx, tx, c.layout.Table.OID)
	c.keysRemain = slices.ContainsFunc(keys, func(key incomingKey) bool { return !key.Liftable })
	keys = slices.DeleteFunc(keys, func(k incomingKey) bool { return !k.Liftable })
	if err != nil || len(keys) == 0 {
		return err
	}
	for _, key := range keys {
		if err := postgres.KeepVacuumOut(ctx, tx, key.Table); err != nil {
			return err
		}
	}
	c.lifted = keys
	saved, err := validation{Kind: undoValidate, Relation: c.layout.Table.OID, Run: m.at.Run, Rule: m.at.Rule, Detail: keys}.Save(ctx, tx)
	if err == nil && !saved {
		return unfit("its incoming keys are yet to be validated after an earlier change")
	}
	return err
}

// vouchFor readies a voucher and, if the partition's rows are to be looked up, an index on the key.
func (m *maker) vouchFor(ctx context.Context, layout *Layout, v Voucher, searched bool) error {
	if !m.vouched[v.Table.OID] {
		m.at.SetWaitReason(ctx, "reading partition "+v.Table.Display)
		if err := briefly(ctx, m.pool, v.Table.SQL(), v.Add()...); err != nil {
			return err
		}
		if err := scan(ctx, m.pool, v.Validate()); err != nil {
			return err
		}
		m.vouched[v.Table.OID] = true
	}
	var indexed bool
	err := m.pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am am ON am.oid = relam
			JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
			WHERE indrelid = $1 AND attname = $2 AND amname = 'btree' AND indisvalid AND indpred IS NULL)`, v.Table.OID, layout.Key.Column).Scan(&indexed)
	if err != nil || indexed || !searched {
		return err
	}
	return postgres.Standalone(ctx, m.pool, postgres.LockRetryLimit,
		fmt.Sprintf("CREATE INDEX CONCURRENTLY %s ON %s (%s)", v.Name(), v.Table.SQL(), postgres.Ident(v.Key.Column)))
}

// scan runs a statement that reads a whole table, and needs no lock that the application would queue behind.
func scan(ctx context.Context, pool *pgxpool.Pool, sql string) error {
	return postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Write(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) error {
			if err := postgres.WaitForVacuum(ctx, tx); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, sql)
			return err
		})
	})
}

// briefly runs statements that lock one table.
func briefly(ctx context.Context, pool *pgxpool.Pool, table string, statements ...string) error {
	return postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Write(ctx, pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
			if table != "" {
				if err := postgres.KeepVacuumOut(ctx, tx, table); err != nil {
					return err
				}
			}
			return commitBriefly(ctx, tx, statements...)
		})
	})
}

// moveRefused says why rows cannot be moved just now.
type moveRefused string

func (m moveRefused) Error() string { return string(m) }

// checkNoErasure keeps rows from slipping behind an erasure, which crosses the partitions that it found as it began.
func (c change) checkNoErasure(ctx context.Context, tx pgx.Tx) error {
	if c.moves == 0 {
		return nil
	}
	var erasing bool
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM ebb.run WHERE kind = $1 AND ended_at IS NULL)`, ledger.ErasureKind.Name).Scan(&erasing)
	if erasing {
		return moveRefused("an erasure is under way")
	}
	return err
}

// awaitSnapshots outwaits the snapshots that are open now. One would look for a moved row in its new partition, and not see it.
func awaitSnapshots(ctx context.Context, pool *pgxpool.Pool) error {
	return postgres.AwaitSnapshots(ctx, pool, func(_ string, waited time.Duration) error {
		if waited > postgres.LockRetryLimit {
			return moveRefused("a long transaction would miss them")
		}
		return nil
	})
}
