package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Gaps collects the ranges that some rows, which are about to be put back, have no partition for.
type Gaps struct {
	*Layout
	every  Every
	ranges map[Range]bool
}

// FindGaps returns nil if ebb is to make no partition of the table, or cannot.
// Without a width, a default partition takes the rows, or else new ones are made like the lowest.
func FindGaps(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, table *catalog.Table, every Every) (g *Gaps, err error) {
	if table.Members[0].RangeKey == "" {
		return nil, nil
	}
	err = postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		layout, err := readLayout(ctx, tx, table.OID)
		if err != nil || layout.fallback != nil && every.IsZero() {
			return err
		}
		if every.IsZero() || layout.Key.Fits(every) != nil {
			every = layout.usualWidth()
		}
		g = &Gaps{layout, every, map[Range]bool{}}
		return layout.checkMayMake(ctx, tx, p)
	})
	if _, cannot := errors.AsType[Unfit](err); cannot {
		return nil, nil
	}
	return g, err
}

func (l *Layout) usualWidth() Every {
	every := Every{IDs: 1_000_000}
	if l.Key.IsTime() {
		every = Every{Period: policy.Period{Months: 1}}
	}
	i := slices.IndexFunc(l.parts, func(p part) bool { return p.From != MinValue && p.To != MaxValue && p.To-p.From > 0 })
	if i < 0 {
		return every
	}
	width := int64(l.parts[i].To - l.parts[i].From)
	switch days := width / (23 * time.Hour).Microseconds(); {
	case !l.Key.IsTime():
		return Every{IDs: width}
	case days < 7:
		return Every{Period: policy.Period{Days: 1}}
	case days < 28:
		return Every{Period: policy.Period{Days: 7}}
	case days < 365:
		return every
	}
	return Every{Period: policy.Period{Months: 12}}
}

// See takes note of one row's key. The server will refuse one that cannot be read.
func (g *Gaps) See(key []byte) {
	if value, err := g.Key.Parse(string(key)); err == nil {
		if r, lacks := g.RangeFor(g.every, value); lacks && r.From < r.To {
			g.ranges[r] = true
		}
	}
}

// Any reports whether a row lacks its partition.
func (g *Gaps) Any() bool { return len(g.ranges) > 0 }

func (g *Gaps) sorted() []Range {
	return slices.SortedFunc(maps.Keys(g.ranges), func(a, b Range) int { return cmp.Compare(a.From, b.From) })
}

// Preview says what Fill would make.
func (g *Gaps) Preview(ctx context.Context, db postgres.Querier) ([]Event, error) {
	pattern, err := ReadPattern(ctx, db, g.Table.Relation, g.Key)
	if err != nil {
		return nil, err
	}
	c, err := g.prepare(ctx, db, pattern, step{makes: g.sorted()})
	return c.events(), err
}

// Fill makes the partitions, but for those that someone has made meanwhile. Each one's transaction ends with record.
func (g *Gaps) Fill(ctx context.Context, pool *pgxpool.Pool, record func(pgx.Tx, Event) error) error {
	for _, r := range g.sorted() {
		err := postgres.RetryOnLockTimeout(ctx, func() error {
			return postgres.Write(ctx, pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
				if err := postgres.KeepVacuumOut(ctx, tx, g.Table.SQL()); err != nil {
					return err
				}
				layout, err := readLayout(ctx, tx, g.Table.OID)
				if err != nil {
					return err
				}
				if taken, err := layout.defaultKeeps(ctx, tx, r); err != nil || taken {
					return err
				}
				if gap, lacks := layout.gapAround(r.From); !lacks || gap.To < r.To {
					return nil
				}
				c, err := layout.begin(ctx, tx, step{makes: []Range{r}, refills: true})
				if err == nil {
					err = record(tx, c.events()[0])
				}
				if err != nil {
					return err
				}
				return c.commit(ctx, tx)
			})
		})
		// A row of the range may have come to the default partition since the look.
		if err != nil && postgres.Code(err) != pgerrcode.CheckViolation {
			return err
		}
	}
	return nil
}

// defaultKeeps reports whether a range is better left to the default partition, which has rows of it or is too large to be read under a lock.
func (l *Layout) defaultKeeps(ctx context.Context, tx pgx.Tx, r Range) (keeps bool, err error) {
	if l.fallback == nil {
		return false, nil
	}
	err = tx.QueryRow(ctx, fmt.Sprintf("SELECT CASE WHEN pg_relation_size($1::oid) > $2 THEN true ELSE EXISTS (SELECT FROM %s WHERE %s) END",
		l.fallback.SQL(), l.Key.Within(r)), l.fallback.OID, smallBytes).Scan(&keeps)
	return keeps, err
}
