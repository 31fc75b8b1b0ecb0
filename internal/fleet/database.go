package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
)

// DefaultTimeout is how long a database may take to answer.
const DefaultTimeout = 4 * time.Second

// Fleet is some databases, in the order of their file.
type Fleet []*Database

// Database is one database with all that belongs to it. It is safe for concurrent use.
type Database struct {
	Name, PolicyFile, TaskQueue string
	// TemporalUI is the address of the Web UI, or "".
	TemporalUI string
	// LocalUI, if set, finds that of a local Temporal where there is no TemporalUI.
	LocalUI func(*pgxpool.Pool) string
	// Timeout is how long it may take to answer.
	Timeout time.Duration

	// urlVariable is "" in a database that no fleet's file lists. That one has url, and the process's environment is its own.
	urlVariable, keyVariable string
	variables                map[string]string
	url                      string
	// flags are those that a command needs to reach a database that no file lists.
	flags []string

	pool atomic.Pointer[pgxpool.Pool]
}

// Single is the one database of a command that has no fleet. Flags are the words that each command for it needs.
func Single(name, databaseURL, policyFile, taskQueue string, flags []string) *Database {
	return &Database{Name: name, PolicyFile: policyFile, TaskQueue: taskQueue, Timeout: DefaultTimeout, url: databaseURL, keyVariable: secret.Variable, flags: flags}
}

// Named returns one of the fleet's databases, or nil.
func (f Fleet) Named(name string) *Database {
	for _, db := range f {
		if db.Name == name {
			return db
		}
	}
	return nil
}

// Close waits only a moment, since a connection to a server that hangs takes long to close.
func (f Fleet) Close() {
	var closing sync.WaitGroup
	for _, db := range f {
		if pool := db.pool.Load(); pool != nil {
			closing.Go(pool.Close)
		}
	}
	closed := make(chan struct{})
	go func() {
		closing.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(300 * time.Millisecond):
	}
}

// ClearEnvironment unsets the variables that would fill in what a URL leaves out, and so lead it to another database.
// The driver reads them from the process, so a process that serves a fleet calls this first.
func ClearEnvironment() {
	for _, name := range []string{"PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGSERVICE", "PGOPTIONS"} {
		_ = os.Unsetenv(name) // it fails only for a malformed name
	}
}

// Policy reads the policy file afresh.
func (d *Database) Policy() (*policy.Policy, error) {
	return stores.LoadWith(d.PolicyFile, d.variables)
}

// Key reads the database's own EBB_KEY.
func (d *Database) Key() (secret.Key, error) {
	if d.keyVariable == "" {
		return secret.Key{}, fmt.Errorf("the fleet's file gives %s no key_env: name the variable that holds its %s", d.Name, secret.Variable)
	}
	key, err := secret.Parse(os.Getenv(d.keyVariable))
	if errors.Is(err, secret.ErrMissing) {
		err = fmt.Errorf("%s is not set: give it the key of this database's workers", d.keyVariable)
	}
	return key, err
}

// Unreachable is the error of a database that cannot be asked.
type Unreachable struct{ error }

func (u Unreachable) Unwrap() error { return u.error }

type unsetVariable string

func (name unsetVariable) Error() string {
	return string(name) + " is not set: give it the database's URL"
}

// Pool returns the database's pool, once the server has answered.
func (d *Database) Pool(ctx context.Context) (*pgxpool.Pool, error) {
	return Ask(ctx, d, func(_ context.Context, pool *pgxpool.Pool, _ *ledger.Ledger) (*pgxpool.Pool, error) { return pool, nil })
}

func (d *Database) connect(ctx context.Context) (*pgxpool.Pool, error) {
	if pool := d.pool.Load(); pool != nil && pool.Ping(ctx) == nil {
		return pool, nil
	}
	address := d.url
	if d.urlVariable != "" {
		// An empty URL would mean the default database of this machine.
		if address = strings.TrimSpace(os.Getenv(d.urlVariable)); address == "" {
			return nil, unsetVariable(d.urlVariable)
		}
	}
	// After a failed ping, a new pool tells a server that has restarted from one that is down, and says why.
	pool, err := postgres.Connect(ctx, address)
	if err != nil && d.urlVariable != "" {
		return nil, errors.New(strings.Replace(err.Error(), "EBB_DATABASE_URL or the PG* variables", d.urlVariable, 1))
	}
	if err != nil || d.pool.CompareAndSwap(nil, pool) {
		return pool, err
	}
	pool.Close()
	d.pool.Load().Reset()
	return d.pool.Load(), nil
}

// within returns when the context ends, even if work is still closing a connection.
func within[Result any](ctx context.Context, work func(context.Context) (Result, error)) (none Result, _ error) {
	type outcome struct {
		result Result
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		result, err := work(ctx)
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Ask connects, and puts a question that only reads the ledger. The two together get the database's Timeout. The book is nil where there is none.
func Ask[Answer any](ctx context.Context, d *Database, question func(context.Context, *pgxpool.Pool, *ledger.Ledger) (Answer, error)) (none Answer, _ error) {
	limited, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	answer, err := within(limited, func(ctx context.Context) (none Answer, _ error) {
		pool, err := d.connect(ctx)
		if err != nil {
			return none, Unreachable{err}
		}
		book, err := ledger.Existing(ctx, pool)
		if err != nil {
			return none, err
		}
		return question(ctx, pool, book)
	})
	deadline, _ := limited.Deadline()
	switch {
	case err != nil && ctx.Err() != nil:
		return none, ctx.Err()
	case err != nil && !time.Now().Before(deadline):
		return none, Unreachable{fmt.Errorf("no answer came within %s: check the server, the way to it, and whether a session keeps the ledger locked", d.Timeout)}
	case ledger.IsClosed(err):
		return none, fmt.Errorf("this role may not read the ledger (%w): grant it USAGE on the schema ebb, and SELECT on all tables there", err)
	}
	return answer, postgres.Discreet(err)
}

// WorkflowURL is a run's page in Temporal's Web UI, or "".
func (d *Database) WorkflowURL(run ledger.Summary) string {
	ui := d.TemporalUI
	if pool := d.pool.Load(); ui == "" && d.LocalUI != nil && pool != nil {
		ui = d.LocalUI(pool)
	}
	if ui == "" || run.WorkflowID == "" {
		return ""
	}
	// A job that follows a run has that run's execution, and then its own name.
	execution, _, _ := strings.Cut(run.Execution, "/")
	namespace := cmp.Or(d.variables["TEMPORAL_NAMESPACE"], os.Getenv("TEMPORAL_NAMESPACE"), "default")
	return fmt.Sprintf("%s/namespaces/%s/workflows/%s/%s/history",
		strings.TrimRight(ui, "/"), url.PathEscape(namespace), url.PathEscape(run.WorkflowID), url.PathEscape(execution))
}
