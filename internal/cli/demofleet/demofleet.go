// Package demofleet makes the sample databases of ebb demo console. Each has one real run, and a made-up history before it.
package demofleet

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/holds"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
	"github.com/ebb/ebb/worker"
)

//go:embed *.sql *.yaml
var files embed.FS

// stories say what happens in each database after its run.
var stories = map[string]func(*site, context.Context) error{"shop": (*site).eraseAndHold, "billing": (*site).slip, "helpdesk": (*site).beginSlowRun}

const fleetText = `temporal_ui: %q
databases:
  shop: {policy: shop.yaml, database_env: SHOP_URL, task_queue: shop, key_env: SHOP_KEY}
  billing: {policy: billing.yaml, database_env: BILLING_URL, task_queue: billing}
  helpdesk: {policy: helpdesk.yaml, database_env: HELPDESK_URL, task_queue: helpdesk}
`

// Start makes the databases on the app's server, keeps a worker on each until the command ends, and sets the fleet's variables.
// It returns the fleet's file, and a file of those variables for a shell. Both lie in the folder.
func Start(ctx context.Context, a *app.App, c app.Cluster, folder string) (fleetFile, envFile string, err error) {
	// The workers run in this process, and must not use the user's own key.
	key := secret.New()
	variables := map[string]string{secret.Variable: key, "SHOP_KEY": key, "TEMPORAL_ADDRESS": c.Local.Address, "TEMPORAL_NAMESPACE": "default"}
	address, err := url.Parse(a.Settings.DatabaseURL)
	if err != nil {
		return "", "", err
	}
	var sites []*site
	for name := range stories {
		if _, err := a.Pool.Exec(ctx, "CREATE DATABASE "+name); err != nil {
			return "", "", err
		}
		address.Path = "/" + name
		s := &site{name: name, url: address.String(), policyFile: filepath.Join(folder, name+".yaml"), cluster: c}
		sites, variables[strings.ToUpper(name)+"_URL"] = append(sites, s), s.url
	}
	var script string
	for name, value := range variables {
		err, script = errors.Join(err, os.Setenv(name, value)), script+fmt.Sprintf("export %s='%s'\n", name, value)
	}
	fleetFile, envFile = filepath.Join(folder, "fleet.yaml"), filepath.Join(folder, "env")
	if err := errors.Join(err, os.WriteFile(fleetFile, fmt.Appendf(nil, fleetText, c.Local.UI), 0o640), os.WriteFile(envFile, []byte(script), 0o600)); err != nil {
		return "", "", err
	}
	a.AtExit(func() {
		var stopping sync.WaitGroup
		for _, s := range sites {
			stopping.Go(s.close)
		}
		stopping.Wait()
		_ = os.Remove(envFile)
	})
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range sites {
		group.Go(func() error { return s.play(ctx) })
	}
	return fleetFile, envFile, group.Wait()
}

// site is one of the databases.
type site struct {
	name, url, policyFile string
	cluster               app.Cluster
	pool                  *pgxpool.Pool
	worker                *worker.Worker
}

func (s *site) close() {
	if s.worker != nil {
		s.worker.Stop()
	}
	if s.pool != nil {
		s.pool.Close()
	}
}

func read(name string) string {
	text, _ := files.ReadFile(name) // it is embedded
	return string(text)
}

// steps stops at the first error.
func steps(ctx context.Context, all ...func(context.Context) error) error {
	for _, step := range all {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *site) sql(text string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := s.pool.Exec(ctx, text)
		return err
	}
}

// policy writes the policy, with each of some texts replaced by the one that follows it.
func (s *site) policy(edits ...string) func(context.Context) error {
	return func(context.Context) error {
		return os.WriteFile(s.policyFile, []byte(strings.NewReplacer(edits...).Replace(read(s.name+".yaml"))), 0o640)
	}
}

func (s *site) await(condition string) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		for met := false; !met && err == nil; {
			if err = pace.Sleep(ctx, 100*time.Millisecond); err == nil {
				err = s.pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+condition+")").Scan(&met)
			}
		}
		if err != nil {
			return fmt.Errorf("the demo's database %s did not get as far as %s: %w", s.name, condition, err)
		}
		return nil
	}
}

func (s *site) hold(hold ledger.Hold) func(context.Context) error {
	return func(ctx context.Context) error {
		hold.PlacedBy = "the demo"
		checked, err := holds.Check(ctx, s.pool, hold)
		if err != nil {
			return err
		}
		return checked.Place(ctx, s.pool, nil, func(string) {})
	}
}

func (s *site) play(ctx context.Context) (err error) {
	if s.pool, err = postgres.Connect(ctx, s.url); err != nil {
		return err
	}
	return steps(ctx,
		s.policy(), s.sql(read(s.name+".sql")+"; ANALYZE"), func(ctx context.Context) error { return dbschema.Ledger.Migrate(ctx, s.pool) },
		s.sql("ALTER TABLE ebb.run ALTER id RESTART 46"), s.firstRun, s.sql(read("history.sql")),
		func(ctx context.Context) error { return stories[s.name](s, ctx) }, s.await("ebb.observation"), s.examine)
}

func (s *site) options() worker.Options {
	return worker.Options{TaskQueue: s.name, DatabaseURL: s.url, PolicyFile: s.policyFile, NoGauges: true, Logger: slog.New(slog.DiscardHandler), Output: io.Discard}
}

func (s *site) startRun(ctx context.Context) (*starter.Run, error) {
	return starter.New(s.cluster.Client, s.name).Start(ctx, job.Housekeeping, job.Request{StartedBy: "the demo"})
}

func (s *site) firstRun(ctx context.Context) error {
	options := s.options()
	options.Passing = true
	w, err := worker.Start(ctx, s.cluster.Client, options)
	if err != nil {
		return err
	}
	defer w.Stop()
	run, err := s.startRun(ctx)
	if err != nil {
		return err
	}
	report, err := run.Wait(ctx)
	if err == nil && report.Status != job.StatusCompleted {
		err = fmt.Errorf("the demo's run on %s ended %s", s.name, report.Status)
	}
	return err
}

func (s *site) startWorker(ctx context.Context) (err error) {
	options := s.options()
	options.ApplySchedules = true
	s.worker, err = worker.Start(ctx, s.cluster.Client, options)
	return err
}

// examine spares the visitor the minute until the worker does it.
func (s *site) examine(ctx context.Context) error {
	p, err := stores.Load(s.policyFile)
	if err != nil {
		return err
	}
	exam := doctor.Exam{Pool: s.pool, Cluster: schedule.Cluster{TaskQueue: s.name, Served: true}, LargeRows: doctor.LargeRows, OldSnapshot: doctor.OldSnapshot}
	if exam.Policy, err = tenant.Expand(ctx, s.pool, p); err != nil {
		return err
	}
	report, err := doctor.Examine(ctx, &exam)
	if err != nil {
		return err
	}
	return recorded.SaveFindings(ctx, ledger.New(s.pool), s.name, report)
}

// eraseAndHold leaves customer 7 erased, and customer 13 waiting for it.
func (s *site) eraseAndHold(ctx context.Context) error {
	return steps(ctx,
		s.hold(ledger.Hold{Name: "chargeback", Table: "orders", Where: "id = 700815", Reason: "The bank has asked for this order"}),
		s.sql(`SELECT ebb.request_erasure('customer', '7', reference => 'T-1041'),
			ebb.request_erasure('customer', '13', reference => 'T-1057', not_before => now() + interval '14 days')`),
		s.startWorker, s.await("ebb.erasure_requests WHERE state = 'completed'"))
}

// slip drops a digit from a period, and renames a column that a hold reads.
func (s *site) slip(ctx context.Context) error {
	return steps(ctx,
		s.hold(ledger.Hold{Name: "tax-audit", Table: "invoices", Where: "region = 'EU'", Reason: "An audit of last year's returns"}),
		s.sql("ALTER TABLE invoices RENAME region TO market"), s.policy("180d", "18d"), s.startWorker)
}

// beginSlowRun gives the console a quarter of an hour of progress to show.
func (s *site) beginSlowRun(ctx context.Context) error {
	return steps(ctx,
		s.sql("INSERT INTO deliveries (sent_at) SELECT now() - interval '14 days 1 minute' FROM generate_series(1, 4500); ANALYZE deliveries"),
		s.policy("action: delete,", "action: delete, brake: off, pace: {rows_per_second: 5, batch_rows: 15, workers: 1},"), s.startWorker,
		func(ctx context.Context) error {
			_, err := s.startRun(ctx)
			return err
		})
}
