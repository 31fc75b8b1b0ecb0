package archivetest

import (
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/holds"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// Site is a database with a ledger, and a folder with a policy. The policy's archive.url should be "archive".
type Site struct {
	*pgtest.DB
	T      *testing.T
	Policy *policy.Policy
	// AfterWrite, if set, is called when a run has written a segment and has yet to remove its rows.
	AfterWrite func()

	dir  string
	pool *pgxpool.Pool
}

// New makes a site on a fresh database, and runs the SQL there.
func New(t *testing.T, sql, policy string) *Site {
	t.Helper()
	return On(t, pgtest.New(t), sql, policy)
}

// On is New for a database that the test has made.
func On(t *testing.T, db *pgtest.DB, sql, policy string) *Site {
	t.Helper()
	pool, err := postgres.Connect(t.Context(), db.URL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), pool))
	db.Exec(sql)
	s := &Site{DB: db, T: t, dir: t.TempDir(), pool: pool}
	s.WritePolicy(policy)
	return s
}

// Connect returns a pool as a command has it: with ebb's settings, and with no connection from before.
func (s *Site) Connect() *pgxpool.Pool {
	s.pool.Reset()
	return s.pool
}

// Path is a path inside the site's folder.
func (s *Site) Path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

// WritePolicy replaces the policy.
func (s *Site) WritePolicy(text string) {
	s.T.Helper()
	p, err := policy.Parse(s.Path("ebb.yaml"), []byte(text))
	require.NoError(s.T, err)
	s.Policy = p
}

// Hold places a hold.
func (s *Site) Hold(name, table, where string) {
	s.T.Helper()
	hold, err := holds.Check(s.T.Context(), s.Connect(), ledger.Hold{Name: name, Table: table, Where: where})
	require.NoError(s.T, err)
	require.NoError(s.T, hold.Place(s.T.Context(), s.pool, s.Policy, func(string) {}))
}

// Approve lets a rule's next run past the brake, with this many units.
func (s *Site) Approve(rule string, units int64) {
	s.T.Helper()
	approval := ledger.Approval{Rule: rule, PolicyHash: s.Policy.Hash, Units: units, By: "a test"}
	require.NoError(s.T, ledger.New(s.pool).Approve(s.T.Context(), []ledger.Approval{approval}, ledger.Cause{}))
}

// Release releases a hold.
func (s *Site) Release(name string) {
	s.T.Helper()
	require.NoError(s.T, ledger.New(s.pool).HoldBook.ReleaseHold(s.T.Context(), name, "a test"))
}

// Archived is Rows for the folder "archive".
func (s *Site) Archived(folder, list string) []string {
	s.T.Helper()
	return Rows(s.T, s.Path("archive"), folder, list)
}

// ArchiveFiles lists every file in the archive, relative to it.
func (s *Site) ArchiveFiles() []string {
	s.T.Helper()
	return Files(s.T, s.Path("archive"))
}

// RequireTidyArchive is RequireTidy for the folder "archive".
func (s *Site) RequireTidyArchive() {
	s.T.Helper()
	RequireTidy(s.T, s.Path("archive"))
}
