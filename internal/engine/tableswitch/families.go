package tableswitch

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/postgres"
)

// takeKeys begins a statement that takes up to $1 keys out of a log, as ebb_keys, and counts them.
const takeKeys = `WITH ebb_keys AS (DELETE FROM %[1]s WHERE ctid = ANY(ARRAY(SELECT ctid FROM %[1]s LIMIT $1)) RETURNING *) SELECT (SELECT count(*) FROM ebb_keys)`

// logs lists the tables in which keys wait.
func (s *switcher) logs() (logs []string) {
	for _, child := range s.members[1:] {
		logs = append(logs, child.SQL("log"))
	}
	for _, r := range s.referrers {
		logs = append(logs, r.log())
	}
	return logs
}

// bringFamilies takes up to limit keys from each log, and copies what the twins lack of their
// families. It returns how many keys it took. What it copies may add more.
func (s *switcher) bringFamilies(ctx context.Context, tx pgx.Tx, limit int) (taken int64, err error) {
	for _, r := range s.referrers {
		n, at, err := r.lacking(ctx, tx, limit)
		if err == nil {
			err = s.bring(ctx, tx, r.to, at)
		}
		if err != nil {
			return 0, err
		}
		taken += n
	}
	for _, child := range s.members[1:] {
		parent := child.parent
		_, keys := child.node.JoinColumns()
		var n int64
		var parents, children []point.Point
		err := tx.QueryRow(ctx, fmt.Sprintf(takeKeys+`,
				ARRAY(SELECT place FROM ebb_keys, LATERAL (SELECT ctid FROM %s AS ebb_row WHERE (%s) = (%s) AND NOT %s OFFSET 0) AS found(place)),
				ARRAY(SELECT place FROM ebb_keys, LATERAL (SELECT ctid FROM %s AS ebb_row WHERE %s AND NOT %s OFFSET 0) AS found(place))`,
			child.SQL("log"), parent.Table.SQL(), postgres.Idents("ebb_row", keys), postgres.Idents("ebb_keys", keys), parent.inTwin("ebb_row"),
			child.Table.SQL(), child.node.On("ebb_row", "ebb_keys"), child.inTwin("ebb_row")), limit).Scan(&n, &parents, &children)
		if err == nil {
			err = s.bring(ctx, tx, parent, parents)
		}
		if err == nil {
			err = s.bring(ctx, tx, child, children)
		}
		if err != nil {
			return 0, err
		}
		taken += n
	}
	return taken, nil
}

// bring copies rows that a member's twin lacks, and logs their families.
func (s *switcher) bring(ctx context.Context, tx pgx.Tx, m *member, at []point.Point) error {
	s.unseen = s.unseen || len(at) > 0
	return m.copyRows(ctx, tx, at, true)
}

// catchUp brings families in batches, until little is left to bring or it gains no more on the writers.
func (s *switcher) catchUp(ctx context.Context) error {
	const maxLevelBatches = 10
	deadline := time.Now().Add(snapshotPatience)
	for level := 0; s.logs() != nil && level < maxLevelBatches; {
		var taken, limit int64
		err := s.Batch(ctx, 0, func(b *purge.Batch) (err error) {
			b.Save = func() error { return s.save(ctx, b.Tx, s.state, ", bringing over the units that were touched") }
			limit = int64(max(fewKeys, b.Units))
			taken, err = s.bringFamilies(ctx, b.Tx, int(limit))
			return err
		})
		switch {
		case err != nil || taken < fewKeys:
			return err
		case taken < limit:
			level++
		case time.Now().After(deadline):
			return abandoned(errBehind.Error())
		}
	}
	return nil
}
