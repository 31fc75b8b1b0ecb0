package stores_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

var ctx = context.Background()

// store is a project with one migrated store.
type store struct {
	*ebbtest.Project
	t      *testing.T
	schema string
	// now is the time that was last set.
	now time.Time
}

func newStore(t *testing.T, set dbschema.Set, policy string) *store {
	p := ebbtest.New(t, "", policy)
	require.NoError(t, set.Migrate(ctx, p.Pool))
	return &store{Project: p, t: t, schema: set.Schema()}
}

// setClock stops the store's clock at a moment.
func (s *store) setClock(now time.Time) {
	if s.now.IsZero() {
		s.Exec(fmt.Sprintf(`CREATE TABLE public.clock AS SELECT now();
			CREATE OR REPLACE FUNCTION %s.clock() RETURNS timestamptz LANGUAGE sql AS 'TABLE public.clock'`, s.schema))
	}
	s.now = now.Truncate(time.Microsecond)
	s.Exec(`UPDATE public.clock SET now = $1`, s.now)
}

func (s *store) advance(by time.Duration) { s.setClock(s.now.Add(by)) }

// try commits work unless it fails.
func (s *store) try(work func(pgx.Tx) error) error { return pgx.BeginFunc(ctx, s.Pool, work) }

func (s *store) must(work func(pgx.Tx) error) {
	s.t.Helper()
	require.NoError(s.t, s.try(work))
}

// awaitLockWait returns once a session of the test's database waits for a lock.
func (s *store) awaitLockWait() {
	s.WaitFor(`SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
}
