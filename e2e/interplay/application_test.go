package interplay

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

const (
	partedSQL = `CREATE TABLE att (blob int, pinned bool DEFAULT false, at timestamptz) PARTITION BY RANGE (at);
		CREATE TABLE att_old PARTITION OF att FOR VALUES FROM ('2000-01-01') TO ('2001-01-01');
		CREATE TABLE att_now PARTITION OF att FOR VALUES FROM ('2001-01-01') TO (MAXVALUE);
		INSERT INTO att SELECT n, false, '2000-06-01' FROM generate_series(1, 10) n;`
	orphans = "where: not exists (select from att where att.blob = blobs.id)"
)

// beside runs ebb while the application has a transaction open, and then commits that.
func (s site) beside(sql string, status int) {
	s.Setenv(ebbtest.LockRetryLimit, "1s")
	app := s.Begin()
	_, err := app.Exec(s.t.Context(), sql)
	require.NoError(s.t, err)
	s.Run(status)
	require.NoError(s.t, app.Commit(s.t.Context()))
}

func TestNoPartitionIsHiddenFromARuleThatReadsItsTable(t *testing.T) {
	s := newSite(t, aged("blobs")+partedSQL, rule("att", "delete", "partitions: drop", "unless: pinned"), rule("blobs", "delete", orphans))
	s.beside("UPDATE att SET pinned = true WHERE blob = 1", 3)
	require.Zero(t, s.count("pg_inherits WHERE inhdetachpending"))
	s.Run(0)
	require.Equal(t, []string{"1"}, s.Texts("SELECT id FROM blobs"))

	s.Exec("UPDATE att SET pinned = false")
	s.Run(0)
	require.Equal(t, []string{"att_now"}, s.Texts("SELECT inhrelid::regclass FROM pg_inherits"), "the emptied partition goes")
}

func TestADetachThatWasHeldUpIsUndoneBeforeAnyRuleLooks(t *testing.T) {
	for name, c := range map[string]struct {
		rule       string
		att, blobs int
	}{
		"the same rule": {rule("att", "delete", "partitions: drop"), 0, 100},
		"a renamed one": {"{name: other, table: att, age: at, keep: 30d, action: delete}", 0, 100},
		"a new reader":  {rule("blobs", "delete", orphans), 10, 10},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, aged("blobs")+partedSQL, rule("att", "delete", "partitions: drop"))
			s.beside("SELECT FROM att", 3)
			require.Equal(t, 1, s.count("pg_inherits WHERE inhdetachpending"))
			s.WritePolicy(policyOf(c.rule))
			s.Run(0)
			require.Zero(t, s.count("pg_inherits WHERE inhdetachpending"))
			require.Equal(t, []int{c.att, c.blobs}, []int{s.count("att"), s.count("blobs")})
		})
	}
}

func TestARowThatTheApplicationLocksAndUsesIsNoOrphan(t *testing.T) {
	s := newSite(t, aged("blobs")+"CREATE TABLE att (blob int)", rule("blobs", "delete", orphans))
	app := s.Begin()
	_, err := app.Exec(t.Context(), "SELECT FROM blobs WHERE id = 3 FOR UPDATE; INSERT INTO att VALUES (3)")
	require.NoError(t, err)
	run := s.StartRun()
	// The commit comes while ebb waits for the row, if it does.
	s.WaitFor("SELECT count(*) < 100 OR EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid') FROM blobs")
	require.NoError(t, app.Commit(t.Context()))
	run.Wait(0)
	require.Equal(t, []string{"3"}, s.Texts("SELECT id FROM blobs"))
}
